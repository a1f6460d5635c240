"""Run a benchmark's own build script once, and add what it makes to the benchmark's files."""

from collections.abc import Mapping
from pathlib import Path

from hpcc_study.config.site import Site
from hpcc_study.errors import StudyError
from hpcc_study.model.build import InputFiles
from hpcc_study.provision.cache import cached, digest, run_logged
from hpcc_study.provision.input_files import stage_files
from hpcc_study.provision.services import named_in, provide_for
from hpcc_study.provision.system import known_needs, unmet
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.store.launch_folder import is_reserved
from hpcc_study.workloads.base import Benchmark


def _key(benchmark: Benchmark, site: Site, toolchain: Toolchain) -> str:
    return digest([Path(benchmark.build), toolchain.compiler, *site.modules])


def run_build(
    benchmark: Benchmark, site: Site, toolchain: Toolchain, variables: Mapping[str, str] = {}
) -> Path:
    """Return the folder with what the script has made, given these further variables."""
    source, path = Path(benchmark.build), toolchain.env["PATH"]

    def make(folder: Path) -> None:
        (folder / "made").mkdir()
        fix = f"Check {source / 'build.sh'}, and that this machine has what it uses."
        # A library cannot be looked for on PATH, so packages.toml has a test for it.
        libraries = [name for name in named_in([source / "build.sh"], "Tools") if name in known_needs()]
        on_host = {*libraries} - {*unmet(libraries, toolchain.env)}
        fetched = provide_for([source / "build.sh"], site.cache, path, on_host)
        run_logged(
            ["bash", source / "build.sh"],
            folder / "build.log",
            cwd=folder / "made",
            env=toolchain.env
            | {"PATH": ":".join([path, *fetched]), "FETCHED_TOOLS": ":".join(fetched), **variables},
            fix=fix,
        )

    key = _key(benchmark, site, toolchain)
    key = digest([key, *variables.values()]) if variables else key
    return cached(site.cache / "programs" / f"built-{key}", f"Building {benchmark.name}", make) / "made"


def benchmark_files(benchmark: Benchmark, site: Site, toolchain: Toolchain) -> InputFiles:
    if not benchmark.build or benchmark.cold_start:
        given = (
            stage_files(benchmark.name, benchmark.files, site.cache)
            if benchmark.files
            else InputFiles("", {})
        )
        # A cold start adds what is built to the images, and not to the launch's folder.
        built = {"its build": _key(benchmark, site, toolchain)} if benchmark.build else {}
        return given._replace(hashes=given.hashes | built)
    source, key = Path(benchmark.build), _key(benchmark, site, toolchain)
    made = {path.name: str(path) for path in run_build(benchmark, site, toolchain).iterdir()}
    for name in (name for name in made if is_reserved(name) or name in benchmark.files):
        raise StudyError(
            f"{source / 'build.sh'} makes {name}, which the launch's folder has already. Rename it."
        )
    staged = stage_files(benchmark.name, {**benchmark.files, **made}, site.cache)
    # A second build need not give the same bytes, so what it makes counts by what it was made from.
    return staged._replace(hashes=staged.hashes | dict.fromkeys(made, key))
