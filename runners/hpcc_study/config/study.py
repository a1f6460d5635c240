"""A study file: what to measure."""

from collections.abc import Mapping
from math import prod
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, WithJsonSchema, model_validator

from hpcc_study.config.source import KeyProblem, Model
from hpcc_study.config.values import (
    BitRate,
    Bytes,
    Cost,
    Count,
    Counts,
    CountsOrAuto,
    Fraction,
    Line,
    Lines,
    OneOrMore,
    RanksPerNode,
    Seconds,
    Sizes,
    Text,
    one_of,
)
from hpcc_study.config.vary import Varied
from hpcc_study.limits import MAX_LAUNCHES, MAX_ROUNDS, MAX_RUNTIMES, MAX_SWEEPS, MAX_VARIANTS

# With fewer blocks than this, stopping on an interval's width inflates false verdicts.
PRECISION_START = 10
PILOT_BLOCKS = 2

_THREADING = {"enum": ["divided", "oversubscribed"]}

Threadings = Annotated[
    list[Annotated[str, one_of("divided", "oversubscribed")]],
    OneOrMore,
    Field(min_length=1),
    WithJsonSchema({"anyOf": [_THREADING, {"type": "array", "items": _THREADING, "minItems": 1}]}),
]


class Sweep(Model):
    """Every combination of these values is a cell.

    Identical cells run once, also across sweeps. Those that cannot run, or would measure nothing, are left out and
    listed.
    """

    benchmarks: Annotated[Lines, Field(min_length=1, json_schema_extra={"minItems": 1})]
    """Names, or paths of benchmark files. HPCC's are `hpl`, `stream`, `ptrans`, `randomaccess`, `fft` and `beff`."""
    nodes: CountsOrAuto = [1]
    """A number, a list, a range like "2-8" or "2-16:2", or "auto": 1, 2, 4 and 8, as far as the site is known to have
    them."""
    ppn: RanksPerNode = "auto"
    """Ranks per node, in the same forms, and at most its hardware threads. "socket", "numa", "core" and "gpu" give
    one rank for each socket, NUMA domain, core or GPU, and "auto" is `["socket", "core"]`. Until a job has looked
    (docs/reference/clusters.md#slurm), each socket counts as one NUMA domain."""
    threading: Threadings | None = None
    """How a rank's threads follow from `ppn`. "divided" gives each rank an equal part of the node's hardware threads,
    which `ppn` must divide. "oversubscribed" gives each rank all those of its socket. A list gives both. Each needs
    at least one rank a socket. Default: "divided"."""
    threads: Counts | None = None
    """Threads per rank, instead of `threading`. Ranks are spread evenly over the sockets, and get a whole core for
    each thread if there are enough, or else hardware threads. Past that, each gets its socket, or the node if it has
    more threads than a socket. An image's own `OMP_NUM_THREADS` holds for your program unless the sweep names this
    key or `threading`."""
    own_gpu: bool = False
    """Show each rank only one of its node's GPUs, as near to its CPUs as can be: see docs/reference/gpus.md."""
    optional: bool = False
    """Leave out, and name, those of `benchmarks` whose program the site lacks."""
    size: Sizes | None = None
    """HPCC's N, or a message's bytes. A size that exceeds a node's memory, with 32 MiB for each rank's code and
    buffers, is refused with the largest that fits. `plan` warns above 90%."""
    memory: Fraction | None = None
    """The share of a node's memory to fill, instead of `size`. It picks the largest N within that share, to three
    digits, for each benchmark and node count. All ppn and threadings share that N, so adding one can change it: to
    top up, add a sweep with the `size` that `plan` showed. RandomAccess and FFT grow in powers of two, and may fill
    only half. N stays within HPCC's 32-bit lengths."""
    deck: Line | None = None
    """The path of your own `HPL.dat` or `hpccinf.txt`, for N, NB and the tuning lines. Every N counts, and the first
    value of each other line. The grid follows the sweep, and is as square as possible. `size`, `memory` and `nb`
    override the deck. It is read by line position, as HPCC does. Two sweeps cannot give one cell different decks."""
    nb: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    """HPCC's block size. Default: the deck's, or 192."""
    repetitions: Count | None = None
    """More blocks for this sweep's cells than the study's `repetitions` gives the others."""
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] | None = None
    """Timed rounds in one launch, in which the runtimes take turns. Default: 1, or as `budget` chooses."""
    slices: bool | None = None
    """Whether your own programs take turns in time slices, where that is safe (docs/method.md#time-slices). With
    `true`, they also do so with no budget and at least five `repetitions`. HPCC and the message benchmarks have
    rounds instead. A budget slices only a benchmark whose headline is `elapsed_s`; without a budget, any other runs
    every second block whole. Default: true with a `budget` and no `rounds`."""
    vary: Varied = Field(default={})
    """Lists of values for variables, for the benchmarks' parameters, and for the runtimes' `flags`, as in `UCX_TLS =
    ["tcp", "sm,self"]`. Each combination is judged as a benchmark of its own, such as `solver+mesh.fine`, so no
    verdict averages over settings. Each setting becomes a column, so it needs a name that no column has. A variable's
    name begins with a capital. Its value replaces a runtime's and an image's, except that `LD_LIBRARY_PATH` and
    `LD_PRELOAD` go in front, and it does not reach the launcher. For `flags`, the runtimes must share one tool."""

    @model_validator(mode="after")
    def _choose_one(self) -> Self:
        for first, second in (("threading", "threads"), ("size", "memory")):
            if getattr(self, first) and getattr(self, second):
                raise KeyProblem(
                    second, f"'{first}' and '{second}' exclude each other. Keep one, or write two sweeps."
                )
        if self.slices and (self.rounds or 1) > 1:
            raise KeyProblem("rounds", "'slices' and 'rounds' are two ways of taking turns. Keep one.")
        return self

    @model_validator(mode="after")
    def _not_too_many(self) -> Self:
        if (count := prod(map(len, self.vary.values()))) > MAX_VARIANTS:
            raise KeyProblem(
                "vary", f"these make {count:,} combinations, and the limit is {MAX_VARIANTS}. Give fewer."
            )
        lists = {key: len(value) for key, value in self if isinstance(value, list)}
        if (cells := prod(lists.values())) > MAX_LAUNCHES:
            raise KeyProblem(
                max(lists, key=lambda key: lists[key]),
                f"this sweep has {cells:,} cells, and the limit is {MAX_LAUNCHES:,} launches. Sweep fewer values.",
            )
        return self


