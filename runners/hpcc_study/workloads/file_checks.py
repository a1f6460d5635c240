"""Refuse a benchmark file whose keys do not fit together."""

from fnmatch import fnmatchcase

from hpcc_study.config.source import Source
from hpcc_study.config.vary import FLAGS
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.workloads.file_keys import BenchmarkFile, BuffersTable, SizesTable
from hpcc_study.workloads.patterns import CELL_WORDS, check_placeholders
from hpcc_study.workloads.roles import check_roles


def check_benchmark(source: Source, spec: BenchmarkFile) -> None:
    check_roles(source, spec.roles, (*CELL_WORDS, *spec.parameters))
    _check_placeholders(source, spec)
    _check_keys(source, spec)
    _check_metrics(source, spec)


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


def _check_metrics(source: Source, spec: BenchmarkFile) -> None:
    for name, metric in spec.metrics.items():
        if not (metric.pattern or spec.format):
            raise source.error(["metrics", name, "pattern"], "this key is required. Add it.")
        if metric.pattern and metric.reads:
            raise source.error(["metrics", name, "reads"], "this does not go with 'pattern'. Remove one.")
        if not metric.pattern and metric.pick != "only":
            raise source.error(["metrics", name, "pick"], "this needs a 'pattern'. Add one, or remove this.")


def _check_keys(source: Source, spec: BenchmarkFile) -> None:
    for name in ("program", "programs", "arguments", "has_rounds", "mpi", "cold_start") if spec.roles else ():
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
    if spec.cold_start and spec.has_rounds:
        raise source.error(["has_rounds"], "a launch starts cold only once. Remove this key.")
    if spec.cold_start and spec.cold_start.rate and spec.cold_start.source != "registry":
        raise source.error(["cold_start", "rate"], 'only a registry has a rate. Set source = "registry".')
    if sized and not spec.size_unit:
        raise source.error(["size_unit"], '{size} is used, so this key is required. Add "bytes" or "N".')
    is_built_by_size = spec.cold_start and spec.build
    if not (sized or is_built_by_size) and (spec.size_unit or spec.sizes != SizesTable()):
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
