"""Pack blocks into jobs that fit the site's time limit, and bound their cost."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from math import ceil, inf
from typing import NamedTuple

from hpcc_study.config.site import Cluster
from hpcc_study.config.study import Study
from hpcc_study.model.budget import Budget
from hpcc_study.model.cell import Cell
from hpcc_study.model.launch import Rounds
from hpcc_study.plan.blocks import Block, plan_blocks
from hpcc_study.plan.cells import Cells, PlannedCell

_SETUP_SECONDS = 30  # for each runtime: unpack or load its image, and warm up
_PILOT_ROUNDS = 4  # A pilot runs more only while they are short.
SUSTAINED_SECONDS = 0.3  # Linux hands out a CPU quota every 0.1 s, so a shorter run may never use it up.
JOB_RESERVE = 4  # seconds at the end of its allowance, in which a job starts nothing
_MIN_LAUNCH_LIMIT = 60
_EXTENSION = 4  # A launch that makes progress may take this many times the limit that was estimated for it.
_DEFAULT_JOB_SECONDS = 4 * 3600  # This holds where the site sets no max_time, since short jobs start sooner.
_MAX_ARRAY = 1000  # Slurm's default MaxArraySize is 1001


@dataclass
class Script:
    """Jobs of one node count. With more than one, it is submitted as an array."""

    nodes: int
    jobs: list[list[Block]] = field(default_factory=list)
    minutes: int = 0  # the time limit of each
    allowances: dict[str, int] = field(
        default_factory=dict
    )  # each job's seconds of a budget, by its first block

    @property
    def node_hours(self) -> float:
        """The most that it can cost."""
        return self.nodes * (sum(self.allowances.values()) or len(self.jobs) * self.minutes * 60) / 3600


class Stage(NamedTuple):
    """What the next jobs of a study with a budget may spend, and what earlier ones found about each cell."""

    left: Budget
    rounds: Mapping[str, int] = {}
    block_seconds: Mapping[str, float] = {}
    job_seconds: float = 0  # to set a job up
    pace: float = 0  # the seconds after which a block of the pilot gets no further round


def start_seconds(cell: Cell) -> int:
    """Guess the time to start a launch.

    A node's ranks load their program at once, the launcher reaches every node, and MPI gives each rank the others'
    addresses. That makes 3 s for a few ranks, and about 100 s for 1,000 nodes of 128.
    """
    return 3 + cell.ppn // 16 + cell.nodes // 16 + cell.ranks // 4000


@dataclass(frozen=True)
class Timing:
    """How long launches may take. `observed` holds the seconds of each cell's longest valid launch."""

    timeout: int | None
    max_time: int | None
    observed: Mapping[str, float]
    slack: float = 1  # It grows with each attempt, since the last job may have run out of time.
    stage: Stage | None = None
    idle_share: float = 0.01  # of a core, which a launch may use while it waits for its turn
    sustained: Mapping[str, float] = field(default_factory=dict)  # the seconds of each launch's run, by block
    whole: Set[str] = frozenset()  # the blocks of sliced cells that run whole
    overran: Mapping[str, float] = field(
        default_factory=dict
    )  # as `observed`, of launches that are not valid
    standing_s: int = (
        0  # One job is to stay up for at most so long. Its blocks only name its cells and runtimes.
    )

    def rounds(self, planned: PlannedCell) -> Rounds:
        chosen = self.stage.rounds.get(planned.cell.name) if self.stage else None
        return chosen or planned.turns.planned

    def block(self, block: Block) -> float:
        if self.stage and (seconds := self.stage.block_seconds.get(block.planned.cell.name)):
            return 1.25 * seconds
        each = self.expected(block.planned) + self.sustained.get(block.key, 0)
        # A launch that ran out of time says nothing about the other runtimes, so only one gets more.
        slowest = min(self._after_overrun(block.planned), self.limit(block.planned))
        return each * (len(block.order) - 1) + max(each, slowest)

    def expected(self, planned: PlannedCell) -> float:
        if seen := self.observed.get(planned.cell.name):
            return (1.5 * seen + 1) * self.slack
        count = _PILOT_ROUNDS if (rounds := self.rounds(planned)) == "auto" else rounds
        guess = (start_seconds(planned.cell) + count * planned.benchmark.seconds(planned.cell)) * self.slack
        return min(guess, count * (self.timeout or guess))

    def limit(self, planned: PlannedCell) -> int:
        """Return the seconds after which a launch, or a turn, is ended unless it makes progress."""
        return self._time_limit(planned, 1)

    def longest(self, planned: PlannedCell) -> int:
        """Return the most seconds that a launch, or a turn, may take while it makes progress."""
        return self._time_limit(planned, _EXTENSION)

    def _time_limit(self, planned: PlannedCell, factor: int) -> int:
        if self.timeout:
            return self.timeout
        # The limit never falls below the estimate, since one runtime may be many times slower than those seen so far.
        estimate = start_seconds(planned.cell) + planned.benchmark.seconds(planned.cell)
        usual = max(_MIN_LAUNCH_LIMIT, 3 * max(estimate, self.expected(planned)) * self.slack)
        return ceil(min(max(factor * usual, self._after_overrun(planned)), self.max_time or inf))

    def _after_overrun(self, planned: PlannedCell) -> float:
        """Each attempt only doubles the time, since a launch that hangs in MPI also looks busy."""
        return 2 * self.overran.get(planned.cell.name, 0)


