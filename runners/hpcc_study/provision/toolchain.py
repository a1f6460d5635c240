"""The site's own compiler and MPI, as they are under its modules."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from shlex import quote

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.mpi import Mpi, known_mpis, load_mpi
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Build, Site
from hpcc_study.config.source import Source
from hpcc_study.errors import InputError, StudyError, last_lines
from hpcc_study.provision.blas import Blas, find_blas
from hpcc_study.provision.system import ensure_packages, is_cluster_user
from hpcc_study.secrets.marks import filled

# A shell that is no login shell may lack the function. Lmod's profile script does nothing inside a Slurm job.
MODULE_COMMAND = (
    "# shellcheck source=/dev/null",
    'type module &>/dev/null || source "${MODULESHOME:-/nowhere}/init/bash" 2>/dev/null',
    "# shellcheck source=/dev/null",
    "type module &>/dev/null || SLURM_NODELIST='' source /etc/profile",
)


class NoMpirunError(InputError):
    """The MPI has no mpirun that works, so only srun can start its ranks."""


@dataclass(frozen=True)
class Toolchain:
    env: dict[str, str]
    cc: Path  # the MPI compiler wrapper, or the plain compiler for a study without MPI
    compiler: str
    mpi: Mpi | None = None
    mpi_version: str = ""
    wrapper: str = ""  # the command that the wrapper stands for
    mpirun: str = "mpirun"
    given_blas: str | None = None

    @cached_property
    def blas(self) -> Blas:
        return find_blas(self.cc, self.env, self.given_blas)


def output_of(command: Sequence[str | Path], env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """What a quick query prints; empty if it cannot run or fails."""
    try:
        done = subprocess.run(
            command,
            env=env,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else (done.stdout or done.stderr).strip()


def module_lines(modules: Sequence[str], on_failure: str = "exit") -> list[str]:
    loads = [f"module load {quote(module)} || {on_failure}" for module in modules]
    return [*MODULE_COMMAND, *loads] if modules else []


def site_setup(site: Site) -> list[str]:
    """The shell lines that set up the site's software, for builds and jobs alike."""
    lines = module_lines(site.modules)
    if "/" in site.build.mpicc:
        lines.append(f"export PATH={quote(str(Path(site.build.mpicc).parent))}:$PATH")
    return lines + [f"export {name}={quote(value)}" for name, value in site.env.items()]


def site_environment(site: LoadedSite) -> dict[str, str]:
    env = _environment_after(site_setup(site.spec), os.environ, site.source)
    return {name: filled(value) for name, value in env.items()}


def runtime_environment(runtime: Runtime, of_site: Mapping[str, str]) -> dict[str, str]:
    return _environment_after(module_lines(runtime.spec.modules), of_site, runtime.source)


def _environment_after(lines: Sequence[str], env: Mapping[str, str], source: Source) -> dict[str, str]:
    if not lines:
        return dict(env)
    script = "\n".join(["{", *lines, "} >&2", "env -0"])
    done = subprocess.run(["bash", "-c", script], env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = last_lines(done.stderr.decode(errors="replace"))
        raise source.error(["modules"], f"they did not load. See 'module avail'.\n{said}")
    return dict(entry.split("=", 1) for entry in os.fsdecode(done.stdout).split("\0") if "=" in entry)


def host_needs(site: Site, *, mpi: bool = True, embedded: bool = False) -> list[str]:
    """The system packages that are needed because the site file names no software of its own in their place."""
    needs = ["compiler"]
    if mpi and not is_cluster_user() and not site.modules and site.build.mpicc == Build().mpicc:
        needs += ["mpi"] + ["blas"] * (site.build.blas == Build().blas)
    return needs + ["embedded-slurm"] * embedded


def _compiler(cc: str, env: Mapping[str, str]) -> str:
    return output_of([cc, "--version"], env).partition("\n")[0]


def _identify(site: LoadedSite, mpicc: str, env: Mapping[str, str]) -> tuple[Mpi, str]:
    """The library and its version, from the macros of its mpi.h."""
    listing = output_of([mpicc, "-dM", "-E", "-x", "c", "-"], env, "#include <mpi.h>\n")
    macros = dict(re.findall(r'^#define (\w+) "?(.*?)"?$', listing, re.MULTILINE))
    if "MPI_VERSION" not in macros:
        raise site.source.error(["build", "mpicc"], f"{mpicc} cannot compile mpi.h. Check it and 'modules'.")
    for mpi in [load_mpi(site.spec.mpi)] if site.spec.mpi else known_mpis():
        found = (
            name in macros and re.fullmatch(value, macros[name]) for name, value in mpi.spec.detect.items()
        )
        if any(found) or (site.spec.mpi and not mpi.spec.detect):
            return mpi, ".".join(macros[name] for name in mpi.spec.version_macros if name in macros)
        for program, pattern in mpi.spec.detect_programs.items():
            said = re.search(pattern, output_of([Path(mpicc).with_name(program)], env))
            if said and said.groups() and said[1] in macros.values():
                return mpi, said[1]
    if site.spec.mpi:
        raise site.source.error(
            ["mpi"], f"{mpicc} belongs to another MPI. Check 'modules', or remove this key."
        )
    labels = ", ".join(sorted({mpi.label for mpi in known_mpis()}))
    raise site.source.error(
        ["build", "mpicc"],
        f"{mpicc} is none of {labels}. Describe it in an MPI file: see docs/reference/clusters.md#mpi.",
    )


def find_toolchain(site: LoadedSite, *, mpi: bool = True) -> Toolchain:
    env, build = site_environment(site), site.spec.build
    ensure_packages(host_needs(site.spec, mpi=mpi), env)
    if not mpi:
        return Toolchain(env, Path("cc"), _compiler("cc", env))
    if not (mpicc := shutil.which(build.mpicc, path=env["PATH"])):
        key = ["modules"] if build.mpicc == Build().mpicc else ["build", "mpicc"]
        raise site.source.error(key, f"there is no {build.mpicc}. Add your MPI to 'modules'.")

    library, version = _identify(site, mpicc, env)
    # Where a distribution installs several MPIs side by side, mpicc.NAME goes with mpirun.NAME.
    mpirun = f"mpirun{Path(mpicc).suffix}"
    mpirun = mpirun if shutil.which(mpirun, path=env["PATH"]) else "mpirun"
    if site.spec.launcher == "mpirun":
        said = output_of(["env", mpirun, "--version"], env)
        # Spack's build for Slurm has an mpirun that only prints advice, and fails.
        if not library.spec.mpirun or not said:
            problem = f'this {library.label} has no mpirun that works. Set launcher = "srun".'
            raise NoMpirunError(str(site.source.error(["launcher"], problem)))
        if not re.search(library.spec.mpirun_version.replace("{version}", re.escape(version)), said):
            raise StudyError(
                f"{mpicc} is {library.label} {version}, but the {mpirun} on PATH says: {said[:60]}. "
                "Load one MPI only, or give its mpicc's full path as 'build.mpicc' in the site file."
            )
    wrapper = output_of([mpicc, library.spec.show_flag], env)
    blas = build.blas if "blas" in build.model_fields_set else None
    return Toolchain(env, Path(mpicc), _compiler(mpicc, env), library, version, wrapper, mpirun, blas)
