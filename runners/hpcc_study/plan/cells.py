"""Expand a study's sweeps into the cells that will run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

from hpcc_study.config.site import Cluster
from hpcc_study.config.study import Study, Sweep
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_LAUNCHES, MAX_NODES, MAX_THREADS
from hpcc_study.model.build import BuildFacts, Program
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.launch import IN_IMAGE, Role
from hpcc_study.plan.masks import Placement, place
from hpcc_study.plan.rounds import FEWEST_BLOCKS_FOR_SLICES, Turns, plan_turns
from hpcc_study.plan.scaling import memory_share, scaled_nodes, scaled_ppn
from hpcc_study.plan.sizing import grows, in_bytes, largest_size, rounded, sound_size
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.workloads.base import Benchmark

_NOMINAL_SIZE = 1000  # for a benchmark that reads a size and does not use it
_NEARLY_FULL = 0.9


@dataclass
class PlannedCell:
    cell: Cell
    benchmark: Benchmark
    tuning: Tuning
    placement: Placement
    also: list[str] = field(default_factory=list)  # other threadings that give the same cell
    turns: Turns = Turns()  # noqa: RUF009
    sweeps_threads: bool = (
        False  # Its sweep names `threads` or `threading`, which then beat an image's count.
    )
    repetitions: int = 0  # its sweep's own

    own_gpu: bool = False

    def first_blocks(self, study: Study) -> int:
        """Count the blocks before any stage adds some. A budget's pilot must show what slices achieve."""
        return max(
            study.first_blocks, self.repetitions, FEWEST_BLOCKS_FOR_SLICES if self.turns.is_sliced else 0
        )

    def inputs(self) -> dict[str, str]:
        return self.benchmark.inputs(self.cell, self.tuning)

    def role(self, built: BuildFacts, inputs: Mapping[str, str] = {}, runtime: str = "") -> Role:
        cell, benchmark = self.cell, self.benchmark
        programs = {**built.programs, **(facts.programs if (facts := built.runtimes.get(runtime)) else {})}
        program, sha256 = programs.get(benchmark.name) or Program(benchmark.program, "")
        files = staged.hashes if (staged := built.files.get(benchmark.name)) else {}
        layout = cell.nodes, cell.ppn, cell.threads, str(self.placement)
        return Role(
            program,
            tuple(benchmark.arguments(cell)),
            *layout,
            dict(inputs),
            sha256,
            files,
            dict(benchmark.settings),
        )

    def roles(self, built: BuildFacts, inputs: Mapping[str, str], runtime: str) -> tuple[Role, ...]:
        """The program of one of several roles is among the files, or is the runtime's own."""
        whole = self.role(built, inputs, runtime)
        is_built = self.benchmark.name in built.files
        return tuple(
            replace(
                whole,
                program=p.program,
                arguments=p.arguments,
                nodes=1,
                sha256=(IN_IMAGE + p.program) * is_built,
            )
            for p in self.benchmark.parts(self.cell)
        ) or (whole,)


@dataclass
class Cells:
    cells: dict[str, PlannedCell] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by the combination's name
    cautions: dict[str, None] = field(default_factory=dict)


