"""Read a benchmark file, with those that it extends."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hpcc_study.config.source import Key, Model, Source, locate
from hpcc_study.errors import InputError, suggest
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS
from hpcc_study.workloads.file_checks import check_benchmark
from hpcc_study.workloads.file_keys import BenchmarkFile, MetricTable
from hpcc_study.workloads.input_files import absolute, located
from hpcc_study.workloads.roles import RoleTable
from hpcc_study.workloads.tables import shipped_metrics

FOLDERS = (Path("definitions/benchmarks"), DEFINITIONS / "benchmarks")
EVERY_LAUNCH = ("elapsed_s", "launch_s")
_STARTS = ("cold_start_s", "warm_start_s")


@dataclass(frozen=True)
class _Source(Source):
    """A benchmark file, in which the user chooses the names of the tables under `metrics`."""

    within: Key = ()

    def error(self, key: Key, message: str, kind: type[InputError] = InputError) -> InputError:
        return super().error([*self.within, *key], message, kind)

    def _refuse_strays(self, model: type[Model]) -> None:
        for key, _ in self._keys():
            own = key[0] == "metrics" and (len(key) == 2 or key[-1] in MetricTable.model_fields)
            own |= key[0] in ("files", "parameters") or (
                key[0] == "roles" and key[-1] in RoleTable.model_fields
            )
            own |= key == ("inputs", "mpi") and isinstance(self.table()["inputs"]["mpi"], str)
            if len(key) > 1 and {key[0], key[-1]} <= BenchmarkFile.model_fields.keys() and not own:
                raise super().error(
                    key, "this key does not belong in a table. Move it to the top of the file."
                )

    def checked(self) -> BenchmarkFile:
        metrics = self.table().get("metrics")
        for name, table in metrics.items() if isinstance(metrics, dict) else ():
            replace(self, within=("metrics", name)).parse(MetricTable, table)
        return self.parse(BenchmarkFile)


def _read(path: Path) -> _Source:
    return _Source(path, Source.definition(path).text)


def read_benchmark_file(path: Path) -> BenchmarkFile:
    """With `extend` applied, a program's path made absolute, and each metric described in full."""
    source = _read(path)
    table = _with_ancestors(source, ())
    spec = source.parse(BenchmarkFile, table)
    check_benchmark(source, spec)
    spec = spec.model_copy(update={"mpi": False}) if spec.roles else spec
    metrics = {name: _described(source, name, metric) for name, metric in spec.metrics.items()}
    return spec.model_copy(update={"metrics": metrics, "headline": _headline(source, spec)})


def _with_ancestors(source: _Source, children: tuple[Path, ...]) -> dict[str, Any]:
    spec, own = source.checked(), source.table()
    own |= _located_programs(source, spec)
    own |= {"files": files} if (files := _located_files(source, spec)) else {}
    if spec.build:
        own["build"] = located(source, {"build": spec.build}, "build")["build"]
        if not Path(own["build"], "build.sh").is_file():
            raise source.error(["build"], "this must be a folder that holds a script build.sh.")
    if not own.pop("extend", None):
        return own
    me, beside = source.path.resolve(), source.path.parent
    # A file may extend the shipped one that it hides.
    folders = FOLDERS[1:] if spec.extend == source.path.stem else (beside, *FOLDERS)
    with source.blaming(["extend"]):
        path = locate(str(spec.extend), "benchmark", folders, beside)
    if path.resolve() in (*children, me) or len(children) > 20:
        raise source.error(["extend"], f"'{spec.extend}' leads back to this file. Extend another benchmark.")
    parent = _with_ancestors(_read(path), (*children, me))
    merged = {key: value for key, value in parent.items() if key not in ("label", "otherwise")} | own
    return merged | {"from_host": parent["from_host"] + own["from_host"]}


def _located_files(source: Source, spec: BenchmarkFile) -> dict[str, str]:
    """A role's program counts as one of the files, unless it is among them or is built."""
    files = located(source, spec.files)
    for number, role in enumerate(spec.roles if not (spec.build or spec.extend) else ()):
        path = Path(role.program)
        if "/" in role.program and not path.is_absolute() and not any(map(path.is_relative_to, files)):
            files |= located(source, {str(path): role.program}, "roles", number, "program")
            if not os.access(files[str(path)], os.X_OK):
                raise source.error(
                    ["roles", number, "program"], "this is not executable. Run chmod +x on it."
                )
    return files


def _located_programs(source: Source, spec: BenchmarkFile) -> dict[str, Any]:
    def full(program: str) -> str:
        return absolute(program, source.path.parent) if "/" in program else program

    typed = [spec.program or "", *spec.programs.values()]
    beside = [program for program in typed if "/" in program and not program.startswith("/")]
    keys: dict[str, Any] = {"from_host": [*dict.fromkeys(map(full, spec.from_host + beside))]}
    keys |= {"program": full(spec.program)} if spec.program else {}
    return keys | (
        {"programs": {name: full(p) for name, p in spec.programs.items()}} if spec.programs else {}
    )


def _described(source: Source, name: str, metric: MetricTable) -> MetricTable:
    with source.blaming(["metrics", name]):
        check_name(name, "the metric")
    if name in (*EVERY_LAUNCH, *_STARTS):
        raise source.error(["metrics", name], f"the suite measures {name} itself. Choose another name.")
    known = shipped_metrics().get(name)
    for key in ("unit", "better"):
        given = getattr(metric, key)
        if not known and not given:
            raise source.error(["metrics", name, key], "this key is required. Add it.")
        if known and given not in (None, getattr(known, key)):
            raise source.error(
                ["metrics", name, key],
                f'the suite\'s own {name} has {key} = "{getattr(known, key)}". Give your metric another name.',
            )
    if known:
        return metric.model_copy(update={"label": known.label, "unit": known.unit, "better": known.better})
    return metric.model_copy(update={"label": metric.label or name})


def _headline(source: Source, spec: BenchmarkFile) -> str:
    choices = [*(_STARTS if spec.cold_start else ()), *spec.metrics, *EVERY_LAUNCH]
    if not (spec.headline or spec.cold_start) and len(spec.metrics) > 1:
        raise source.error(["headline"], f"say which metric leads. Choose from: {', '.join(choices)}.")
    if spec.headline and spec.headline not in choices:
        raise source.error(["headline"], f"there is no such metric. {suggest(spec.headline, choices)}")
    return spec.headline or choices[0]
