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
    """Every combination of these values is a cell."""

    benchmarks: Annotated[Lines, Field(min_length=1, json_schema_extra={"minItems": 1})]
    """Names, or paths of benchmark files. HPCC's are `hpl`, `stream`, `ptrans`, `randomaccess`, `fft` and `beff`."""
    nodes: CountsOrAuto = [1]
    """A number, a list, a range like "2-8" or "2-16:2", or "auto": 1, 2, 4 and 8, as far as the site is known to have
    them."""
    ppn: RanksPerNode = "auto"
    """Ranks per node, in the same forms, and at most its hardware threads. "socket", "numa", "core" and "gpu" give
    one rank for each socket, NUMA domain, core or GPU, and "auto" is `["socket", "core"]`. Until a job has looked
    (docs/sites.md#the-nodes), each socket counts as one NUMA domain."""
    threading: Threadings | None = None
    """How a rank's threads follow from `ppn`: "divided", "oversubscribed", or a list of both. Default: "divided"."""
    threads: Counts | None = None
    """Threads per rank, instead of `threading`."""
    own_gpu: bool = False
    """Show each rank only one of its node's GPUs, as near to its CPUs as can be: see docs/gpus.md."""
    optional: bool = False
    """Leave out, and name, those of `benchmarks` whose program the site lacks."""
    size: Sizes | None = None
    """HPCC's N, or a message's bytes."""
    memory: Fraction | None = None
    """The share of a node's memory to fill, instead of `size`."""
    deck: Line | None = None
    """The path of your own `HPL.dat` or `hpccinf.txt`, for N, NB and the tuning lines."""
    nb: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    """HPCC's block size. Default: the deck's, or 192."""
    repetitions: Count | None = None
    """More blocks for this sweep's cells than the study's `repetitions` gives the others."""
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] | None = None
    """Timed rounds in one launch, in which the runtimes take turns. Default: 1, or as `budget` chooses."""
    slices: bool | None = None
    """Whether your own programs take turns in time slices, where that is safe (docs/slices.md). Default: true with a
    `budget` and no `rounds`."""
    vary: Varied = Field(default={})
    """Lists of values for variables, for the benchmarks' parameters, and for the runtimes' `flags`: see
    docs/studies.md#varying-a-setting."""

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
    (docs/rounds.md#a-budget), unless `precision` does."""
    repetitions: Count = 5
    """Blocks for each cell. With `budget`, those of the pilot, and by default 2."""
    precision: Fraction | None = None
    """Add blocks to a cell until its 95% intervals are this narrow on either side, or `budget` is spent.
    See docs/studies.md#precision."""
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
    """How often a block is tried, over all runs of `sweep`."""
    single_copy: Annotated[Literal["same", "each", "off"], one_of("same", "each", "off")] = "each"
    """Who loses MPI's single-copy transfers when a runtime cannot do them: that runtime ("each"), bare metal too
    ("same"), or all, always ("off"). See docs/studies.md#a-fair-baseline."""
    keep_outputs: Annotated[Literal["one", "all"], one_of("one", "all")] = "one"
    """Of large outputs that match the baseline's, keep one copy for each runtime and cell ("one"), or "all".
    See docs/results.md#large-outputs."""
    site: Line | None = None
    """The site to use when `--site` is not given."""
    scale_from: NodeShape | None = None
    """Scale the sweeps from such nodes to the site's. `nodes` is cut to what the site offers. A `ppn` of a rank a socket
    or a rank a core stays that, and the others keep their places between. HPCC's N fills the same share of memory."""
    link_rate: BitRate | None = None
    """The rate of the embedded cluster's links, such as "10Gbit". A site's own comes first, and a real cluster
    ignores it."""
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
