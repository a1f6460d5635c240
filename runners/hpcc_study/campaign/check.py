"""Launch the probe under each runtime, in one short job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.launches import build_runtimes
from hpcc_study.campaign.trial import try_benchmarks
from hpcc_study.collect.diagnosis import (
    PROGRAM,
    THREADS,
    Diagnosis,
    diagnose,
    note_programs,
    note_users_image,
)
from hpcc_study.collect.jobs import program_findings, topologies
from hpcc_study.collect.messages import last_words
from hpcc_study.config.runtime import Runtime, load_runtime
from hpcc_study.config.site import Cluster
from hpcc_study.console import warn
from hpcc_study.errors import InputError, StudyError
from hpcc_study.executors.base import Executor, Software
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.launch import LaunchSpec, fingerprint
from hpcc_study.model.manifest import CheckRecord, Topology
from hpcc_study.model.names import run_id
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import Timing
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
from hpcc_study.study.site import keep_probe, may_choose_launcher
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.catalog import definition_of
from hpcc_study.workloads.probe import HAS_PROGRAMS, PROBE, PROBE_WITHOUT_MPI, SHELL_PROBE

_TIME_LIMIT, _LONGEST = 60, 300  # seconds for a launch: by default, and under a longer timeout of the study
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
    topology: Topology | None = None  # what the last job found

    def check(
        self, runtimes: Sequence[Runtime], probed: Sequence[str]
    ) -> tuple[dict[str, Diagnosis], list[str]]:
        """Each runtime's diagnosis, and the libraries that compute nodes load beyond those found from here."""
        plain = load_runtime(str(DEFINITIONS / "runtimes" / "native.toml"))
        everything = [Runtime(BARE, plain.source, plain.spec), *runtimes]
        built = self.builder.build(everything, probed=probed)
        found = self._launch(built)
        bare, host = (
            found[BARE].record,
            next(filter(None, (r.host_mpi for r in built.runtimes.values())), None),
        )
        if bare and host:
            loaded = {path for path in bare.process.libraries if not is_glibc(path)}
            if unseen := loaded - {*host.libraries, *probed}:
                probed = sorted({*probed, *unseen})
                found = self._launch(self.builder.build(everything, probed=probed))
        if failures := found.pop(BARE).failures:
            listed = "\n".join(
                str(each if each.item == "one world" else each._replace(fix="")) for each in failures
            )
            raise BareMetalError(
                f"{'MPI' if built.toolchain.mpi else 'A launch'} does not work here even on bare metal:\n{listed}\n"
                "Check 'launcher', 'modules' and 'mpi_options' in the site file, and that the nodes see 'cache_dir'."
            )
        return found, list(probed)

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
        blocks = [self._block(probe, list(built.runtimes))]
        doubtful = [name for name, each in built.runtimes.items() if may_lack_programs(each.runtime)]
        blocks += [self._block(SHELL_PROBE, doubtful)] if doubtful and probe.mpi else []
        runtimes, mpi = (
            [each.runtime for each in built.runtimes.values()],
            mpi_spec(software.mpi, cluster.site.launcher),
        )
        specs = {
            run_id(block.key, spec.runtime.name): spec
            for block in blocks
            for spec in launch_specs([block.planned], runtimes, mpi, {}, built.facts)
            if spec.runtime.name in block.order
        }
        folders.clear()
        for block in blocks:
            files.write_inputs(block.planned.cell.name, block.planned.inputs())
        files.write_specs(specs.values())
        self.executor.write_runtimes(built, dict.fromkeys(built.runtimes, False))

        seconds = {block.planned.cell.name: min(self.limit, _TIME_LIMIT) / 2 for block in blocks}
        timing = Timing(self.limit, cluster.max_time, seconds)
        self.executor.submit(self.executor.write_jobs(blocks, timing, software, checks=True))
        with progress("Checking the runtimes", len(specs)) as update:
            jobs = self.executor.wait(lambda queue: update(len(folders.names()), queue))
        await_output(
            self.results, lambda: sum("exit" in folders[n].notes() for n in folders.names()) == len(specs)
        )
        self._note_topology(topologies(files, jobs))
        if len(folders.names()) < len(specs):
            said = last_words("".join(map(files.log, sorted(jobs))))
            raise StudyError(
                f"The checking job ended early: {said or 'it wrote no log; do the nodes see this folder?'}"
            )

        found = self._diagnoses(built, blocks, specs)
        note_programs(found, *(program_findings(files, jobs, kind) for kind in ("missing", "hosts")))
        return found

    def _block(self, probe: Benchmark, runtimes: Sequence[str]) -> Block:
        cluster = self.cluster
        cell = Cell(probe.name, self.nodes, min(2, cluster.threads, cluster.cpus), _THREADS, "explicit", 0)
        return Block(PlannedCell(cell, probe, Tuning(), place(cell, cluster)), 1, tuple(runtimes))

    def _diagnoses(
        self, built: Built, blocks: Sequence[Block], specs: Mapping[str, LaunchSpec]
    ) -> dict[str, Diagnosis]:
        folders, found = LaunchFolders(self.results, checks=True), dict[str, Diagnosis]()
        for name, runtime in built.runtimes.items():
            first, *by_shell = (run_id(block.key, name) for block in blocks if name in block.order)
            bare = found[BARE].record if found else None
            found[name] = diagnose(
                folders[first], specs[first], bare, runtime.host_mpi.glibc if runtime.host_mpi else ""
            )
            for launch in by_shell:
                if "probe: " in (log := folders[launch].raw("").log) and HAS_PROGRAMS not in log:
                    found[name] = diagnose(folders[launch], specs[launch], None)
                    note_users_image(found[name], list(self.builder.own))
            if _tests_threads(runtime.runtime):
                found[name].findings = [each for each in found[name].findings if each.item != THREADS]
        return found


