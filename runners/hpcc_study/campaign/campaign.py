"""A study on one cluster with one results folder: its plan, and how far that has got."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from hpcc_study.campaign import actions
from hpcc_study.campaign.ledger import Ledger, folders_budget
from hpcc_study.campaign.sustained import sustained_in_every_block, sustained_within_budget
from hpcc_study.campaign.too_small import enough_budget
from hpcc_study.collect.survey import Survey, survey
from hpcc_study.config.mpi import default_mpi, load_mpi, shipped_mpis
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.study import PILOT_BLOCKS
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.executors.base import Executor, Software
from hpcc_study.executors.choose import cluster_for, executor_for
from hpcc_study.model.additions import Additions, count_key
from hpcc_study.model.budget import Budget
from hpcc_study.model.job import Job, JobTime
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.manifest import FORMAT_VERSION, Probe, Unavailable
from hpcc_study.names import check_mountable
from hpcc_study.plan.blocks import Block, pilot_first, plan_blocks, plan_rows
from hpcc_study.plan.cells import PlannedCell, plan_cells
from hpcc_study.plan.ignored import ignored_keys, ignored_under
from hpcc_study.plan.jobs import Script, Timing, pack
from hpcc_study.plan.specs import launch_specs, mpi_spec, shared_settings
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.provision.runtimes import Builder
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.store.definitions import store_study
from hpcc_study.store.folder import Results
from hpcc_study.store.job_times import job_times, left_out_by
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.plan_tables import write_labels, write_plan
from hpcc_study.study import provenance
from hpcc_study.study.blas import serial_blas
from hpcc_study.study.definitions import definitions_of
from hpcc_study.study.loading import study_at_site, with_budget
from hpcc_study.study.locked import LockedSettings
from hpcc_study.study.seed import choose_seed
from hpcc_study.study.single_copy import choose_single_copy
from hpcc_study.study.site import builder_for, kept_probe, with_probe
from hpcc_study.workloads.tables import shipped_metrics


def results_of(study: LoadedStudy, out: Path | None) -> Results:
    return Results(out or Path("results") / study.name)


class Campaign:
    def __init__(
        self,
        study_name: str,
        site_name: str | None,
        out: Path | None,
        *,
        planning_only: bool,
        budget: Budget | None = None,
    ) -> None:
        """Read and check all input. This writes nothing."""
        study, site = study_at_site(study_name, site_name)
        self.results = results = results_of(study, out)
        self.file_budget, self._planning_only = study.spec.budget, planning_only
        budget = budget or folders_budget(results.manifest().spending, study.spec.budget)
        study = with_budget(study, budget) if budget else study
        self.seed = choose_seed(study.spec.seed, results)
        kept = {"seed": self.seed, "single_copy": choose_single_copy(study.spec, results)}
        self.study = study = replace(study, spec=study.spec.model_copy(update=kept))
        self.site_file = site
        cluster = cluster_for(site, study.runtimes, planning_only=planning_only)
        rate = (cluster.site.link_rate or study.spec.link_rate) if cluster.embedded else None
        self._configured = replace(cluster, site=cluster.site.model_copy(update={"link_rate": rate}))
        check_mountable(os.path.abspath(results.path))  # noqa: PTH100
        check_mountable(str(site.spec.cache))
        if taken := results.foreign_file():
            raise InputError(
                f"{results.path} already holds {taken}, which no sweep wrote. Choose another --out."
            )
        self.plan_for(kept_probe(cluster) or results.manifest().probe)
        self.software = Software(load_mpi(site.spec.mpi) if site.spec.mpi else default_mpi())

        self.unavailable: dict[str, str] = {}  # the reason, by runtime
        self.extra_blocks: dict[str, int] = {}  # the totals that `precision` or `budget` asked for, by cell
        self.ledger: Ledger | None = None
        self.job_times: list[JobTime] = []
        self.blocks: list[Block] = []
        self.state, self.locked = Survey(), LockedSettings(results.path)
        self.queue: Sequence[Job] = []
        self.is_older_format = False
        self.active_offsets = [0]  # of the additions that this sweep may run blocks of

    def plan_for(self, probe: Probe) -> None:
        self.probe = probe
        self.site, self.cluster = with_probe(self.site_file, self._configured, probe, mpi=self.study.uses_mpi)
        self.cells = plan_cells(self.study, self.cluster)
        self.cells.cautions |= dict.fromkeys(ignored_keys(self.study, self.site, self.cluster))
        self.executor: Executor = executor_for(self.results, self.cluster, self.study.runtimes)

    def adopt(self, probe: Probe) -> None:
        """Plan again, for what a job has found. No launch may have been measured yet."""
        launcher = self.site.spec.launcher
        self.plan_for(probe)
        if self.site.spec.launcher != launcher:
            del self.builder
        self.change_plan()

    @property
    def runtimes(self) -> list[Runtime]:
        return [runtime for runtime in self.study.runtimes if runtime.name not in self.unavailable]

    @property
    def additions(self) -> Additions:
        return self.locked.additions([runtime.name for runtime in self.runtimes], self.study.control)

    @property
    def active_runtimes(self) -> list[Runtime]:
        """Those to build, check and run. Adding a runtime needs nothing of the finished ones."""
        names = {name for offset in self.active_offsets for name in self.additions.runtimes_at(offset)}
        return [runtime for runtime in self.runtimes if runtime.name in names]

    @property
    def plan(self) -> actions.Plan:
        spec, ledger = self.study.spec, self.ledger
        # A block that failed is not tried again with no budget left.
        attempts = spec.max_attempts if not ledger or ledger.affords_a_job else 0
        return actions.Plan(
            self.blocks, attempts, bool(spec.precision), bool(ledger and ledger.record.is_open)
        )

    @property
    def counts(self) -> dict[str, int]:
        return self.counts_at(0)

    def counts_at(self, offset: int) -> dict[str, int]:
        """The number of each cell's blocks. With a budget, added runtimes get as many as the first ones."""
        first, offset = self.study.spec.first_blocks, 0 if self.ledger else offset
        return {n: max(first, self.extra_blocks.get(count_key(n, offset), 0)) for n in self.cells.cells}

    @property
    def stored(self) -> actions.Stored:
        blocks = self.state.blocks.items()
        return actions.Stored(
            {key for key, b in blocks if b.finished}, {key: b.attempts for key, b in blocks}
        )

    def to_run(self) -> list[Block]:
        return actions.to_run(self.plan, self.stored, self.queue)

    def measured_cells(self) -> list[PlannedCell]:
        measured = self.locked.cells
        return [planned for name, planned in self.cells.cells.items() if name in measured]

    def read_times(self) -> None:
        """Charge the jobs to the budget, and take from the plan the blocks for which it had no time."""
        files = JobFiles(self.results)
        self.job_times = list(job_times(files))
        if ledger := self.ledger:
            ledger.charge(self.job_times)
            unrun = {key for job in self.job_times for key in left_out_by(job, files)}
            unrun |= set() if ledger.affords_a_job else {block.key for block in self.blocks}
            attempts = self.stored.attempts
            ledger.skip(key for key in unrun - actions.queued_blocks(self.queue) if not attempts.get(key))
            self.arrange_blocks()

    def older_format_refusal(self) -> InputError:
        version = self.results.manifest().suite_version
        return self.locked.refusal(
            f"hpcc-study {version} ran them, and this release builds the programs with another recorder. "
            "'status', 'collect', 'compare' and 'report' still work on them",
            f"Finish the study with hpcc-study {version}",
        )

    def read_progress(self) -> None:
        # The queue is read first, so that a job that ends in between is seen by one of the two.
        self.queue, self.state = self.executor.jobs(patient=True), survey(self.results)
        if self.executor.record_ends({launch.job_id for launch in self.state.current() if not launch.ok}):
            self.state = survey(self.results)
        self.read_times()
        if self.ledger:
            self.write_plan()
            if len(self.state.blocks) > len(self.blocks):
                self.state = survey(self.results)

    def specs(
        self, cells: Iterable[PlannedCell], single_copy: Mapping[str, bool] = {}
    ) -> Iterator[LaunchSpec]:
        software, shared = self.software, shared_settings(self.study.spec, self.cluster)
        mpi = mpi_spec(software.mpi, self.cluster.site.launcher, software.version)
        return launch_specs(cells, self.active_runtimes, mpi, shared, software.built, single_copy)

    def arrange_blocks(self) -> None:
        additions, seed = self.additions, self.seed
        counts = {offset: self.counts_at(offset) for offset in additions.offsets}
        self.locked.check_plan(additions, counts)
        self.blocks = [
            block
            for offset, own in counts.items()
            for block in plan_blocks(self.cells.cells, additions.runtimes_at(offset), own, seed, offset)
        ]
        if self.is_older_format:
            self.blocks = [self._in_recorded_order(block) for block in self.blocks]
        if self.ledger:
            skipped = set(self.ledger.record.skipped)
            self.blocks = [
                block for block in pilot_first(self.blocks, PILOT_BLOCKS) if block.key not in skipped
            ]

    def _in_recorded_order(self, block: Block) -> Block:
        """Return the block as the folder's plan has it. The release that measured it ordered blocks otherwise."""
        recorded = self.state.blocks.get(block.key)
        if recorded and sorted(recorded.runtimes) == sorted(block.order):
            return replace(block, order=tuple(recorded.runtimes))
        return block

    def short_of_a_pilot(self) -> Counter[str]:
        """The blocks that each cell lacks for an interval, since a budget had no time for them."""
        planned = Counter(block.planned.cell.name for block in self.blocks)
        return +Counter({name: PILOT_BLOCKS - planned[name] for name in self.cells.cells})

    def budget_warnings(self) -> list[str]:
        if not (self.ledger and not self.ledger.record.is_open and (short := self.short_of_a_pilot())):
            return []
        enough = enough_budget(short, self.cells.cells, len(self.runtimes), self.state, self.ledger)
        return [
            f"The budget did not last for {PILOT_BLOCKS} blocks of {len(short)} cell(s), such as {min(short)}, so "
            f'those have no verdict. Run it again with --budget "{self.ledger.budget.typed(enough)}", which should '
            "be enough, or lower 'rounds', the sizes or the number of cells."
        ]

    def change_plan(self, unavailable: Mapping[str, str] = {}, extra_blocks: Mapping[str, int] = {}) -> None:
        self.unavailable |= unavailable
        self.extra_blocks |= extra_blocks
        self.arrange_blocks()
        self.write_plan()
        self.state = survey(self.results)

    def write_plan(self) -> None:
        results, study, old, measured = (
            self.results,
            self.study,
            self.results.manifest(),
            bool(self.locked.blocks),
        )
        records = provenance.planned_records(study, self.runtimes, self.cluster, self.cells, old, measured)
        if not results.is_sweep or (old.format_version < FORMAT_VERSION and not measured):
            records |= {"identity": {}, "format_version": FORMAT_VERSION}
        records |= {"probe": self.probe} if self.probe != old.probe else {}
        records["warnings"] = [*self.budget_warnings(), *self.cells.cautions]
        if self.is_older_format:  # Its runtimes stay described as they ran.
            del records["runtimes"]
        # Trying another budget with `plan` must not change that of a study that has begun.
        if not (self._planning_only and old.spending and old.spending.jobs):
            records |= {"spending": self.ledger and self.ledger.record}
        unavailable = [Unavailable(name=name, reason=reason) for name, reason in self.unavailable.items()]
        results.update_manifest(
            **records,
            unavailable=unavailable,
            blocks=len(self.blocks),
            extra_blocks=self.extra_blocks,
            added=self.additions.added,
        )
        # A program or an input that has changed is refused only after building, and its copy must outlast that.
        self.store_definitions(keep_copies=measured)
        used = {benchmark.name: benchmark for benchmark in study.benchmarks.values()}.values()
        metrics = {
            m.metric: m for benchmark in used for m in benchmark.metrics if m.metric not in shipped_metrics()
        }
        write_labels(
            results, metrics.values(), [(b.name, b.label, b.headline, b.level, b.size_unit) for b in used]
        )
        files = JobFiles(results)
        for name, planned in self.cells.cells.items():
            # Those launches are judged by the old files.
            if not (self.is_older_format and name in self.locked.blocks):
                files.write_inputs(name, planned.inputs())
        write_plan(results, plan_rows(self.blocks))
        files.remove_unsubmitted()

    def store_definitions(self, *, keep_copies: bool = False) -> None:
        definitions = definitions_of(
            self.study, self.site, self.software.mpi if self.study.uses_mpi else None
        )
        store_study(
            self.results, self.study.source.path, self.study.source.text, definitions, keep_copies=keep_copies
        )

    @cached_property
    def builder(self) -> Builder:
        tools = find_toolchain(self.site, mpi=self.study.uses_mpi)
        self.software = Software.of(tools)
        if mpi := tools.mpi:
            untried = f"The suite has not been tested with {mpi.label}. See docs/mpi.md."
            ignored = ignored_under(mpi, list(shipped_mpis().values()), self.study, self.site)
            serial = serial_blas(tools, self.cells)
            for warning in dict.fromkeys(filter(None, [untried * (not mpi.spec.tried), serial, *ignored])):
                warn(warning)
        recorded = self.results.manifest().runtimes if self.locked.blocks else None
        images = {runtime.image_sha256 or "" for runtime in recorded or []}
        return builder_for(
            self.cluster, self.site.spec, tools, self.study.benchmarks.values(), self.study.pod_image, images
        )

    def precision_node_hours(self) -> float:
        """The most that the precision rule can add to the cost of the plan."""
        if not (spec := self.study.spec).precision:
            return 0
        return self.node_hours_of({key: spec.max_repetitions - n for key, n in self.active_counts.items()})

    @property
    def active_counts(self) -> dict[str, int]:
        """The number of blocks by `count_key`, for the additions that this sweep runs."""
        return {
            count_key(name, offset): count
            for offset in self.active_offsets
            for name, count in self.counts_at(offset).items()
        }

    def node_hours_of(self, more: Mapping[str, int]) -> float:
        """The time limits of the jobs that would run so many further blocks of each cell."""
        one_each = [block for block in self.blocks if block.number - 1 in self.active_offsets]
        further = [
            b for b in one_each for _ in range(more.get(count_key(b.planned.cell.name, b.number - 1), 0))
        ]
        return sum(script.node_hours for script in self.pack(further))

    def timing(self, blocks: Sequence[Block]) -> Timing:
        observed: dict[str, float] = {}
        for block, launch in self.state.valid():
            observed[block.cell.name] = max(launch.wall or 0, observed.get(block.cell.name, 0))
        attempts = self.stored.attempts
        slack = 1 + max((attempts.get(block.key, 0) for block in blocks if attempts), default=0)
        spec, stage, sustained = self.study.spec, None, sustained_in_every_block(blocks)
        if ledger := self.ledger:
            stage = ledger.stage(blocks)
            sustained = sustained_within_budget(blocks, self.state, set(ledger.record.sustained), stage.pace)
        return Timing(spec.timeout, self.cluster.max_time, observed, slack, stage, spec.margin / 5, sustained)

    def pack(self, blocks: Sequence[Block]) -> list[Script]:
        return pack(blocks, self.cluster, self.timing(blocks))