class NodeShape(Model):
    """The nodes that the sweeps were written for."""

    sockets: Count
    """The sockets of such a node."""
    cores_per_socket: Count
    """The cores of each socket."""
    memory: Bytes
    """Its memory, such as "64GiB"."""


class Study(Model):
    """An hpcc-study study file."""

    description: Text = ""
    """Free text."""
    title: Text = ""
    """The title of the brief and the report. Like `authors` and `labels`, it may be changed after measuring."""
    authors: Lines = []
    """The names under the title."""
    labels: dict[Line, Text] = {}
    """Runtimes' names in figures and tables, such as `{ native = "Bare metal" }`. Default: each one's `label`."""
    runtimes: Annotated[
        Lines, Field(min_length=1, max_length=MAX_RUNTIMES, json_schema_extra={"minItems": 1})
    ]
    """Names, or paths of runtime files. The first is the baseline."""
    skip_unavailable: bool = False
    """Leave out, and name, the runtimes that cannot run here."""
    control: bool = False
    """Run the baseline again as `NAME-control`, to show the noise floor."""
    budget: Cost | None = None
    """The most that the jobs may run in all, such as "10m" or "50 node-hours". It chooses the rounds and blocks
    (docs/method.md#a-budget), unless `precision` does. Node-hours count a job once for each of its nodes. The check
    of the runtimes counts too; building, queueing and the site's prolog do not. `--budget` replaces this key, or else
    `repetitions` and `precision`, and the folder remembers it. Rounds cannot be added to a folder that ran without
    them: there, set `rounds = 1`."""
    repetitions: Count = 5
    """Blocks for each cell. With `budget`, those of the pilot, and by default 2."""
    precision: Fraction | None = None
    """Add blocks to a cell until its headline's 95% intervals are this narrow on either side, or `budget` is spent. A
    budget alone usually settles the verdicts for less. See docs/method.md#repeating-until-precise."""
    max_repetitions: Count = 30
    """The most blocks that `precision` may give a cell. It is refused without `precision`."""
    alpha: Fraction = 0.05
    """The accepted rate of false verdicts; below 0.5."""
    margin: Fraction = 0.05
    """The overhead that still counts as equivalent; below 100%. Default: "5%"."""
    seed: int | None = None
    """Sets the order of the runtimes in each block. Default: a new one for each folder, which keeps it."""
    timeout: Seconds | None = None
    """The time limit of one launch, or of one turn. Default: three times a generous estimate for the cell, and at
    least 60 s. A launch that still uses CPU time or prints may take four times that, and a retry gets twice what the
    last attempt took."""
    max_attempts: Count = 3
    """How often a block is tried, over all runs of `sweep`. A block that never started has used none."""
    single_copy: Annotated[Literal["same", "each", "off"], one_of("same", "each", "off")] = "each"
    """Ranks in separate user namespaces cannot use MPI's single-copy transfers, and the check tries them under each
    runtime. "each" turns them off where they fail, so the loss counts as that runtime's cost; with `--no-check` they
    stay on, and a launch in which they fail is `invalid`. "same" turns them off for all if one runtime cannot do them
    or was not checked, which leaves that cost out. "off" always does."""
    keep_outputs: Annotated[Literal["one", "all"], one_of("one", "all")] = "one"
    """Of outputs over 1 MiB that match the baseline's, keep one copy for each runtime and cell ("one"), or "all". A
    further copy becomes a hard link if it has the same bytes and up to 4 MiB, and an excerpt if it is binary or
    longer. What a launch printed and the benchmark's `output` always stay, as does all from an invalid launch or with
    `same_output = false`."""
    site: Line | None = None
    """The site to use when `--site` is not given."""
    scale_from: NodeShape | None = None
    """Scale the sweeps from such nodes to the site's. `nodes` is cut to what the site offers. A `ppn` of a rank a socket
    or a rank a core stays that, and the others keep their places between. HPCC's N fills the same share of memory."""
    link_rate: BitRate | None = None
    """The rate of the embedded cluster's links, such as "10Gbit". A site's own comes first, and a real cluster
    ignores it. Bursts of up to 128 KiB pass at full speed."""
    image: Line | None = None
    """An image in any form, which takes the place of that of every runtime that has one."""
    pod_image: Line | None = None
    """The image of every pod on Kubernetes: a Dockerfile, a .tar or a reference. Default: the hybrid image."""
    sweep: Annotated[list[Sweep], Field(min_length=1, max_length=MAX_SWEEPS, fail_fast=True)]
    """One or more sweeps."""

    misplaced: ClassVar[Mapping[str, str]] = {
        "baseline": "the first of 'runtimes' is the baseline. Put it there, and remove this key.",
    }

    @property
    def first_blocks(self) -> int:
        if self.precision:
            return max(self.repetitions, PRECISION_START)
        if self.budget and "repetitions" not in self.model_fields_set:
            return PILOT_BLOCKS
        return max(self.repetitions, PILOT_BLOCKS) if self.budget else self.repetitions

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.precision and self.max_repetitions < self.first_blocks:
            raise KeyProblem(
                "max_repetitions" if "max_repetitions" in self.model_fields_set else "repetitions",
                f"with 'precision' this study starts from {self.first_blocks} blocks. "
                f"Set 'max_repetitions' to at least {self.first_blocks}.",
            )
        if not self.precision and "max_repetitions" in self.model_fields_set:
            raise KeyProblem(
                "max_repetitions", "this would be ignored. Add 'precision', or use 'repetitions'."
            )
        if self.alpha >= 0.5:
            raise KeyProblem(
                "alpha", f"it is the rate of false verdicts, so {self.alpha} is too high. Try 0.05."
            )
        return self
