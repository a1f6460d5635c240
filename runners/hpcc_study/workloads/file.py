"""A benchmark file: a program, its arguments, and how to read its output."""

import math
import os
import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from hpcc_study.config.source import Key, Model, Source, locate
from hpcc_study.config.values import PLACEHOLDER, Count, Line, Lines, OneOrMore, Seconds, Text, one_of
from hpcc_study.config.vary import FLAGS, as_word
from hpcc_study.errors import InputError, suggest
from hpcc_study.limits import MAX_ROLES
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store.launch_folder import RESERVED
from hpcc_study.workloads.input_files import absolute, located
from hpcc_study.workloads.patterns import CELL_WORDS, check_figure_pattern, check_pattern, check_placeholders
from hpcc_study.workloads.roles import RoleTable, check_roles
from hpcc_study.workloads.tables import shipped_metrics

FOLDERS = (Path("definitions/benchmarks"), DEFINITIONS / "benchmarks")
EVERY_LAUNCH = ("elapsed_s", "launch_s")


def _file_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._+-]{0,127}", name):
        raise ValueError(
            f"{name!r} must be a plain file name, with no folder. Use letters, digits and . _ + -."
        )
    if name in RESERVED:
        raise ValueError(f"the suite writes {name} itself. Choose another name.")
    return name


def _output_name(name: str) -> str:
    _file_name(name.replace("*", "x"))
    return name


def _paths(given: object) -> list[str] | dict[str, str]:
    files = [given] if isinstance(given, str) else given
    if isinstance(files, list | dict):
        texts = [*files, *files.values()] if isinstance(files, dict) else files
        if all(isinstance(text, str) and text and text.isprintable() for text in texts):
            return files
    raise ValueError('this must be a list of paths, such as ["solve.py", "mesh"].')


Files = Annotated[
    list[str] | dict[str, str],
    PlainValidator(_paths, json_schema_input_type=str | list[str] | dict[str, str]),
]
Parameter = Annotated[str, PlainValidator(as_word, json_schema_input_type=str | float)]
Pattern = Annotated[Line, AfterValidator(check_pattern)]
Patterns = Annotated[
    list[Pattern], OneOrMore, WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}})
]


class MetricTable(Model):
    """How to read one metric. A metric of the suite's own table needs only `pattern`."""

    pattern: Annotated[Line, AfterValidator(check_figure_pattern)]
    """A regular expression with {number} where the figure stands."""
    label: Line | None = None
    unit: Line | None = None
    better: Annotated[Literal["higher", "lower"], one_of("higher", "lower")] | None = None
    pick: Annotated[Literal["only", "first", "last"], one_of("only", "first", "last")] = "only"
    """Which match counts. With "only", a second match makes the launch invalid."""


class RanksTable(Model):
    """The numbers of ranks that the program can use. Other cells are left out of the plan."""

    min: Count = 1
    max: Count | None = None
    form: (
        Annotated[Literal["even", "square", "power-of-two"], one_of("even", "square", "power-of-two")] | None
    ) = None

    def unmet(self, ranks: int) -> str:
        forms = {
            "even": (ranks % 2 == 0, "an even number of"),
            "square": (math.isqrt(ranks) ** 2 == ranks, "a square number of"),
            "power-of-two": (ranks.bit_count() == 1, "a power of two of"),
        }
        needs = [
            (ranks >= self.min, f"at least {self.min}"),
            (ranks <= (self.max or ranks), f"at most {self.max}"),
        ]
        needs += [forms[self.form]] if self.form else []
        return next((f"it needs {words} ranks" for met, words in needs if not met), "")


class SizesTable(Model):
    """The sizes that the program can use. Other cells are left out of the plan."""

    min: Count = 1
    max: Count | None = None
    multiple_of: Count = 1

    def unmet(self, size: int) -> str:
        needs = [
            (size >= self.min, f"of at least {self.min}"),
            (size <= (self.max or size), f"of at most {self.max}"),
            (size % self.multiple_of == 0, f"that is a multiple of {self.multiple_of}"),
        ]
        return next((f"it needs a size {words}" for met, words in needs if not met), "")


