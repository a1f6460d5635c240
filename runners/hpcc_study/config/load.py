"""Find a study and a site, and resolve all that they name."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

from hpcc_study.config.runtime import Runtime, load_runtime
from hpcc_study.config.site import SHAPE_KEYS, Site
from hpcc_study.config.source import Key, Source, find_file, is_path, locate
from hpcc_study.config.study import Study
from hpcc_study.config.values import has_unit
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_THREADS
from hpcc_study.names import check_mountable
from hpcc_study.resources import HPCC_CONFIGS, SLURM_SCRIPTS
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.catalog import check_metrics_agree, load_benchmark
from hpcc_study.workloads.hpcc.deck import UserDeck, read_deck

_VARIABLE = re.compile(r"\$\{?\w")


@dataclass(frozen=True)
class LoadedStudy:
    name: str
    source: Source
    spec: Study
    runtimes: list[Runtime]  # the baseline first, then its control if there is one
    benchmarks: dict[str, Benchmark]  # by the reference in the file
    decks: dict[str, UserDeck]

    @property
    def control(self) -> str | None:
        return self.runtimes[1].name if self.spec.control else None


@dataclass(frozen=True)
class LoadedSite:
    source: Source
    spec: Site


@contextmanager
def _blaming(source: Source, key: Key) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise source.error(key, str(error)) from None


def load_study(reference: str) -> LoadedStudy:
    path = locate(reference, "study", [Path("hpcc_configs/studies"), HPCC_CONFIGS / "studies", Path()])
    if not is_path(reference) and (own := find_file(f"{reference}.toml", Path())) and not own.samefile(path):
        warn(f"'{reference}' is {path}. For the file in this folder, write {own}.")
    source = Source.read(path)
    if (keys := source.table().keys()) - Study.model_fields.keys() and keys <= Site.model_fields.keys():
        raise InputError(f"{path} is a site file, not a study. Give a study, and this one with --site.")
    spec = source.parse(Study)

    with _blaming(source, ["runtimes"]):
        runtimes = [load_runtime(name, path.parent) for name in spec.runtimes]
        for name, runtime in zip(spec.runtimes, runtimes, strict=True):
            if not is_path(name) and runtime.hides_shipped():
                warn(f"'{name}' is {runtime.source.path} here, and not the shipped runtime of that name.")
        if spec.control:
            baseline = runtimes[0]
            again = baseline.spec.model_copy(update={"description": f"{baseline.name} again", "isolates": ""})
            runtimes.insert(1, replace(baseline, name=f"{baseline.name}-control", spec=again))
        names = [runtime.name for runtime in runtimes]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(
                f"two runtimes are named '{twice}'. Drop one, rename its file, or use 'control'."
            )

    benchmarks: dict[str, Benchmark] = {}
    decks = {}
    for index, (sweep, written) in enumerate(zip(spec.sweep, source.table()["sweep"], strict=True)):
        with _blaming(source, ["sweep", index, "benchmarks"]):
            for name in sweep.benchmarks:
                benchmark = benchmarks[name] = load_benchmark(name, path.parent)
                if any(other.name == benchmark.name and other != benchmark for other in benchmarks.values()):
                    raise InputError(f"two benchmarks are named '{benchmark.name}'. Rename one file.")
            check_metrics_agree(benchmarks.values())
        with _blaming(source, ["sweep", index, "size"]):
            _check_units(written.get("size"), [benchmarks[name] for name in sweep.benchmarks])
        if sweep.deck and sweep.deck not in decks:
            with _blaming(source, ["sweep", index, "deck"]):
                decks[sweep.deck] = read_deck(find_file(sweep.deck, path.parent) or path.parent / sweep.deck)
    return LoadedStudy(path.stem, source, spec, runtimes, benchmarks, decks)


def _check_units(written: object, benchmarks: list[Benchmark]) -> None:
    """Read as bytes, "60k" would quietly be an N of 61,440."""
    size = next(filter(has_unit, written if isinstance(written, list) else [written]), None)
    if size and (name := next((b.name for b in benchmarks if b.size_unit == "N"), None)):
        raise InputError(
            f"{name}'s size is a matrix order N, and {size!r} is in bytes. "
            "Write a plain number such as 60_000, or use 'memory'."
        )


def load_site(reference: str | None, study: LoadedStudy | None = None) -> LoadedSite:
    folders = [Path("slurm_scripts/sites"), SLURM_SCRIPTS / "sites", Path()]
    if reference:
        path = locate(reference, "site", folders)
    elif study and study.spec.site:
        with _blaming(study.source, ["site"]):
            path = locate(study.spec.site, "site", folders, study.source.path.parent)
    else:
        return LoadedSite(Source(Path("site file (none given: see --site)")), Site())
    source = Source.read(path)
    site = source.parse(Site)
    shape = {key: getattr(site, key) or 1 for key in SHAPE_KEYS}
    if (threads := prod(shape.values())) > MAX_THREADS:
        raise source.error(
            [max(shape, key=lambda key: shape[key])],
            f"a node would have {threads:,} hardware threads, and the limit is {MAX_THREADS:,}. Describe one node.",
        )
    return LoadedSite(source, _with_absolute_paths(source, site))


def _with_absolute_paths(source: Source, site: Site) -> Site:
    def absolute(name: str) -> str:
        return os.path.abspath(source.path.parent / os.path.expanduser(name))  # noqa: PTH100, PTH111

    def existing(key: str, name: str) -> str:
        if not find_file(absolute(name), Path()):
            raise source.error(["build", key], f"there is no file {absolute(name)}. Check the path.")
        return absolute(name)

    old = site.build
    build: dict[str, object] = {
        "images": {name: existing("images", file) for name, file in old.images.items()}
    }
    if "/" in old.mpicc:
        build["mpicc"] = absolute(old.mpicc)
    if old.hpcc_source:
        build["hpcc_source"] = existing("hpcc_source", old.hpcc_source)
    if old.openmpi_source and old.openmpi_source != "host":
        build["openmpi_source"] = existing("openmpi_source", old.openmpi_source)
    if old.base_image and ".tar" in old.base_image:
        build["base_image"] = existing("base_image", old.base_image)
    paths: dict[str, object] = {"build": old.model_copy(update=build)}
    if site.cache_dir:
        with _blaming(source, ["cache_dir"]):
            if _VARIABLE.search(site.cache_dir):
                raise InputError(
                    "variables are not expanded. Write the path out; ~ stands for your home folder."
                )
            paths["cache_dir"] = check_mountable(absolute(site.cache_dir))
    if site.node_tmp:
        with _blaming(source, ["node_tmp"]):
            if not check_mountable(site.node_tmp).startswith("/") or _VARIABLE.search(site.node_tmp):
                raise InputError("give an absolute path. Variables are not expanded; the default is $TMPDIR.")
    return site.model_copy(update=paths)
