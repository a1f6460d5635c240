"""Find a study, and read the runtimes, benchmarks and decks that it names."""

from dataclasses import replace
from pathlib import Path

from hpcc_study.config.load import LoadedSite, load_site, locate_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.config.site import Site
from hpcc_study.config.source import Source, find_file, is_path, locate
from hpcc_study.config.study import Study
from hpcc_study.config.values import has_unit
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.resources import HPCC_CONFIGS
from hpcc_study.store.definitions import stored_copies
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.catalog import check_metrics_agree, load_benchmark
from hpcc_study.workloads.hpcc.deck import read_deck


def load_study(reference: str) -> LoadedStudy:
    path = locate(reference, "study", [Path("hpcc_configs/studies"), HPCC_CONFIGS / "studies", Path()])
    if not is_path(reference) and (own := find_file(f"{reference}.toml", Path())) and not own.samefile(path):
        warn(f"'{reference}' is {path}. For the file in this folder, write {own}.")
    source = Source.read(path)
    if (keys := source.table().keys()) - Study.model_fields.keys() and keys <= Site.model_fields.keys():
        raise InputError(f"{path} is a site file, not a study. Give a study, and this one with --site.")
    spec, copies = source.parse(Study), stored_copies(path)

    def stored(kind: str, name: str) -> str:
        return str(copy.absolute()) if (copy := copies.get(kind, {}).get(name)) else name

    with source.blaming(["runtimes"]):
        runtimes = [load_runtime(stored("runtimes", name), path.parent) for name in spec.runtimes]
        for name, runtime in zip(spec.runtimes, runtimes, strict=True):
            if not is_path(stored("runtimes", name)) and runtime.hides_shipped():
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
        with source.blaming(["sweep", index, "benchmarks"]):
            for name in sweep.benchmarks:
                benchmark = benchmarks[name] = load_benchmark(stored("benchmarks", name), path.parent)
                if any(other.name == benchmark.name and other != benchmark for other in benchmarks.values()):
                    raise InputError(f"two benchmarks are named '{benchmark.name}'. Rename one file.")
            check_metrics_agree(benchmarks.values())
        with source.blaming(["sweep", index, "size"]):
            _check_units(written.get("size"), [benchmarks[name] for name in sweep.benchmarks])
        if sweep.deck and sweep.deck not in decks:
            with source.blaming(["sweep", index, "deck"]):
                deck = stored("decks", sweep.deck)
                decks[sweep.deck] = read_deck(find_file(deck, path.parent) or path.parent / deck)
    return LoadedStudy(path.stem, source, spec, runtimes, benchmarks, decks)


def _check_units(written: object, benchmarks: list[Benchmark]) -> None:
    """A size of "60k" is read as bytes, so it would silently give an N of 61,440."""
    size = next(filter(has_unit, written if isinstance(written, list) else [written]), None)
    if size and (name := next((b.name for b in benchmarks if b.size_unit == "N"), None)):
        raise InputError(
            f"{name}'s size is a matrix order N, and {size!r} is in bytes. "
            "Write a plain number such as 60_000, or use 'memory'."
        )


def site_of(study: LoadedStudy, reference: str | None) -> LoadedSite:
    """The site that was asked for, or else the one that the study's folder stores, or else the study's own."""
    if reference := reference or str(stored_copies(study.source.path).get("sites", {}).get("", "")):
        return load_site(reference)
    with study.source.blaming(["site"]):
        path = study.spec.site and locate_site(study.spec.site, study.source.path.parent)
    return load_site(str(path.absolute()) if path else None)