class BuffersTable(Model):
    """How many messages of {size} bytes a rank holds: `fixed`, and `per_rank` for each rank of the launch."""

    fixed: Annotated[int, Field(ge=0)] = 0
    per_rank: Annotated[int, Field(ge=0)] = 0


class BenchmarkFile(Model):
    """An hpcc-study benchmark file."""

    extend: Line | None = None
    """A benchmark file to start from. Each key given here replaces its."""
    label: Line | None = None
    """The name in the report. Default: the file's name."""
    level: Text = ""
    """What it stresses, such as "network"."""
    program: Line | None = None
    """One of the suite's programs, a name on the site's PATH, or a path from this file's folder."""
    programs: dict[str, Line] = Field(default={})
    """The program of a runtime, by its name, where that differs."""
    otherwise: Line | None = None
    """The benchmark that a study runs in its place where the site has no such program."""
    from_host: Lines = Field(default=[])
    """Programs that are the host's in every image. Those given by a path from this file's folder always are."""
    files: Files = Field(default=[])
    """Files and folders, from this file's folder, that the program finds in its working folder."""
    build: Line | None = None
    """A folder whose build.sh is run once in an empty folder. What it leaves there joins `files`."""
    roles: Annotated[list[RoleTable], Field(max_length=MAX_ROLES)] = Field(default=[])
    """Several programs that run together, in place of `program` and `arguments`."""
    packages: Lines = Field(default=[])
    """The entries of definitions/packages.toml that the host needs for it."""
    mpi: bool = True
    """False for a program that does not use MPI. Each rank is then a plain process."""
    has_rounds: bool = False
    """True if a program without MPI may be started again in the same folder, once for each round."""
    shares_a_file: bool = False
    """True if the ranks write to one file, which some fixtures cannot take from several nodes."""
    arguments: list[Text] = Field(default=[])
    """These, inputs and patterns may hold {size}, {nodes}, {ppn}, {ranks}, {threads}, {grid_p} and {grid_q}."""
    parameters: dict[str, Parameter] = Field(default={})
    """Further placeholders for arguments and inputs, each with its value. [sweep.vary] can give others."""
    size_unit: Annotated[Literal["N", "bytes"], one_of("N", "bytes")] | None = None
    """What {size} counts. Required if it is used."""
    inputs: dict[Annotated[str, AfterValidator(_file_name)], Text] = Field(default={})
    """The text of files to put in the launch's folder, by name."""
    output: Annotated[str, AfterValidator(_output_name)] | None = None
    """The file to read, in which * stands for any text. Default: what the program prints."""
    metrics: dict[str, MetricTable] = Field(default={})
    headline: Line | None = None
    """The metric that is pooled over cells. Default: the only one, or elapsed_s if there is none."""
    passed: Patterns = Field(default=[])
    """A launch is invalid unless its output holds each of these."""
    failed: Patterns = Field(default=[])
    """A launch is invalid if its output holds any of these."""
    work: Pattern | None = None
    """Matches the words that say how much work was done, if that can vary."""
    ranks: RanksTable = RanksTable()
    sizes: SizesTable = SizesTable()
    buffers: BuffersTable = BuffersTable()
    estimate: Seconds = 60
    """A generous guess at one launch's run time, for time limits."""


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
    return _Source(path, Source.read(path).text)


def read_benchmark_file(path: Path) -> BenchmarkFile:
    """With `extend` applied, a program's path made absolute, and each metric described in full."""
    source = _read(path)
    table = _with_ancestors(source, ())
    spec = source.parse(BenchmarkFile, table)
    check_roles(source, spec.roles, (*CELL_WORDS, *spec.parameters))
    _check_placeholders(source, spec)
    _check(source, spec)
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