def _tests_threads(runtime: Runtime) -> bool:
    """Whether it has another thread count on purpose, to test that as the cause of a slowdown."""
    return bool(runtime.spec.explains) and any(name.endswith("_NUM_THREADS") for name in runtime.spec.env)


def _adopt(campaign: Campaign, **findings: object) -> bool:
    """Plan for what the job has found. Returns whether that changes how ranks are placed or started."""
    before, probe = campaign.cluster, campaign.probe.model_copy(update=findings)
    if before.kind != "slurm" or campaign.locked.blocks or probe == campaign.probe:
        return False
    campaign.adopt(probe)
    after = campaign.cluster
    if after.shape_note and after.shape_note != before.shape_note:
        warn(after.shape_note)
    return (before.site.launcher, before.sockets, before.threads) != (
        after.site.launcher,
        after.sockets,
        after.threads,
    )


def probe_site(campaign: Campaign) -> tuple[dict[str, Diagnosis], list[str]]:
    """Check the runtimes, and try again where the failure may come from a wrong shape or launcher."""
    nodes = campaign.cluster.few_nodes(min(2, max(p.cell.nodes for p in campaign.cells.cells.values())))
    limit = max(10, min(_LONGEST, campaign.study.spec.timeout or _TIME_LIMIT))
    given, failure = campaign.probe, None
    for last in (False, False, True):
        checker = Checker(
            campaign.executor, campaign.results, campaign.cluster, campaign.builder, nodes, limit
        )
        try:
            found = checker.check(campaign.active_runtimes, campaign.results.manifest().probed_libraries)
            break
        except BareMetalError as error:
            failure = f"{failure}\nWith srun it fails too: {error}" if failure else str(error)
            if not last and _adopt(campaign, topology=checker.topology):
                failure = None
                continue
            may_switch = campaign.study.uses_mpi and may_choose_launcher(campaign.site_file)
            if last or not may_switch or not _adopt(campaign, launcher="srun"):
                _adopt(campaign, launcher=given.launcher)
                raise StudyError(failure) from None
            warn("mpirun cannot start the ranks here, so srun is tried.")
    _adopt(campaign, topology=checker.topology)
    if campaign.cluster.kind == "slurm":
        keep_probe(campaign.cluster, campaign.probe.model_copy(update={"topology": checker.topology}))
    return found


def check_campaign(campaign: Campaign) -> None:
    """Check the study's runtimes, unless the same set-up has passed before."""
    results, spec = campaign.results, campaign.study.spec

    def setup() -> str:
        built, site = build_runtimes(campaign), campaign.cluster.site
        runtimes = [
            (r.runtime.spec, r.tool, r.version, r.image, r.mounts, r.preload) for r in built.runtimes.values()
        ]
        keys = site.model_dump(include={"modules", "env", "launcher", "mpi_options", "partition", "gres"})
        users = [definition_of(benchmark) for benchmark in campaign.builder.users]
        return fingerprint([runtimes, built.facts.runtimes, keys, campaign.software.mpi.spec, users])

    manifest = results.manifest()
    if manifest.check.fingerprint and manifest.check.fingerprint == setup():
        return
    found, probed = probe_site(campaign)

    broken = {name: diagnosis.failures for name, diagnosis in found.items() if diagnosis.failures}
    optional = spec.skip_unavailable and not campaign.locked.blocks
    if broken and (not optional or campaign.runtimes[0].name in broken):
        listed = "\n".join("\n".join([f"{name}:", *map(str, failures)]) for name, failures in broken.items())
        is_input = all(failure.item == PROGRAM for failures in broken.values() for failure in failures)
        raise (InputError if is_input else StudyError)(f"{listed}\nNothing was measured. Fix that first.")
    if broken:
        campaign.change_plan(unavailable={name: failures[0].detail for name, failures in broken.items()})
    for name, diagnosis in found.items():
        for finding in (finding for finding in diagnosis.findings if finding.level == "warning"):
            warn(f"{name}: {finding.item}: {finding.detail}.")
    results.update_manifest(probed_libraries=probed)
    build_runtimes(campaign)
    try_benchmarks(campaign)
    able = manifest.check.single_copy if manifest.added else {}
    able = able | {name: diagnosis.single_copy for name, diagnosis in found.items()}
    results.update_manifest(check=CheckRecord(fingerprint=setup(), single_copy=able))
