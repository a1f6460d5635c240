"""The keys of a benchmark file: a program, its arguments, and how to read its output."""

import math
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from hpcc_study.config.cold_start import ColdStartTable
from hpcc_study.config.source import Model, by_name
from hpcc_study.config.values import Count, Line, Lines, OneOrMore, Seconds, Text, is_one_line, one_of
from hpcc_study.config.vary import as_word
from hpcc_study.errors import suggest
from hpcc_study.limits import MAX_ROLES
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store.launch_folder import RESERVED
from hpcc_study.workloads.patterns import check_figure_pattern, check_pattern
from hpcc_study.workloads.roles import RoleTable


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


def _shipped_format(name: str) -> str:
    names = list(by_name([DEFINITIONS / "formats"]))
    if name and name not in names:
        raise ValueError(f"no format of this name is shipped. {suggest(name, names)}")
    return name


def _paths(given: object) -> list[str] | dict[str, str]:
    files = [given] if isinstance(given, str) else given
    if isinstance(files, list | dict):
        texts = [*files, *files.values()] if isinstance(files, dict) else files
        if all(isinstance(text, str) and text and is_one_line(text) for text in texts):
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

    pattern: Annotated[Line, AfterValidator(check_figure_pattern)] = ""
    """A regular expression with {number} where the value stands. Required unless `format` reads the metric.
    `{number}` matches `12`, `1.5e-3` or `1.5D+02`, and no part of `1,234.5` or `12:30` unless the pattern spells that
    out. A value that is not positive and finite is left out with a warning, and makes the launch `invalid` if it is
    the headline's."""
    reads: Lines = Field(default=[])
    """Without `pattern`, the format's names for it, of which the first that is found counts. Default: its own."""
    label: Line | None = None
    """Its name in the report."""
    unit: Line | None = None
    """The unit of its values."""
    better: Annotated[Literal["higher", "lower"], one_of("higher", "lower")] | None = None
    """Which values are better."""
    pick: Annotated[Literal["only", "first", "last"], one_of("only", "first", "last")] = "only"
    """Which match counts. With "only", a second match makes the launch invalid."""


class RanksTable(Model):
    """The numbers of ranks that the program can use. Other cells are left out of the plan."""

    min: Count = 1
    """The fewest."""
    max: Count | None = None
    """The most."""
    form: (
        Annotated[Literal["even", "square", "power-of-two"], one_of("even", "square", "power-of-two")] | None
    ) = None
    """What kind of number it must be."""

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
    """The smallest."""
    max: Count | None = None
    """The largest."""
    multiple_of: Count = 1
    """Each size must be a multiple of this."""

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
    """The messages that a rank always holds."""
    per_rank: Annotated[int, Field(ge=0)] = 0
    """Further messages for each rank of the launch."""