def plan_cells(study: LoadedStudy, cluster: Cluster) -> Cells:
    result = Cells(cautions=dict.fromkeys(cluster.notes))
    for missing in study.missing.values():
        result.left_out[missing.name] = f"{missing.program} is not on the site's PATH"
    sweeps = [
        _Sweep(study, n, cluster) for n, sweep in enumerate(study.spec.sweep) if study.benchmarks_of(sweep)
    ]
    key = "max_repetitions" if study.spec.precision else "repetitions"
    blocks = study.spec.max_repetitions if study.spec.precision else study.spec.first_blocks
    launches = len(study.runtimes) * sum(s.combinations() * (s.spec.repetitions or blocks) for s in sweeps)
    if launches > MAX_LAUNCHES:
        raise study.source.error(
            [key if key in study.spec.model_fields_set else "sweep"],
            f"the study has up to {launches:,} launches, and the limit is {MAX_LAUNCHES:,}. "
            "Lower the repetitions, or sweep fewer values.",
        )
    for sweep in sweeps:
        sweep.add_to(result)
    if not result.cells:
        what, why = next(iter(result.left_out.items()))
        problem = f"every combination is left out ({what}: {why}). Change the sweep."
        raise study.source.error(["sweep", 0], " ".join([problem, *cluster.notes]))
    plain = next((benchmark.name for benchmark in study.benchmarks.values() if not benchmark.mpi), None)
    roles = next((benchmark.name for benchmark in study.benchmarks.values() if benchmark.has_roles), None)
    for runtime in study.runtimes if plain else ():
        if runtime.spec.launcher_flags and roles:
            raise runtime.source.error(
                ["launcher_flags"], f"the roles of {roles} do not get these. Use two studies."
            )
        if runtime.spec.launcher_flags and (runtime.spec.launcher or cluster.site.launcher) != "srun":
            raise runtime.source.error(
                ["launcher_flags"],
                f"these are for mpirun, and {plain} has no MPI, so srun starts it. Use two studies.",
            )
    alone = sum(planned.cell.nodes == 1 for planned in result.cells.values())
    if alone and (linking := [r.name for r in study.runtimes if r.spec.network or r.spec.between_nodes]):
        caution = (
            f"{alone} of {len(result.cells)} cell(s) are on one node, where no message passes through what "
            f"{', '.join(linking)} put(s) between nodes. Such cells do not show that cost, and they dilute the "
            "pooled one. Give 'nodes' of 2 or more."
        )
        result.cautions = {caution: None} | result.cautions  # The report's first screen shows only the first.
    if study.uses_gpu and not cluster.site.gpus:
        caution = (
            "The jobs have no GPU, so no value here is a GPU's: the suite's kernels run on the CPU, through PoCL. "
            "Give 'gres' or 'gpus_per_node' in the site file."
        )
        result.cautions = {caution: None} | result.cautions
    if not cluster.memory:
        result.cautions[
            "A node's memory is not known, so no size was checked. Set 'memory' in the site file."
        ] = None
    return result