def _whole_minutes(seconds: float) -> int:
    """Slurm's time limits are in minutes."""
    return max(1, int(seconds // 60)) * 60


def _setup(runtimes: int, room: int) -> float:
    return min(_SETUP_SECONDS * runtimes, room / 4)


def _launch_steps(block: Block) -> int:
    """Each launch is one of Slurm's steps, or one for each of its roles. A cold start has a second, warm one."""
    if block.planned.benchmark.cold_start:
        return 2
    return max(1, len(block.planned.benchmark.parts(block.planned.cell)))


def fewest_steps(block: Block) -> int:
    """Return the steps of a job with only this block: one for its agents, the warm-ups and the launches."""
    return 1 + 2 * len(block.order) * _launch_steps(block)


def _standing(blocks: Sequence[Block], seconds: int, cluster: Cluster) -> Script:
    nodes = blocks[0].planned.cell.nodes
    if limit := cluster.time_limit(nodes):
        seconds = min(seconds, _whole_minutes(limit))
    return Script(nodes, [list(blocks)], ceil(seconds / 60), {blocks[0].key: seconds})


def pack(blocks: Sequence[Block], cluster: Cluster, timing: Timing) -> list[Script]:
    """A block is never split, as its launches are only comparable within one allocation."""
    if timing.standing_s:
        return [_standing(blocks, timing.standing_s, cluster)]
    limits = {nodes: cluster.time_limit(nodes) for nodes in {block.planned.cell.nodes for block in blocks}}
    wanted = cluster.site.max_time or _DEFAULT_JOB_SECONDS
    rooms = {nodes: _whole_minutes(min(wanted, limit or inf)) for nodes, limit in limits.items()}
    scripts: list[Script] = []
    last: dict[int, tuple[Script, float, int]] = {}
    warm_ups = len({name for block in blocks for name in block.order})
    costs: dict[tuple[str, int], tuple[float, float, int]] = {}
    for block in blocks:
        cell, runtimes = block.planned.cell, len(block.order)
        if (cell.name, runtimes) not in costs:
            # A block that gives up its turns runs again.
            tries = 2 if timing.rounds(block.planned) != 1 or block.planned.turns.is_sliced else 1
            own_steps = tries * runtimes * _launch_steps(block)
            costs[cell.name, runtimes] = timing.block(block), timing.limit(block.planned), own_steps
        (each, limit, own_steps), room, longest = (
            costs[cell.name, runtimes],
            rooms[cell.nodes],
            limits[cell.nodes],
        )
        script, used, steps = last.get(cell.nodes) or (None, 0.0, 0)
        if not script or used + each > room or steps + own_steps > cluster.policy.max_steps:
            if not script or len(script.jobs) == _MAX_ARRAY:
                scripts.append(script := Script(cell.nodes))
            script.jobs.append([])
            used, steps = _setup(runtimes, room), 1 + warm_ups * _launch_steps(block)
        script.jobs[-1].append(block)
        used += each
        last[cell.nodes] = script, used, steps + own_steps
        # Add time for one launch that hangs, where the site allows it.
        minutes = ceil(max(used, min(used + limit, room)) / 60)
        most = _whole_minutes(longest) // 60 if longest else minutes
        script.minutes = max(script.minutes, min(minutes, most))
    if timing.stage:
        _share_out(scripts, timing, timing.stage, cluster)
    return scripts


def _job_seconds(job: Sequence[Block], timing: Timing, stage: Stage, cluster: Cluster) -> float:
    """The embedded cluster's nodes share this machine's CPUs, which a guess does not know."""
    nodes, total = job[0].planned.cell.nodes, 0.0
    crowding = max(1, nodes / max(2, cluster.host_cpus)) if cluster.embedded else 1
    for block in job:
        name = block.planned.cell.name
        total += timing.block(block) * (
            1 if name in stage.block_seconds or name in timing.observed else crowding
        )
    return total


def _share_out(scripts: Sequence[Script], timing: Timing, stage: Stage, cluster: Cluster) -> None:
    """Jobs can run at the same time, so each gets a part of the budget beforehand, and keeps to it by itself."""
    fixed = stage.job_seconds + JOB_RESERVE
    jobs = [
        (script, job, _job_seconds(job, timing, stage, cluster)) for script in scripts for job in script.jobs
    ]
    weight = stage.left.weight
    for_blocks = stage.left.seconds - fixed * sum(weight(script.nodes) for script, _, _ in jobs)
    scale = for_blocks / (sum(weight(script.nodes) * seconds for script, _, seconds in jobs) or 1)
    even = stage.left.seconds / (sum(weight(script.nodes) for script, _, _ in jobs) or 1)
    for script, job, seconds in jobs:
        share = fixed + scale * seconds if scale > 0 else even
        script.allowances[job[0].key] = int(min(share, 60 * script.minutes))
    for script in scripts:
        script.minutes = max(1, ceil(max(script.allowances.values()) / 60))


def first_jobs(study: Study, runtimes: Sequence[str], cells: Cells, cluster: Cluster) -> list[Script]:
    """The jobs of a study of which nothing has run yet."""
    counts = {name: planned.first_blocks(study) for name, planned in cells.cells.items()}
    blocks = plan_blocks(cells.cells, runtimes, counts, seed=0)  # The order does not change the cost.
    stage = Stage(study.budget) if study.budget else None
    return pack(blocks, cluster, Timing(study.timeout, cluster.max_time, {}, stage=stage))


def too_long(blocks: Sequence[Block], cluster: Cluster, timing: Timing) -> str:
    """A warning if even one block of some cell may not fit in a job."""
    long = []
    for name, block in {block.planned.cell.name: block for block in blocks}.items():
        if limit := cluster.time_limit(block.planned.cell.nodes):
            room, runtimes = _whole_minutes(limit), len(block.order)
            if (needed := _setup(runtimes, room) + timing.block(block)) > room:
                long.append((needed, name, limit))
    if not long:
        return ""
    needed, name, limit = max(long)
    others = f" {len(long) - 1} more cell(s) are also too long." * (len(long) > 1)
    lift = "raise 'max_time'" if limit == cluster.site.max_time else "choose another 'partition' or 'qos'"
    return (
        f"One block of {name} may not fit in the time limit of a job: the cautious estimate is "
        f"{ceil(needed / 60):,} minutes, and the limit {_whole_minutes(limit) // 60:,}.{others} "
        f"Lower the size or the number of runtimes, or {lift}."
    )


def too_long_at_first(scripts: Sequence[Script], study: Study, cluster: Cluster) -> str:
    blocks = [block for script in scripts for job in script.jobs for block in job]
    return too_long(blocks, cluster, Timing(study.timeout, cluster.max_time, {}))