class BenchmarkFile(Model):
    """An hpcc-study benchmark file.

    A pattern is a Python regular expression; write it in single quotes. It sees the output without indents or blank
    lines, and with one space for each run of spaces. `^` and `$` are a line's ends. A match may take 2 s of CPU time,
    and 1 s more for each million characters, after which the launch is `invalid`.

    Before a study, the check runs each benchmark that has patterns once on the baseline, unless its `estimate` is
    over two minutes. It refuses a pattern that matches no line, or several.
    """

    extend: Line | None = None
    """A benchmark file to start from. Each key given here replaces its."""
    label: Line | None = None
    """The name in the report. Default: the file's name."""
    level: Text = ""
    """What it stresses, such as "network"."""
    program: Line | None = None
    """One of the suite's programs, a name on the site's `PATH`, or a path from this file's folder. It is the only
    required key, unless there are `roles`."""
    programs: dict[str, Line] = Field(default={})
    """The program of a runtime, by its name, where that differs."""
    otherwise: Line | None = None
    """The benchmark that a study runs in its place where the site has no such program."""
    from_host: Lines = Field(default=[])
    """Programs that are the host's in every image. Those given by a path from this file's folder always are. Such a
    program's folder is mounted, or only the file is copied where that would hide the image's own software. In the
    suite's own images, a missing program is the host's too, with a warning."""
    files: Files = Field(default=[])
    """Files and folders, from this file's folder, that the program finds in its working folder. A path below that
    folder keeps its place, and any other gets its last part; `{ input = "cases/large" }` chooses the names. Each
    launch gets a copy of an entry of up to 1 MiB and 100 files, and otherwise a read-only link into the cache's
    `files/`, which needs `chmod -R u+w` before you remove it. A study refuses to go on after one has changed. For
    data too large to copy, give its full path in `arguments`, and its folder under the runtime's `mounts`."""
    build: Line | None = None
    """A folder whose `build.sh` is run once, in an empty folder. What it leaves there joins `files`. A comment `#
    Tools: fio` in it fetches that entry of `definitions/tools.toml`."""
    roles: Annotated[list[RoleTable], Field(max_length=MAX_ROLES)] = Field(default=[])
    """Several programs that run together, such as a server and a client, in place of `program` and `arguments`. Each
    is one process, in a container of its own. Such launches run whole, and `ppn` and `threading` do not apply. One
    fails if a role does, or is not ready in time. The wait for the earlier roles counts in `launch_s`."""
    packages: Lines = Field(default=[])
    """The entries of definitions/packages.toml that the host needs for it."""
    mpi: bool = True
    """False for a program without MPI. `srun` then starts `ppn` copies on each node, each pinned as a rank is and
    with its number in `HPCC_STUDY_RANK`. All print to one log, so with several copies a metric needs `pick`."""
    has_rounds: bool = False
    """True if a program without MPI may be started once for each round. What a round added to the working folder is
    removed before the next. The launches run whole with `output`, or if the program changes an input, or leaves files
    while it runs on several nodes. Under a budget, a run of under 40 ms takes rounds in place of slices."""
    shares_a_file: bool = False
    """True if the ranks write to one file, which some fixtures cannot take from several nodes."""
    gpu: bool = False
    """True if it uses a GPU. The check then runs a kernel in each runtime, and NCCL's transport is recorded: see
    docs/reference/gpus.md."""
    gpu_driver: Pattern | None = None
    """A pattern for the words that name the GPU's driver: its first group, or else the whole match."""
    gpu_device: Pattern | None = None
    """The same for the device. Each is a confounder where it differs between runtimes."""
    cold_start: ColdStartTable | None = None
    """Measure how long its program takes to start (docs/reference/cold-start.md). What `build` leaves is then added
    to each runtime's image."""
    arguments: list[Text] = Field(default=[])
    """A list of words. These, inputs and patterns may hold {size}, {nodes}, {ppn}, {ranks}, {threads}, {grid_p} and
    {grid_q}. The last two are the squarest grid of the ranks. Double a brace to keep it."""
    parameters: dict[str, Parameter] = Field(default={})
    """Further placeholders for arguments and inputs, each with its value. [sweep.vary] can give others."""
    size_unit: Annotated[Literal["N", "bytes"], one_of("N", "bytes")] | None = None
    """What {size} counts. Required if it is used."""
    inputs: dict[Annotated[str, AfterValidator(_file_name)], Text] = Field(default={})
    """The text of files to put in the launch's folder, by name."""
    output: Annotated[str, AfterValidator(_output_name)] | None = None
    """The file to read, in which * stands for any text. Default: what the program prints."""
    format: Annotated[Text, AfterValidator(_shipped_format)] = ""
    """A shipped format (docs/reference/shipped.md#formats), such as "osu". It judges the output as `import` does, and
    reads each metric that has no `pattern`. `passed` then only has to show that the run is the planned one. "" drops
    an inherited format."""
    metrics: dict[str, MetricTable] = Field(default={})
    """What to read from the output."""
    headline: Line | None = None
    """The metric that is pooled over cells. Default: the only one, or elapsed_s if there is none."""
    passed: Patterns = Field(default=[])
    """Patterns that must all be found, or the launch is `invalid`. They take the place of comparing that output with
    the baseline's (docs/guide/3-your-application.md#the-same-work)."""
    failed: Patterns = Field(default=[])
    """Patterns of which any makes the launch `invalid`."""
    same_output: bool = True
    """False accepts that the runtimes print or write different things. It may be set after measuring. Otherwise files
    from gzip, bzip2 and xz are compared unpacked, and of a text over 4 MiB only the first MiB, the last lines and the
    size. Only the size counts of other binary files, and after a launch's first 200 files or 32 MiB. Hidden files,
    and those outside the working folder, are not seen."""
    work: Pattern | None = None
    """A pattern for the words that say how much work was done. If they differ between runtimes, `elapsed_s` gets no
    verdict."""
    ranks: RanksTable = RanksTable()
    """The numbers of ranks that it can use."""
    sizes: SizesTable = SizesTable()
    """The sizes that it can use."""
    buffers: BuffersTable = BuffersTable()
    """The messages that a rank holds. `plan` checks them against memory, and adds to `estimate` the time to send them
    three times at 1 Gbit/s. Without it, memory is "unknown"."""
    estimate: Seconds = 60
    """A generous guess at one launch's run time, for time limits. Default: "60s"."""
