"""Launch the probe under each runtime, in one short job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hpcc_study.collect.blas_check import blas_blocks, note_blas
from hpcc_study.collect.diagnosis import (
    IN_IMAGE,
    ONE_WORLD,
    THREADS,
    Diagnosis,
    diagnose,
    note_programs,
    note_users_image,
)
from hpcc_study.collect.gpu_check import KERNEL, gpu_blocks, note_gpu
from hpcc_study.collect.jobs import program_findings, topologies
from hpcc_study.collect.messages import last_words
from hpcc_study.config.runtime import Runtime, load_runtime
from hpcc_study.config.site import Cluster
from hpcc_study.errors import StudyError
from hpcc_study.executors.base import Executor, Software
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.manifest import Topology
from hpcc_study.model.names import run_id
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import Timing, start_seconds
from hpcc_study.plan.masks import place
from hpcc_study.plan.specs import launch_specs, mpi_spec
from hpcc_study.progress import progress
from hpcc_study.provision.host_mpi import is_glibc
from hpcc_study.provision.runtimes import BARE, Builder, Built, may_lack_programs
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store.folder import Results
from hpcc_study.store.freshness import await_output
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.probe import HAS_PROGRAMS, PROBE, PROBE_WITHOUT_MPI, SHELL_PROBE

TIME_LIMIT = 60  # seconds for a launch, unless the study has a timeout
_THREADS = 3  # No default arrives at this number by chance.


class BareMetalError(StudyError):
    """The probe fails even with no runtime."""


@dataclass
class Checker:
    executor: Executor
    results: Results
    cluster: Cluster
    builder: Builder
    nodes: int
    limit: int
    # Its launches are all bare metal, so no runtime can be why one does not start.
    in_turns: Block | None = None
    ppn: int = 2  # Two show what ranks must share, unless the study never puts two on a node.

    # What the last job found.
    topology: Topology | None = None
    together: int = 0  # the most launches that can be alive at once; 0 if the job met no limit
    blas_libraries: tuple[str, ...] = ()  # those that bare metal loaded when it called the BLAS

    def check(
        self, runtimes: Sequence[Runtime], probed: Sequence[str]
    ) -> tuple[dict[str, Diagnosis], list[str]]:
        """Each runtime's diagnosis, and the libraries that compute nodes load beyond those found from here."""
        plain = load_runtime(str(DEFINITIONS / "runtimes" / "native.toml"))
        bare_metal = [Runtime(name, plain.source, plain.spec) for name in (BARE, *self._copies)]
        everything = [*bare_metal, *runtimes]
        built = self.builder.build(everything, probed=probed)
        found = self._launch(built)
        bare, host = (
            found[BARE].record,
            next(filter(None, (r.host_mpi for r in built.runtimes.values())), None),
        )
        if bare and host:
            loaded = {path for path in (*bare.process.libraries, *self.blas_libraries) if not is_glibc(path)}
            if unseen := loaded - {*host.libraries, *probed}:
                probed = sorted({*probed, *unseen})
                found = self._launch(self.builder.build(everything, probed=probed))
        if failures := found.pop(BARE).failures:
            if failures[0].item == KERNEL:
                raise StudyError(f"The GPU cannot be used here even on bare metal:\n{failures[0]}")
            listed = "\n".join(
                str(each if each.item == ONE_WORLD else each._replace(fix="")) for each in failures
            )
            raise BareMetalError(
                f"{'MPI' if built.toolchain.mpi else 'A launch'} does not work here even on bare metal:\n{listed}\n"
                "Check 'launcher', 'modules' and 'mpi_options' in the site file, and that the nodes see 'cache_dir'."
            )
        return found, list(probed)

    @property
    def _copies(self) -> tuple[str, ...]:
        """The further names under which bare metal runs."""
        return self.in_turns.order if self.in_turns else ()

    @property
    def _has_plain_programs(self) -> bool:
        """Whether some benchmark has no MPI, and so starts in another way than the MPI probe."""
        return any(not benchmark.mpi for benchmark in self.builder.users)

    def _note_topology(self, found: dict[str, Topology]) -> None:
        self.topology = first = next(iter(found.values()), None)
        if self.cluster.kind == "slurm" and any(topology != first for topology in found.values()):
            listed = "; ".join(f"{node}: {topology}" for node, topology in found.items())
            raise StudyError(
                f"The nodes differ, although Slurm describes them alike ({listed}). Choose like ones with "
                "'constraint', or with --exclude under 'sbatch', in the site file."
            )

    def _launch(self, built: Built) -> dict[str, Diagnosis]:
        cluster, files, folders = (
            self.cluster,
            JobFiles(self.results),
            LaunchFolders(self.results, checks=True),
        )
        probe, software = (
            PROBE if built.toolchain.mpi else PROBE_WITHOUT_MPI,
            Software.of(built.toolchain, built.facts),
        )
        probes = [self._block(probe, [name for name in built.runtimes if name not in self._copies])]
        doubtful = [
            name
            for name, each in built.runtimes.items()
            if may_lack_programs(each.runtime) or each.runtime.spec.is_plug_in
        ]
        if self._has_plain_programs:
            doubtful = [name for name in probes[0].order if name != BARE]
        probes += [self._block(SHELL_PROBE, doubtful)] if doubtful and probe.mpi else []
        with_blas = blas_blocks(self.builder.own, built, cluster, self.nodes)
        with_gpu = gpu_blocks(self.builder, probes[0].order, cluster, self.nodes)
        blocks = probes + with_blas + with_gpu
        in_turns = [self.in_turns] if self.in_turns else []
        runtimes, mpi = (
            [each.runtime for each in built.runtimes.values()],
            mpi_spec(software.mpi, cluster.site.launcher),
        )
        specs = {
            run_id(block.key, spec.runtime.name): spec
            for block in blocks + in_turns
            for spec in launch_specs(
                [block.planned], runtimes, mpi, {}, built.facts, runs_on=(cluster, software.mpi)
            )
            if spec.runtime.name in block.order
        }
        folders.clear()
        for block in blocks + in_turns:
            files.write_inputs(block.planned.cell.name, block.planned.inputs())
        files.write_specs(specs.values())
        self.executor.write_runtimes(built, dict.fromkeys(built.runtimes, False))

        seconds = {block.planned.cell.name: min(self.limit, TIME_LIMIT) / 2 for block in blocks}
        seconds |= {block.planned.cell.name: start_seconds(block.planned.cell) for block in in_turns}
        # Only a launch that does not start may end the turns, and not one that is busy while it waits.
        timing = Timing(self.limit, cluster.max_time, seconds, idle_share=cluster.threads)
        self.executor.submit(self.executor.write_jobs(blocks + in_turns, timing, software, checks=True))
        with progress("Checking the runtimes", len(specs)) as update:
            jobs = self.executor.wait(lambda queue: update(len(folders.names()), queue))
        await_output(
            self.results, lambda: sum("exit" in folders[n].notes() for n in folders.names()) >= len(specs)
        )
        self._note_topology(topologies(files, jobs))
        if len(folders.names()) < len(specs):
            said = last_words("".join(map(files.log, sorted(jobs))))
            raise StudyError(
                f"The checking job ended early: {said or 'it wrote no log; do the nodes see this folder?'}"
            )

        self.together = _most_together(self.in_turns, folders) if self.in_turns else 0
        found = self._diagnoses(built, probes, specs)
        for block in with_blas:
            self.blas_libraries = note_blas(found, block, specs, folders, built)
        for block in with_gpu:
            note_gpu(found, block, folders, is_timed=self.builder.times_kernels)
        missing, hosts = (program_findings(files, jobs, kind) for kind in ("missing", "hosts"))
        note_programs(found, (row for row in missing if row[0] in found), hosts)
        return found

    def _block(self, probe: Benchmark, runtimes: Sequence[str]) -> Block:
        cluster = self.cluster
        cell = Cell(
            probe.name, self.nodes, min(self.ppn, cluster.threads, cluster.cpus), _THREADS, "explicit", 0
        )
        return Block(PlannedCell(cell, probe, Tuning(), place(cell, cluster)), 1, tuple(runtimes))

    def _diagnoses(
        self, built: Built, blocks: Sequence[Block], specs: Mapping[str, LaunchSpec]
    ) -> dict[str, Diagnosis]:
        folders, found = LaunchFolders(self.results, checks=True), dict[str, Diagnosis]()
        for name in blocks[0].order:
            runtime = built.runtimes[name]
            first, *by_shell = (run_id(block.key, name) for block in blocks if name in block.order)
            bare = found[BARE].record if found else None
            found[name] = diagnose(
                folders[first], specs[first], bare, runtime.host_mpi.glibc if runtime.host_mpi else ""
            )
            for launch in by_shell:
                log, plain = folders[launch].raw("").log, diagnose(folders[launch], specs[launch], None)
                if any(failure.item == IN_IMAGE for failure in plain.failures):
                    # Where a launcher ignores its plug-in's flags, MPI may fail with no reason given.
                    found[name] = plain
                elif may_lack_programs(runtime.runtime) and "probe: " in log and HAS_PROGRAMS not in log:
                    found[name] = plain
                    note_users_image(plain, list(self.builder.own))
                elif self._has_plain_programs and not found[name].failures:
                    found[name].findings += [
                        each._replace(detail=f"without MPI, {each.detail}") for each in plain.failures
                    ]
            if _tests_threads(runtime.runtime):
                found[name].findings = [each for each in found[name].findings if each.item != THREADS]
        return found


def _most_together(block: Block, folders: LaunchFolders) -> int:
    """Return how many of the block's launches were alive together, or 0 if all were.

    The job starts them one by one, and gives the turns up at the first that does not start.
    """
    notes = [folders[run_id(block.key, name)].notes() for name in block.order]
    if not any("gave_up_turns" in each for each in notes):
        return 0
    return max(0, sum("started_us" in each for each in notes) - 1)


def _tests_threads(runtime: Runtime) -> bool:
    """Whether it has another thread count on purpose, to test that as the cause of a slowdown."""
    return bool(runtime.spec.explains) and any(name.endswith("_NUM_THREADS") for name in runtime.spec.env)
