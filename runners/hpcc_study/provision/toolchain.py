"""The site's own compiler and MPI, as they are under its modules."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import Build, Site
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.provision.system import ensure_packages

_OTHER_MPIS = {"Intel": "Intel MPI", "MVAPICH": "MVAPICH", "HYDRA": "MPICH", "MPICH": "MPICH"}


@dataclass(frozen=True)
class Toolchain:
    env: dict[str, str]
    mpicc: Path
    mpi_version: str
    compiler: str
    wrapper: str  # the command that mpicc stands for


def output_of(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> str:
    """What a quick query prints; empty if it cannot run or fails."""
    try:
        done = subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else (done.stdout or done.stderr).strip()


def site_setup(site: Site) -> list[str]:
    """The shell lines that set up the site's software, for builds and jobs alike."""
    lines = ["type module &>/dev/null || source /etc/profile"] if site.modules else []
    lines += [f"module load {quote(module)} || exit" for module in site.modules]
    if "/" in site.build.mpicc:
        lines.append(f"export PATH={quote(str(Path(site.build.mpicc).parent))}:$PATH")
    return lines + [f"export {name}={quote(value)}" for name, value in site.env.items()]


def site_environment(site: LoadedSite) -> dict[str, str]:
    if not (lines := site_setup(site.spec)):
        return dict(os.environ)
    script = "\n".join(["{", *lines, "} >&2", "env -0"])
    done = subprocess.run(["bash", "-c", script], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = last_lines(done.stderr.decode(errors="replace"), 5)
        raise site.source.error(["modules"], f"they did not load. See 'module avail'.\n{said}")
    return dict(entry.split("=", 1) for entry in os.fsdecode(done.stdout).split("\0") if "=" in entry)


def host_needs(site: Site, embedded: bool = False) -> list[str]:
    """The system packages that a site's own software does not stand in for, to ask for all at once."""
    needs = ["compiler"]
    if not site.modules and site.build.mpicc == Build().mpicc:
        needs += ["mpi"] + ["blas"] * (site.build.blas == Build().blas)
    return needs + ["embedded-slurm"] * embedded


def find_toolchain(site: LoadedSite) -> Toolchain:
    env, build = site_environment(site), site.spec.build
    ensure_packages(host_needs(site.spec), env)
    if not (found := shutil.which(build.mpicc, path=env["PATH"])):
        raise site.source.error(["build", "mpicc"], f"there is no {build.mpicc}. Add your MPI to 'modules'.")

    wrapper = output_of([found, "--showme:version"], env)
    launcher = output_of(["env", "mpirun", "--version"], env)
    if not (version := re.search(r"Open MPI (\d[\w.]*)", wrapper)):
        said = f"{launcher} {output_of([found, '-show'], env)}".upper()
        name = next((name for word, name in _OTHER_MPIS.items() if word.upper() in said), "not Open MPI")
        raise site.source.error(
            ["build", "mpicc"],
            f"{found} is {name}, and only Open MPI is supported. Choose an Open MPI with 'modules' or this key.",
        )
    if site.spec.launcher == "mpirun" and version[1] not in launcher:
        raise StudyError(
            f"{found} is Open MPI {version[1]}, but the mpirun on PATH says: {launcher[:60] or 'nothing'}. "
            "Load one MPI only, or give its mpicc's full path as 'build.mpicc' in the site file."
        )
    compiler = output_of([found, "--version"], env).partition("\n")[0]
    return Toolchain(env, Path(found), version[1], compiler, output_of([found, "--showme"], env))
