"""Find a study, and read the runtimes, benchmarks and decks that it names."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hpcc_study.config.image_names import split_local
from hpcc_study.config.load import LoadedSite, load_site, locate_site
from hpcc_study.config.packed import PACKED_STUDY, image_settings, unpacked
from hpcc_study.config.runtime import Runtime, find_image, load_runtime
from hpcc_study.config.site import Site
from hpcc_study.config.source import Source, find_file, is_path, locate
from hpcc_study.config.study import Study
from hpcc_study.config.values import has_unit
from hpcc_study.console import warn
from hpcc_study.errors import InputError, suggest
from hpcc_study.model.budget import Budget
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.provision.gpus import with_own_gpus
from hpcc_study.provision.programs import is_users
from hpcc_study.provision.site_programs import choose_program
from hpcc_study.provision.toolchain import runtime_environment, site_environment
from hpcc_study.resources import DEFINITIONS, HPCC_CONFIGS
from hpcc_study.store.definitions import stored_copies
from hpcc_study.store.folder import STUDY, Results
from hpcc_study.study.cold_start import check_cold_starts
from hpcc_study.study.varying import with_variants
from hpcc_study.workloads.base import GPU_COSTS, Benchmark
from hpcc_study.workloads.catalog import check_metrics_agree, load_benchmark
from hpcc_study.workloads.described import Described
from hpcc_study.workloads.hpcc.deck import read_deck

_NO_GPU = " (CPU stand-in)"


def _locate_study(reference: str) -> tuple[str, Path]:
    """The study's name and file. A pack's study keeps the name that it had where it was packed."""
    pack, packed = unpacked(), PACKED_STUDY / STUDY
    if pack and reference == pack.study:
        return pack.study, packed
    path = locate(reference, "study", [Path("hpcc_configs/studies"), HPCC_CONFIGS / "studies", Path()])
    return pack.study if pack and path.resolve() == packed else path.stem, path


def study_at_site(study_name: str, site_name: str | None) -> tuple[LoadedStudy, LoadedSite]:
    """A benchmark whose program the site lacks is replaced by the one that it names for that case, or left out."""
    site = site_of(study := load_study(study_name), site_name)
    is_optional = any(sweep.optional for sweep in study.spec.sweep)
    if is_optional or any(benchmark.otherwise for benchmark in study.benchmarks.values()):
        path = site_environment(site)["PATH"]
        study = _without_missing(load_study(study_name, path), path)
    if not study.uses_gpu:
        return study, site
    site = with_own_gpus(site)
    labelled = {name: _with_device(each, site.spec) for name, each in study.benchmarks.items()}
    return replace(study, benchmarks=labelled), site


def _with_device(benchmark: Benchmark, site: Site) -> Benchmark:
    """With no GPU, the label says so, and thereby every table, figure and sentence."""
    if not isinstance(benchmark, Described) or benchmark.program != GPU_COSTS:
        return benchmark

    def marked(label: str) -> str:
        plain = label.removesuffix(_NO_GPU)  # A results folder stores the marked one.
        return plain if site.gpus else plain + _NO_GPU

    spec = benchmark.spec.model_copy(update={"label": marked(benchmark.spec.label or benchmark.name)})
    return replace(benchmark, label=marked(benchmark.label), spec=spec)


def _without_missing(study: LoadedStudy, search_path: str) -> LoadedStudy:
    required = {name for sweep in study.spec.sweep if not sweep.optional for name in sweep.benchmarks}
    present, missing = {}, {}
    for name, benchmark in study.benchmarks.items():
        may_lack = (
            name not in required and is_users(benchmark) and not (benchmark.has_roles or benchmark.build)
        )
        if may_lack and not shutil.which(benchmark.program, path=search_path):
            missing[name] = benchmark
        else:
            present[name] = benchmark
    return replace(study, benchmarks=present, missing=missing)


def results_of(study: LoadedStudy, out: Path | None) -> Results:
    return Results(out or Path("results") / study.name)


def _available(benchmark: Benchmark, search_path: str | None, beside: Path) -> Benchmark:
    if benchmark.otherwise and search_path and not shutil.which(benchmark.program, path=search_path):
        return load_benchmark(benchmark.otherwise, beside)
    return benchmark


def load_study(reference: str, search_path: str | None = None) -> LoadedStudy:
    study_name, path = _locate_study(reference)
    if not is_path(reference) and (own := find_file(f"{reference}.toml", Path())) and not own.samefile(path):
        warn(f"'{reference}' is {path}. For the file in this folder, write {own}.")
    source = Source.definition(path, "study")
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
    if spec.image and not copies:  # The runtimes that a results folder stores have it already.
        runtimes = _with_image(source, runtimes, find_image(source, "image", spec.image))
    with source.blaming(["runtimes"]):
        if spec.control:
            baseline = runtimes[0]
            texts = {"description": f"{baseline.name} again", "label": "", "isolates": ""}
            again = baseline.spec.model_copy(update=texts)
            runtimes.insert(1, replace(baseline, name=f"{baseline.name}-control", spec=again))
        names = [runtime.name for runtime in runtimes]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(
                f"two runtimes are named '{twice}'. Drop one, rename its file, or use 'control'."
            )
    for name in spec.labels:
        with source.blaming(["labels", name]):
            if name not in names:
                raise InputError(f"the study has no runtime '{name}'. {suggest(name, names)}")

    benchmarks: dict[str, Benchmark] = {}
    decks = {}
    for index, (sweep, written) in enumerate(zip(spec.sweep, source.table()["sweep"], strict=True)):
        with source.blaming(["sweep", index, "benchmarks"]):
            for name in sweep.benchmarks:
                benchmark = load_benchmark(stored("benchmarks", name), path.parent)
                benchmark = benchmarks[name] = _available(benchmark, search_path, path.parent)
                if any(other.name == benchmark.name and other != benchmark for other in benchmarks.values()):
                    raise InputError(f"two benchmarks are named '{benchmark.name}'. Rename one file.")
            check_metrics_agree(benchmarks.values())
        with source.blaming(["sweep", index, "size"]):
            _check_units(written.get("size"), [benchmarks[name] for name in sweep.benchmarks])
        if sweep.deck and sweep.deck not in decks:
            with source.blaming(["sweep", index, "deck"]):
                deck = stored("decks", sweep.deck)
                decks[sweep.deck] = read_deck(find_file(deck, path.parent) or path.parent / deck)
    for name in (name for sweep in spec.sweep if sweep.own_gpu for name in sweep.benchmarks):
        benchmarks[name] = replace(benchmarks[name], uses_gpu=True)
    with source.blaming(["runtimes"]):
        _check_mpi(runtimes, benchmarks.values())
    study = LoadedStudy(study_name, source, spec, runtimes, benchmarks, decks, _pod_image(source, spec))
    check_cold_starts(study)
    return with_variants(study)


def _with_image(source: Source, runtimes: list[Runtime], image: str) -> list[Runtime]:
    if not any(runtime.spec.image for runtime in runtimes):
        raise source.error(
            ["image"], "none of the runtimes has an image to replace. Add one, or remove this key."
        )

    def changed(runtime: Runtime) -> Runtime:
        # A shipped description goes on to say what its own image holds.
        what = runtime.spec.description.partition(", with ")[0] or runtime.name
        own = {"image": image, "image_args": {}, "description": f"{what}, with the image {Path(image).name}"}
        return replace(runtime, spec=runtime.spec.model_copy(update=own))

    return [changed(runtime) if runtime.spec.image else runtime for runtime in runtimes]


def _check_mpi(runtimes: Iterable[Runtime], benchmarks: Iterable[Benchmark]) -> None:
    unable = next((runtime.name for runtime in runtimes if not runtime.spec.runs_mpi), None)
    if unable and (names := [benchmark.name for benchmark in benchmarks if benchmark.mpi]):
        raise InputError(
            f"{unable} cannot run MPI programs, such as {names[0]}. Give it a study of programs without MPI."
        )


def _pod_image(source: Source, spec: Study) -> str | None:
    if not (name := split_local(spec.pod_image or "")[1]):
        return spec.pod_image
    if not (found := find_file(name, source.path.parent) or find_file(name, DEFINITIONS)):
        raise source.error(
            ["pod_image"], f"there is no file {name} beside this one or in the working folder."
        )
    return str(found.absolute())


def with_budget(study: LoadedStudy, budget: Budget, *, had_both: bool = False) -> LoadedStudy:
    """Return the study with a budget from outside its file, which replaces the file's own way of ending.

    `precision` stays if the file gives a budget too, or if the folder `had_both`.
    """
    dropped = set() if study.spec.budget or had_both else {"repetitions", "precision", "max_repetitions"}
    keys: dict[str, Any] = {key: getattr(study.spec, key) for key in study.spec.model_fields_set - dropped}
    return replace(study, spec=Study.model_construct(**keys).model_copy(update={"budget": budget}))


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
    reference = reference or str(stored_copies(study.source.path).get("sites", {}).get("", ""))
    if not reference and study.spec.site:
        with study.source.blaming(["site"]):
            reference = str(locate_site(study.spec.site, study.source.path.parent).absolute())
    images = [Path(runtime.spec.image) for runtime in study.runtimes if runtime.spec.image]
    site = load_site(reference, {image.name for image in images if not image.is_relative_to(DEFINITIONS)})
    if (pack := unpacked()) and images:
        hybrid = any(runtime.spec.mpi == "image" for runtime in study.runtimes)
        for key, value in image_settings(site.spec, hybrid).items():
            if value and pack.image_settings.get(key, value) != value:
                warn(
                    f"The packed images were not built with the site's {key} = {value!r}, and are used as they are. "
                    "To apply it, pack the study again with this site file."
                )
    return site


def check_programs(study: LoadedStudy, site: LoadedSite) -> None:
    """Refuse a user's program that the host lacks. This builds nothing."""
    env = site_environment(site)
    for runtime in study.runtimes:
        path = runtime_environment(runtime, env)["PATH"]
        for benchmark in filter(is_users, study.benchmarks.values()):
            choose_program(benchmark, runtime, path)
