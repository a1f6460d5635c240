"""A format file: how to find a program's runs in a text, and how to read each."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from hpcc_study.config.source import Key, Model, Source
from hpcc_study.config.values import Line, Lines, OneOrMore, Text, one_of
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.workloads.patterns import check_pattern
from hpcc_study.workloads.tables import shipped_metrics

FIELD = re.compile(r"\{([a-z_]+)(?:\|([^{}]*))?\}")
_GROUP = re.compile(r"\(\?P<([a-z_]+)>")


def _pattern(pattern: str) -> str:
    check_pattern(
        PLACEHOLDER.sub(lambda found: "0" if found[1] not in (None, "number") else found[0], pattern),
        ("number",),
    )
    return pattern


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error.msg}.") from None
    return pattern


Pattern = Annotated[Line, AfterValidator(_pattern)]
Patterns = Annotated[list[Pattern], OneOrMore]
Templates = Annotated[list[Text], OneOrMore]
Regex = Annotated[Line, AfterValidator(_regex)]


class MetricEntry(Model):
    """One metric, or a family whose names hold the named groups of its pattern or column."""

    name: Line
    """It may hold the named groups of its own pattern, so that one entry reads a whole family. {row} is a table row's
    first word."""
    pattern: Patterns = Field(default=[])
    """One or more patterns, with {number} where the value stands. The first that matches counts."""
    column: Regex | None = None
    """In place of `pattern`, the title of the table's column."""
    nth: PositiveInt | None = None
    """Which of several columns with that title, from 1. Without it, each is a metric: `NAME_1`, `NAME_2`."""
    scale: dict[Line, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field(default={})
    """A factor for each text of the group `unit` in the pattern or column, as `{ GB = 1000, MB = 1 }`."""
    within: Pattern | None = None
    """A pattern for the part of the run to search."""
    label: Line | None = None
    """Its name in the report, with the same placeholders."""
    unit: Line | None = None
    """Required, unless the metric is in `definitions/metrics.csv`."""
    better: Annotated[Literal["higher", "lower"], one_of("higher", "lower")] | None = None
    """Required as `unit` is."""
    pick: Annotated[Literal["only", "first", "last", "mean"], one_of("only", "first", "last", "mean")] = (
        "only"
    )
    """Which match counts."""
    optional: bool = False
    """True if a sound run may lack it, or print 0 for it."""


class Table(Model):
    """A table with a row for each size, or with one row."""

    header: Regex
    """A regular expression for the start of the header line."""
    title: Regex = r"\S+"
    """One for each column's title in the header. Default: a word."""
    size: Regex
    """One for the title of the column of sizes."""
    row: Regex
    """One for the start of a row."""
    group: Regex | None = None
    """One for the title of a column over whose rows each size is averaged."""
    unused: Regex | None = None
    """One for the titles of last columns that no metric reads, in which a cut does no harm."""
    doubles: bool = False
    """True if each size is twice the one before, so that a lost row gets a warning."""


class Options(Model):
    """The options of a printed command line that change the work."""

    line: Pattern
    """A pattern for that line, or for each of several."""
    pattern: Regex
    """A pattern for one option, with the groups `name` and `value`."""


class FormatFile(Model):
    """An hpcc-study format file.

    Patterns are those of a benchmark file, and see the text without time stamps and rank labels. A named group in
    `banner`, `section` or `fields` is a field, and its first match counts.

    A template holds fields, as {cells}, or `{cells|0}` with a default. Of a list of templates, the first counts whose
    fields are all found, so an empty group makes a condition: "1{serial}" is 1 where `(?P<serial>)` has matched.
    Counts may use `+ - * /` with spaces around them, worked out from the left, and sizes such as `4 MiB`.
    """

    description: Line
    """The program's name."""
    banner: Pattern
    """Matches where the program's output begins. It ends at the next banner of any program. No shipped format reads
    what yours does."""
    not_after: Pattern | None = None
    """The next banner after each match belongs to another program."""
    no_figures: Pattern | None = None
    """Matches in the output of a program of this family that measures nothing, and is passed over."""
    stop: Pattern | None = None
    """Matches the output's last line."""
    section: Pattern | None = None
    """Matches the first line of each run, where one output has several. All share the text before the first."""
    json_list: Line | None = None
    """For an output in JSON, the key of the list whose items are its runs. Every pattern but `banner` then sees
    a line `key.inner = value` for each value."""
    shared: Patterns = Field(default=[])
    """Later lines that belong to every run of the output, such as a closing verdict."""
    end: Pattern | None = None
    """A run that lacks this is `incomplete`. Only a format with a `[table]` may lack the key."""
    unique: Pattern | None = None
    """Matches what no other run prints alike, such as a time, so that a copy is known under any file name."""
    identity: Line | None = None
    """A template by which a run is known again in another form."""
    fields: Patterns = Field(default=[])
    """Patterns whose named groups, like those of `banner` and `section`, are the placeholders of templates and
    patterns."""
    values: dict[str, Templates] = Field(default={})
    """Further placeholders, each from the first template whose own are all found."""
    passed: Patterns = Field(default=[])
    """A run is `invalid` if it lacks one of these patterns."""
    failed: Patterns = Field(default=[])
    """A run is `invalid` if it has one of these patterns."""
    warnings: dict[Line, Pattern] = Field(default={})
    """Each warning's text, and the pattern that gives it: `"text" = 'pattern'`."""

    benchmark: Line
    """A template for the benchmark's name."""
    rename: dict[Regex, str] = Field(default={})
    """Replacements in that name, in order and in lower case: `'pattern' = 'text'`."""
    label: Line | None = None
    """The name in the report."""
    known_as: Line | None = None
    """A template for what `import --only` matches. Default: the benchmark's name."""
    level: Line = "several levels"
    """What it stresses."""
    headline: Lines = Field(default=[])
    """The metric that is pooled over cells, or a list, of which the first that was measured counts."""
    size_unit: Annotated[Literal["N", "bytes"], one_of("N", "bytes")] | None = None
    """What the size counts."""
    size: Templates = Field(default=[])
    """Templates for the size. A run in which none is found is `invalid`, unless the list ends with ""."""
    ranks: Templates = Field(default=[])
    """The same for the ranks."""
    idle_ranks: Line | None = None
    """A template for the ranks that were started and took no part, or "any"."""
    nodes: Templates = Field(default=[])
    """Templates for the nodes."""
    ppn: Templates = Field(default=[])
    """Templates for the ranks on the first node."""
    threads: Templates = Field(default=[])
    """Templates for a rank's threads."""
    executable: Templates = Field(default=[])
    """Templates for the version. A difference is a confounder."""
    work: dict[Line, Line] = Field(default={})
    """`name = "template"`. Runs that differ in one of these are never compared: see
    docs/reference/import.md#what-is-compared."""
    options: Options | None = None
    """Further work, from a printed command line."""
    tuning: dict[Line, Line] = Field(default={})
    """Runs that differ in one of these are no repeats of each other, and are flagged if compared."""
    table: Table | None = None
    """The output's table."""
    metric: Annotated[list[MetricEntry], Field(min_length=1)]
    """What to read."""


def _check_templates(source: Source, spec: FormatFile) -> None:
    found = {*_GROUP.findall(" ".join([spec.banner, spec.section or "", *spec.fields])), *spec.values}
    keys = ["benchmark", "label", "known_as", "identity", "executable", "size", "ranks", "idle_ranks"]
    keys += ["nodes", "ppn", "threads"]
    texts: list[tuple[Key, object, set[str]]] = [([key], getattr(spec, key), found) for key in keys]
    texts += [
        ([key], getattr(spec, key), found)
        for key in ("passed", "failed", "end", "values", "work", "tuning", "warnings")
    ]
    for number, metric in enumerate(spec.metric):
        own = {"number", *_GROUP.findall(" ".join([*metric.pattern, metric.column or ""]))}
        texts.append(
            (["metric", number], [metric.name, metric.label, *metric.pattern], found | own | {"row"})
        )
    for key, text, known in texts:
        for name in sorted({name for name, _ in FIELD.findall(str(text))} - known):
            raise source.error(
                key, f"nothing gives {{{name}}}. Add a pattern with (?P<{name}>...) to 'fields'."
            )


def _check_metric(source: Source, spec: FormatFile, number: int) -> None:
    metric, key = spec.metric[number], ("metric", number)
    if bool(metric.pattern) == bool(metric.column):
        raise source.error(key, "give either 'pattern' or 'column'.")
    if metric.column and not spec.table:
        raise source.error([*key, "column"], "this needs a [table]. Add one, or give a 'pattern'.")
    if any(pattern.count("{number}") != 1 for pattern in metric.pattern):
        raise source.error([*key, "pattern"], "it must hold {number} once, where the figure stands.")
    if metric.nth and not metric.column:
        raise source.error([*key, "nth"], "this counts columns. Remove it, or give a 'column'.")
    if metric.scale and not all("(?P<unit>" in each for each in metric.pattern or [metric.column or ""]):
        raise source.error(
            [*key, "scale"], "nothing finds the unit. Add (?P<unit>...) to the pattern or column."
        )
    known = shipped_metrics().get(metric.name)
    for name in ("unit", "better"):
        if not known and not getattr(metric, name):
            raise source.error([*key, name], "this key is required. Add it.")
        if known and getattr(metric, name) not in (None, getattr(known, name)):
            raise source.error(
                [*key, name], f"the suite's own {metric.name} has another. Choose another name."
            )


def checked_format(source: Source) -> FormatFile:
    spec = source.parse(FormatFile)
    _check_templates(source, spec)
    for number in range(len(spec.metric)):
        _check_metric(source, spec, number)
    if not (spec.end or spec.table):
        raise source.error(
            ["end"], "without a [table], this key is required, to tell a run that is cut off. Add it."
        )
    for pattern, text in spec.rename.items():
        try:
            re.sub(pattern, text, "")
        except re.error as error:
            raise source.error(["rename"], f"{text!r} is no replacement: {error.msg}.") from None
    return spec