def _texts(spec: BenchmarkFile) -> dict[tuple[str | int, ...], str]:
    """All that may hold placeholders, by its key."""
    texts: dict[tuple[str | int, ...], str] = {
        ("arguments", n): text for n, text in enumerate(spec.arguments)
    }
    for number, role in enumerate(spec.roles):
        texts |= {("roles", number, "arguments", n): text for n, text in enumerate(role.arguments)}
    return texts | {("inputs", name): text for name, text in spec.inputs.items()}


def _check_placeholders(source: Source, spec: BenchmarkFile) -> None:
    texts = _texts(spec)
    for key, text in texts.items():
        addresses = [role.name for role in spec.roles if key[0] == "roles"]
        try:
            check_placeholders(text, (*CELL_WORDS, *spec.parameters, *addresses))
        except ValueError as error:
            raise source.error(key, str(error)) from None
    for name in spec.parameters:
        if name in (*CELL_WORDS, FLAGS) or not PLACEHOLDER.fullmatch(f"{{{name}}}"):
            raise source.error(
                ["parameters", name], "this cannot name a parameter. Choose another, of a to z and _."
            )
        if not any(name in PLACEHOLDER.findall(text) for text in texts.values()):
            raise source.error(
                ["parameters", name], f"the program is never told it. Put {{{name}}} in 'arguments'."
            )


def _check(source: Source, spec: BenchmarkFile) -> None:
    for name in ("program", "programs", "arguments", "has_rounds", "mpi") if spec.roles else ():
        if name in spec.model_fields_set and getattr(spec, name):
            raise source.error(
                [name], "this does not go with [[roles]], each of which is one plain process. Remove it."
            )
    if not (spec.program or spec.roles):
        raise source.error(["program"], "this key is required. Add it.")
    for key, program in [
        (["program"], spec.program or ""),
        *((["programs", n], p) for n, p in spec.programs.items()),
    ]:
        if "/" not in program and " " in program:
            raise source.error(key, "give only the program here, and the rest in 'arguments'.")
        if "{" in program:
            raise source.error(key, "placeholders do not work here. Write a file for each program.")
    for name in (name.partition("/")[0] for name in spec.files):
        if name in spec.inputs or fnmatchcase(name, spec.output or ""):
            raise source.error(["files"], f"'{name}' is also one of 'inputs', or the 'output'. Rename one.")
    sized = any("{size}" in text for text in _texts(spec).values())
    if sized and not spec.size_unit:
        raise source.error(["size_unit"], '{size} is used, so this key is required. Add "bytes" or "N".')
    if not sized and (spec.size_unit or spec.sizes != SizesTable()):
        raise source.error(
            ["size_unit" if spec.size_unit else "sizes"],
            "the program is never told the size. Put {size} in 'arguments' or 'inputs'.",
        )
    if spec.buffers != BuffersTable() and spec.size_unit != "bytes":
        raise source.error(["buffers"], 'these are messages of {size} bytes. Set size_unit = "bytes".')
    if spec.output in spec.inputs:
        raise source.error(["output"], "this is one of the inputs. Name the file that the program writes.")
    for table, limits in (("ranks", spec.ranks), ("sizes", spec.sizes)):
        if limits.min > (limits.max or limits.min):
            raise source.error([table, "max"], f"this is below min. Give at least {limits.min}.")


def _described(source: Source, name: str, metric: MetricTable) -> MetricTable:
    with source.blaming(["metrics", name]):
        check_name(name, "the metric")
    if name in EVERY_LAUNCH:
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
    choices = [*spec.metrics, *EVERY_LAUNCH]
    if not spec.headline and len(spec.metrics) > 1:
        raise source.error(["headline"], f"say which metric leads. Choose from: {', '.join(choices)}.")
    if spec.headline and spec.headline not in choices:
        raise source.error(["headline"], f"there is no such metric. {suggest(spec.headline, choices)}")
    return spec.headline or choices[0]
