"""A study bound to a cluster and a results folder."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hpcc_study.campaign import provenance
from hpcc_study.campaign.comparable import Commitments, Identity
from hpcc_study.campaign.plan_tables import write_benchmarks, write_plan
from hpcc_study.collect.survey import Survey, survey, valid_runs
from hpcc_study.config.load import LoadedSite, LoadedStudy, load_site, load_study
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster
from hpcc_study.errors import InputError
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.discover import find_cluster
from hpcc_study.executors.slurm.job_script import (
    Written,
    remove_unsubmitted,
    write_inputs,
    write_library,
    write_script,
)
from hpcc_study.executors.slurm.queue import blocks_in
from hpcc_study.executors.slurm.runtime_script import write_runtimes
from hpcc_study.names import check_mountable
from hpcc_study.plan.blocks import Block, plan_blocks
from hpcc_study.plan.cells import Cells, PlannedCell, plan_cells
from hpcc_study.plan.jobs import Script, Timing, pack
from hpcc_study.provision.runtimes import Builder, Built
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results
from hpcc_study.workloads.locating import located

_OURS = (
    "plan.csv",
    "runs.csv",
    "measurements.csv",
    "runs",
    "slurm_scripts",
    "hpcc_configs",
    "figures",
    "report",
)


@dataclass
class Campaign:
    study: LoadedStudy
    site: LoadedSite
    cluster: Cluster
    cells: Cells
    results: Results
    unavailable: dict[str, str] = field(default_factory=dict)
    extra_blocks: dict[str, int] = field(default_factory=dict)  # totals that the precision rule asked for
    blocks: list[Block] = field(default_factory=list)
    state: Survey = field(default_factory=dict)
    queued: set[str] = field(default_factory=set)  # blocks that a job in the queue will run, or is running
    bound: Commitments = field(init=False)

    @classmethod
    def open(
        cls, study_name: str, site_name: str | None, out: Path | None, *, planning_only: bool
    ) -> "Campaign":
        """Read and check all input. Writes nothing."""
        study = load_study(study_name)
        site = load_site(site_name, study)
        cluster = find_cluster(site, planning_only=planning_only)
        rate = (cluster.site.link_rate or study.spec.link_rate) if cluster.embedded else None
        cluster = replace(cluster, site=cluster.site.model_copy(update={"link_rate": rate}))
        results = Results(out or Path("results") / study.name)
        check_mountable(os.path.abspath(results.path))  # noqa: PTH100
        check_mountable(str(site.spec.cache))
        if "identity" not in results.manifest() and (taken := [n for n in _OURS if (results / n).exists()]):
            raise InputError(
                f"{results.path} already holds {taken[0]}, which no sweep wrote. Choose another --out."
            )
        return cls(study, site, cluster, plan_cells(study, cluster), results)

    @property
    def runtimes(self) -> list[Runtime]:
        return [runtime for runtime in self.study.runtimes if runtime.name not in self.unavailable]

    def resume(self) -> None:
        """Take up what the folder holds, or refuse to. Needs the folder's lock."""
        results = self.results
        if self.cluster.kind == "slurm" and (results / "slurm_scripts").exists():  # maybe submitted by hand
            self.queued = blocks_in(results, Slurm().queue(results.job_prefix))
        self.state = survey(results) if (results / "plan.csv").exists() else {}
        self.bound = Commitments.of(results, self.state, self.queued)
        if self.bound.blocks:
            manifest = results.manifest()
            # Blocks that were added for precision and have not run go with the wish for it.
            spec = self.study.spec
            wanted = spec.max_repetitions if spec.precision else 0
            self.extra_blocks = {
                name: min(total, max(wanted, self.bound.blocks.get(name, 0)))
                for name, total in manifest.get("extra_blocks", {}).items()
            }
            if self.study.spec.skip_unavailable:
                self.unavailable = {
                    entry["name"]: entry["reason"] for entry in manifest.get("unavailable", [])
                }
        self.bound.check(self._identity())
        self._plan_blocks()

    def _identity(self) -> Identity:
        return provenance.planned_identity(self.study, self.runtimes, self.cluster, self.cells)

    def _plan_blocks(self) -> None:
        spec, names = self.study.spec, [runtime.name for runtime in self.runtimes]
        counts = {name: max(spec.first_blocks, self.extra_blocks.get(name, 0)) for name in self.cells.cells}
        self.bound.check_plan(names, counts)
        self.blocks = plan_blocks(self.cells.cells, names, counts, spec.seed)

    def change_plan(self, unavailable: Mapping[str, str] = {}, extra_blocks: Mapping[str, int] = {}) -> None:
        self.unavailable |= unavailable
        self.extra_blocks |= extra_blocks
        self._plan_blocks()
        self.write_plan()
        self.state = survey(self.results)

    def write_plan(self) -> None:
        results, old = self.results, self.results.manifest()
        results.update_manifest(
            **provenance.planned_entries(
                self.study, self.runtimes, self.cluster, self.cells, old, measured=bool(self.bound.blocks)
            ),
            identity=(old.get("identity", {}) if self.bound.blocks else {}) | self._identity(),
            unavailable=[{"name": name, "reason": reason} for name, reason in self.unavailable.items()],
            extra_blocks=self.extra_blocks,
        )
        write_text(results / "study.toml", self.study.source.text)
        write_benchmarks(results, self.study.benchmarks.values())
        write_inputs(results, (p for p in self.cells.cells.values() if not self._keeps_inputs(p)))
        write_library(results)
        write_plan(results, self.blocks)
        remove_unsubmitted(results)

    def _keeps_inputs(self, planned: PlannedCell) -> bool:
        """The deck of a cell that has run stays as it is, even where another release would word it differently."""
        cell = planned.cell
        return cell.name in self.bound.blocks and all(
            self.results.input_file(cell.name, name).exists()
            for name in planned.benchmark.inputs(cell, planned.tuning)
        )

    def builder(self) -> Builder:
        return Builder(self.site, self.study.benchmarks.values(), self.cluster.embedded)

    def build(self, builder: Builder) -> Built:
        optional = self.study.spec.skip_unavailable and not self.bound.blocks
        built = builder.build(self.runtimes, optional, self.results.manifest().get("probed_libraries", []))
        self.bound.check(provenance.built_identity(built))
        for name, planned in self.cells.cells.items():
            benchmark = located(planned.benchmark, builder.programs, builder.folder)
            self.cells.cells[name] = replace(planned, benchmark=benchmark)
        self._plan_blocks()
        if built.unavailable:
            self.change_plan(unavailable=built.unavailable)
        return built

    def write_runtimes(self, built: Built) -> None:
        old = self.results.manifest()
        single_copy = self._single_copy(
            old.get("single_copy", {}), old.get("check", {}).get("single_copy", {})
        )
        write_runtimes(self.results, (built.runtimes[runtime.name] for runtime in self.runtimes), single_copy)
        identity = provenance.built_identity(built)
        identity["program"] = old["identity"].get("program", {}) | identity["program"]
        self.results.update_manifest(
            **provenance.built_entries(built, single_copy, old), identity=old["identity"] | identity
        )

    def _single_copy(self, so_far: dict[str, bool], checked: dict[str, bool]) -> dict[str, bool]:
        if self.bound.blocks and so_far:
            return so_far
        # Unchecked, only a runtime that starts the program directly is known to allow them.
        able = {runtime.name: checked.get(runtime.name, not runtime.tool) for runtime in self.runtimes}
        rule = self.study.spec.single_copy
        return able if rule == "each" else dict.fromkeys(able, rule == "same" and all(able.values()))

    def unfinished(self) -> list[Block]:
        return [
            block
            for block in self.blocks
            if block.key not in self.state or not self.state[block.key].finished
        ]

    def _attempts(self, block: Block) -> int:
        return self.state[block.key].attempts if block.key in self.state else 0

    def to_run(self) -> list[Block]:
        """The plan minus the blocks that are finished, are in the queue, or have had all their attempts."""
        most = self.study.spec.max_attempts
        return [b for b in self.unfinished() if b.key not in self.queued and self._attempts(b) < most]

    def precision_node_hours(self) -> float:
        """The most that the precision rule can add to the cost of the plan."""
        spec, planned = self.study.spec, Counter(block.planned.cell.name for block in self.blocks)
        if not spec.precision:
            return 0
        one_each = [block for block in self.blocks if block.number == 1]
        further = [b for b in one_each for _ in range(spec.max_repetitions - planned[b.planned.cell.name])]
        return sum(script.node_hours for script in self.pack(further))

    def timing(self, blocks: Sequence[Block]) -> Timing:
        observed: dict[str, float] = {}
        for block, run in valid_runs(self.state):
            observed[block.cell.name] = max(run.launch.wall or 0, observed.get(block.cell.name, 0))
        slack = 1 + max(map(self._attempts, blocks), default=0)
        return Timing(self.study.spec.timeout, self.cluster.max_time, observed, slack)

    def pack(self, blocks: Sequence[Block]) -> list[Script]:
        return pack(blocks, self.cluster, self.timing(blocks))

    def write_jobs(self, blocks: Sequence[Block]) -> list[Written]:
        timing, scripts = self.timing(blocks), self.pack(blocks)
        arrays = self.cluster.kind == "slurm" and any(len(script.jobs) > 1 for script in scripts)
        if arrays and (most := Slurm().largest_array()):
            scripts = [
                replace(s, jobs=s.jobs[n : n + most]) for s in scripts for n in range(0, len(s.jobs), most)
            ]
        return [write_script(self.results, script, self.cluster, timing) for script in scripts]
