"""Turn all that a study names into files that stand alone, for its results folder to store."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.mpi import Mpi
from hpcc_study.config.runtime import Runtime
from hpcc_study.limits import MAX_STORED_BYTES
from hpcc_study.plan.study import VARIANT_MARK, LoadedStudy
from hpcc_study.provision.definition_files import copied_files
from hpcc_study.provision.formats import builder_for
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store.definitions import Definition
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.described import Described
from hpcc_study.workloads.input_files import members


def _small_files(paths: Iterable[Path], limit: float) -> list[Path]:
    """The files at these paths, up to a limit on their total size. The rest stay where they are."""
    found, total = [], 0
    for file in (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path])):
        if file.is_file() and os.access(file, os.R_OK):
            if (total := total + file.stat().st_size) > limit:
                break
            found.append(Path(os.path.abspath(file)))  # noqa: PTH100
    return found


def stored_programs(study: LoadedStudy, benchmark: Benchmark) -> list[str]:
    """A path that an image may hold too must stay as it is, so no copy stands in for it."""
    in_images = any(runtime.spec.mpi == "image" for runtime in study.runtimes)
    paths = (path for path in (benchmark.program, *benchmark.programs.values()) if "/" in path)
    return [path for path in paths if path in benchmark.from_host or not in_images]


def _whole_inputs(benchmark: Benchmark, limit: float) -> list[Path]:
    """A part of a folder must never stand in for the whole."""
    found, total = list[Path](), 0
    for path in filter(None, (benchmark.build, *benchmark.files.values())):
        files = [member for member in members(Path(path)) if member.is_file()]
        if total + (size := sum(file.stat().st_size for file in files)) <= limit:
            found, total = found + files, total + size
    return found


def runtime_definition(reference: str, runtime: Runtime, limit: float = MAX_STORED_BYTES) -> Definition:
    spec, files = runtime.spec, list(runtime.own_files)
    keys: dict[str, Any] = {"command": spec.command} | spec.model_dump(
        exclude_defaults=True, exclude={"extend"}
    )
    keys |= {"based_on": runtime.based_on} if runtime.based_on else {}
    for key in keys.keys() & {"image", "network", "embedded_service"}:
        # Every installation has it, under this name.
        if (path := Path(keys[key])).is_relative_to(DEFINITIONS):
            keys[key] = path.stem if key == "network" else str(path.relative_to(DEFINITIONS))
        elif path.is_absolute() and path.is_file():
            files += [path, *(copied_files(path) if key == "image" and builder_for(path) else [])]
    for number, path in enumerate(map(Path, spec.fixtures)):
        if path.is_relative_to(DEFINITIONS):
            keys["fixtures"][number] = path.stem
        else:
            files.append(path)
    if spec.pod and (path := Path(spec.pod.image or "")).is_relative_to(DEFINITIONS):
        keys["pod"]["image"] = str(path.relative_to(DEFINITIONS))
    return Definition(
        "runtimes", reference, f"{runtime.name}.toml", runtime.source.path, keys, _small_files(files, limit)
    )


def _site(site: LoadedSite, mpi: Mpi | None) -> Iterator[Definition]:
    keys: dict[str, Any] = site.source.table()
    # These hold paths, which have been made absolute. The other keys stay as they were typed.
    keys |= {key: getattr(site.spec, key) for key in keys.keys() & {"cache_dir", "build"}}
    if "build" in keys:
        keys["build"] = site.spec.build.model_dump(exclude_defaults=True)
    if site.spec.kubernetes and site.spec.kubernetes.kubeconfig:
        keys["kubernetes"]["kubeconfig"] = site.spec.kubernetes.kubeconfig
    keys |= {"secure": site.spec.secure.model_dump(exclude_defaults=True)} if "secure" in keys else {}
    if mpi and not mpi.path.is_relative_to(DEFINITIONS):
        own = mpi.spec.model_dump(exclude_defaults=True, exclude={"extend"})
        yield Definition("mpi", "", mpi.path.name, mpi.path, own)
        keys["mpi"] = f"../mpi/{mpi.path.name}"
    elif mpi and site.spec.mpi:
        keys["mpi"] = mpi.name
    tarball = [Path(site.spec.build.hpcc_source)] if site.spec.build.hpcc_source else []
    yield Definition(
        "sites", "", "site.toml", site.source.path, keys, _small_files(tarball, MAX_STORED_BYTES)
    )


def definitions_of(
    study: LoadedStudy, site: LoadedSite, mpi: Mpi | None, limit: float = MAX_STORED_BYTES
) -> Iterator[Definition]:
    """`limit` is the most bytes of the files that are stored with one definition."""
    named = [runtime for runtime in study.runtimes if runtime.name != study.control]
    for reference, runtime in zip(study.spec.runtimes, named, strict=True):
        yield runtime_definition(reference, runtime, limit)
    bases = {
        key.partition(VARIANT_MARK)[0]: each.base or each
        for key, each in (study.benchmarks | study.missing).items()
    }
    for reference, benchmark in bases.items():
        if isinstance(benchmark, Described):
            spec = benchmark.spec
            keys = spec.model_dump(exclude_defaults=True) | {"estimate": f"{spec.estimate}s"}
            files = _small_files(map(Path, stored_programs(study, benchmark)), limit)
            files += _whole_inputs(benchmark, limit)
            yield Definition("benchmarks", reference, f"{benchmark.name}.toml", benchmark.file, keys, files)
    for number, (reference, deck) in enumerate(study.decks.items(), 1):
        yield Definition("decks", reference, f"deck-{number}.dat", Path(), deck.text)
    yield from _site(site, mpi)