def _doubling(first: int, last: int) -> list[int]:
    return [first << power for power in range((last // first).bit_length())]


class _Sweep:
    def __init__(self, study: LoadedStudy, index: int, cluster: Cluster) -> None:
        self.study, self.index, self.cluster = study, index, cluster
        self.spec: Sweep = study.spec.sweep[index]
        self.benchmarks = study.benchmarks_of(self.spec)
        deck = study.decks.get(self.spec.deck or "")
        self.tuning = Tuning(
            self.spec.nb or (deck.block_sizes[0] if deck else None), deck.text if deck else None
        )
        self.sizes = self.spec.size or (deck.sizes if deck and not self.spec.memory else [])
        self.threadings: list[str | int] = [*(self.spec.threads or self.spec.threading or ["divided"])]
        self.names_threads = bool(self.spec.threads or self.spec.threading)
        self.origin = study.spec.scale_from
        self.written_nodes = (  # by the count that stands for each
            scaled_nodes(self.spec.nodes, cluster) if self.origin and self.spec.nodes != "auto" else {}
        )
        self.written_ppn = [item for item in self.spec.ppn if isinstance(item, int)]
        self.nodes, self.ppn = [*self.written_nodes] or self._nodes(), self._ppn()
        if max(self.spec.threads or [1]) > MAX_THREADS:
            raise self._error("threads", f"the limit is {MAX_THREADS} threads a rank. Give fewer.")
        if self.spec.repetitions and study.spec.precision:
            raise self._error("repetitions", "'precision' chooses each cell's blocks. Remove one of the two.")
        if 0 < (self.spec.repetitions or 0) < (fewest := study.spec.first_blocks):
            raise self._error(
                "repetitions", f"the study gives every cell {fewest} blocks. Give at least that."
            )
        for key in ("size", "memory", "deck", "nb"):
            if getattr(self.spec, key) and not any(benchmark.size_unit for benchmark in self.benchmarks):
                raise self._error(key, "this would be ignored, as no benchmark here has a size. Remove it.")
        for benchmark in self.benchmarks:
            if benchmark.size_unit and not self.sizes and not self.spec.memory:
                keys = "'size', 'memory' or 'deck'" if benchmark.size_unit == "N" else "'size'"
                raise self._error("size", f"{benchmark.name} needs a size. Add {keys}.")

    def _error(self, key: str, message: str) -> InputError:
        return self.study.source.error(["sweep", self.index, key], message)

    def _nodes(self) -> list[int]:
        most, policy = self.cluster.max_nodes, self.cluster.policy
        if self.spec.nodes == "auto":
            return _doubling(policy.min_nodes, max(policy.min_nodes, min(most or 1, 8)))
        if self.cluster.local:  # `add_to` leaves the cells of several nodes out.
            return self.spec.nodes
        if max(self.spec.nodes) > (most := most or MAX_NODES):
            cause = f"{policy.node_limit_source} allows" if policy.node_limit_source else "the site offers"
            raise self._error(
                "nodes",
                f"{max(self.spec.nodes)} is more than {cause}: only {most} node(s) can be used. "
                f"The nearest valid value is {most}.",
            )
        if min(self.spec.nodes) < policy.min_nodes:
            raise self._error(
                "nodes",
                f"a job must have at least {policy.min_nodes} nodes here. Raise it, or choose another 'partition' "
                "or 'qos' in the site file.",
            )
        return self.spec.nodes

    def _ppn(self) -> list[int]:
        cluster = self.cluster
        places: dict[int | str, int] = {
            "socket": cluster.sockets,
            "numa": cluster.numa_domains or cluster.sockets,
            "core": cluster.sockets * cluster.cores_per_socket,
            "gpu": cluster.site.gpu_count or 1,
        }
        given = ["socket", "core"] if self.spec.ppn == "auto" else self.spec.ppn
        if self.origin:
            divides = "divided" in self.threadings
            places |= {n: scaled_ppn(n, self.origin, cluster, must_divide=divides) for n in self.written_ppn}
        counts = list(dict.fromkeys(places.get(item) or int(item) for item in given))
        if max(counts) > cluster.threads + cluster.reserved_threads:
            raise self._error(
                "ppn",
                f"{max(counts)} is more than a node's {cluster.threads} hardware threads. "
                f"The nearest valid value is {cluster.threads}.",
            )
        return counts

    def combinations(self) -> int:
        shapes = len(self.nodes) * len(self.ppn) * len(self.threadings)
        return len(self.benchmarks) * shapes * (len(self.sizes) or 1)

    def add_to(self, result: Cells) -> None:
        if "numa" in self.spec.ppn and not self.cluster.numa_domains and not self.cluster.on_this_machine:
            caution = "No job has looked at the nodes' NUMA domains yet, so each socket counts as one."
            result.cautions[f"{caution} 'doctor --probe' and 'sweep' find them."] = None
        if self.origin and any(map(self._is_scaled, self.nodes)):
            caution = "The cells were scaled to this site, so they are not those that the study's file gives."
            result.cautions[f"{caution} Remove 'scale_from' to run those."] = None
        for benchmark, nodes in product(self.benchmarks, self.nodes):
            if self.cluster.local and nodes > 1:
                result.left_out[f"{benchmark.name}-n{nodes}"] = "the site 'local' is one node"
                continue
            unsized = list(self._shapes(benchmark, nodes, result))
            for shape, size in product(unsized, self._sizes(benchmark, unsized, result) if unsized else []):
                cell = shape._replace(size=size)
                if reason := benchmark.unsupported(cell) or self._unshared(benchmark, nodes):
                    result.left_out[cell.name] = reason
                else:
                    self._add(benchmark, cell, result)

    def _is_scaled(self, nodes: int) -> bool:
        if not (origin := self.origin):
            return False
        here = self.cluster.sockets, self.cluster.cores_per_socket, self.cluster.memory or origin.memory
        there = origin.sockets, origin.cores_per_socket, origin.memory
        return here != there or nodes != self.written_nodes.get(nodes, nodes)

    def _unshared(self, benchmark: Benchmark, nodes: int) -> str:
        """A block has every runtime, so one that cannot take a cell rules it out."""
        for runtime in self.study.runtimes if benchmark.shares_a_file and nodes > 1 else ():
            for reason in filter(None, (fixture.says("Shared files") for fixture in runtime.fixtures)):
                return f"its ranks write to one file, and under {runtime.name} {reason}"
        return ""

    def _shapes(self, benchmark: Benchmark, nodes: int, result: Cells) -> Iterator[Cell]:
        total, sockets = self.cluster.threads, self.cluster.sockets
        for ppn, threading in product(self.ppn, self.threadings):
            what = f"{benchmark.name}-n{nodes}-p{ppn}-{threading}"
            if benchmark.has_roles:  # Each role is one process, and those of a node share its CPUs.
                yield Cell(
                    benchmark.name,
                    nodes,
                    1,
                    threading if isinstance(threading, int) else total,
                    "explicit",
                    0,
                )
            elif ppn > total:
                result.left_out[what] = (
                    f"Slurm reserves cores for the system, so a job has only {total} hardware threads"
                )
            elif ppn > self.cluster.cpus:
                result.left_out[what] = f"Slurm starts at most {self.cluster.cpus} ranks on a node"
            elif isinstance(threading, int):
                yield Cell(benchmark.name, nodes, ppn, threading, "explicit", 0)
            elif ppn < sockets:
                result.left_out[what] = f"it needs at least one rank for each of the {sockets} sockets"
            elif threading == "divided" and total % ppn:
                result.left_out[what] = f"{ppn} ranks do not divide a node's {total} hardware threads"
            else:
                threads = total // (ppn if threading == "divided" else sockets)
                yield Cell(benchmark.name, nodes, ppn, threads, threading, 0)

    def _sizes(self, benchmark: Benchmark, cells: list[Cell], result: Cells) -> list[int]:
        """One size for all of a node count's cells, so that they can be compared across ppn."""
        if not benchmark.size_unit:
            return [0]
        nominal = cells[0]._replace(size=_NOMINAL_SIZE)
        by_memory = benchmark.size_unit == "N" and benchmark.memory_per_node(nominal, self.tuning)
        if self.spec.memory:
            if not by_memory:
                raise self._error("memory", f"{benchmark.name} is not sized by memory. Give it a 'size'.")
            return [self._filling(benchmark, cells, self.spec.memory, result)]
        if not (self.origin and by_memory and self._is_scaled(nominal.nodes)):
            return self.sizes
        if not grows(benchmark, nominal, self.tuning):
            return self.sizes
        return list(dict.fromkeys(self._scaled(benchmark, nominal, size, result) for size in self.sizes))

    def _scaled(self, benchmark: Benchmark, like: Cell, size: int, result: Cells) -> int:
        """Return what stands for `size` here. Sweeps that were written with one size keep sharing one."""
        assert self.origin
        nodes = self.written_nodes.get(like.nodes, like.nodes)
        sweeps = [
            sweep
            for sweep in (_Sweep(self.study, n, self.cluster) for n in range(len(self.study.spec.sweep)))
            if benchmark in sweep.benchmarks and size in sweep.sizes and like.nodes in sweep.nodes
        ]
        counts = {ppn for sweep in sweeps for ppn in sweep.written_ppn or sweep.ppn}
        written = [like._replace(nodes=nodes, ppn=ppn, size=size) for ppn in counts]
        share = min(memory_share(benchmark, written, self.tuning, self.origin), _NEARLY_FULL)
        cells = [cell for sweep in sweeps for cell in sweep._shapes(benchmark, like.nodes, Cells())]
        return self._filling(benchmark, cells, share, result)

    def _filling(self, benchmark: Benchmark, cells: list[Cell], share: float, result: Cells) -> int:
        """Return the largest size with which no cell fills more than this share of a node's memory."""
        key = "memory" if self.spec.memory else "size"
        if not self.cluster.memory:
            raise self._error(key, "a node's memory is not known. Set 'memory' in the site file.")
        budget = int(self.cluster.memory * share)
        size = largest_size(benchmark, cells, self.tuning, budget)
        if not size:
            raise self._error(key, f"{benchmark.name} cannot run in {in_bytes(budget)} a node. Allow more.")
        if not grows(benchmark, cells[0], self.tuning):
            return _NOMINAL_SIZE
        if (sound := sound_size(benchmark, cells, size)) < size:
            caution = f"{benchmark.name} fills less than '{key}' asks for, as a rank would pass the program's limits."
            result.cautions[f"{caution} All values of 'ppn' share one N: drop the lowest to fill it."] = None
        return rounded(sound)

    def _too_large(self, benchmark: Benchmark, cell: Cell, needed: int, memory: int) -> InputError:
        shapes = [shape for nodes in self.nodes for shape in self._shapes(benchmark, nodes, Cells())]
        fix = "No size fits: use fewer ranks a node, or a smaller 'nb'."
        if size := largest_size(benchmark, shapes, self.tuning, memory):
            fix = f"The largest size that fits is {size}."
        return self._error(
            "size" if self.spec.size else "deck",
            f"{benchmark.name} at size {cell.size} on {cell.nodes} node(s) with ppn {cell.ppn} needs "
            f"{in_bytes(needed)} of memory a node, and a node has {in_bytes(memory)}. {fix}",
        )

    def _cautions(self, benchmark: Benchmark, cell: Cell, needed: int) -> Iterator[str]:
        cluster = self.cluster
        yield from benchmark.cautions(cell, cluster.last_level_cache)
        if cluster.memory and needed > _NEARLY_FULL * cluster.memory:
            amount = "'memory'" if self.spec.memory else "the size"
            yield (
                f"{benchmark.name} at size {cell.size} fills over {_NEARLY_FULL:.0%} of a node's memory, "
                f"and may be killed for it. Lower {amount}."
            )
        if cell.ppn > cluster.sockets and cell.ppn % cluster.sockets:
            yield f"{cell.ppn} ranks a node cannot be spread evenly over {cluster.sockets} sockets."

    def _add(self, benchmark: Benchmark, cell: Cell, result: Cells) -> None:
        memory, needed = self.cluster.memory, benchmark.memory_per_node(cell, self.tuning)
        together = needed * len(self.study.runtimes)
        apart = next((runtime.name for runtime in self.study.runtimes if runtime.spec.own_kernel), "")
        turns = plan_turns(
            self.study.spec, self.spec, benchmark, together=together, memory=memory, apart=apart
        )
        if twin := result.cells.get(cell.name):
            if twin.turns.asked != turns.asked:
                raise self._error(
                    "rounds", f"another sweep gives {cell.name} other rounds. Give both the same."
                )
            if twin.turns.asks_for_slices != turns.asks_for_slices:
                raise self._error(
                    "slices", f"only one of the sweeps with {cell.name} slices it. Give both the same."
                )
            if twin.own_gpu != self.spec.own_gpu:
                raise self._error(
                    "own_gpu", f"only one of the sweeps with {cell.name} has this. Use two studies."
                )
            if benchmark.inputs(cell, twin.tuning) != benchmark.inputs(cell, self.tuning):
                raise self._error(
                    "nb" if self.spec.nb else "deck",
                    f"another sweep gives {cell.name} another deck or 'nb'. Use two studies.",
                )
            if cell.threading not in (twin.cell.threading, *twin.also):
                twin.also.append(cell.threading)
            twin.sweeps_threads |= self.names_threads
            twin.repetitions = max(twin.repetitions, self.spec.repetitions or 0)
            return
        if memory and needed > memory:
            raise self._too_large(benchmark, cell, needed, memory)
        for caution in filter(None, (*self._cautions(benchmark, cell, needed), turns.why_whole)):
            result.cautions[caution] = None
        result.cells[cell.name] = PlannedCell(
            cell,
            benchmark,
            self.tuning,
            place(cell, self.cluster),
            turns=turns,
            sweeps_threads=self.names_threads,
            own_gpu=self.spec.own_gpu,
            repetitions=self.spec.repetitions or 0,
        )
