"""Build, check, submit and wait, until the plan minus the finished blocks has been tried once."""

import os
import sys
from collections.abc import Sequence

from hpcc_study.analyse.precision import imprecise_cells
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.check import TIME_LIMIT, Checker, slurm_for
from hpcc_study.collect.jobs import last_job_id
from hpcc_study.collect.launch import last_words, read_text
from hpcc_study.collect.survey import survey
from hpcc_study.collect.tables import collect
from hpcc_study.console import say, warn
from hpcc_study.errors import StudyError
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.queue import Queue, blocks_in, record_ends
from hpcc_study.executors.slurm.runtime_script import runtime_script
from hpcc_study.plan.blocks import Block
from hpcc_study.progress import progress
from hpcc_study.provision.cache import digest
from hpcc_study.provision.runtimes import Builder, Built
from hpcc_study.provision.system import ensure_packages
from hpcc_study.provision.toolchain import host_needs, site_environment, site_setup
from hpcc_study.provision.tools import rscript
from hpcc_study.store.folder import Results


class Sweep:
    def __init__(self, campaign: Campaign, *, check: bool, report: bool) -> None:
        self.campaign, self.results, self.wants_check = campaign, campaign.results, check
        self.needs_r = report or bool(campaign.study.spec.precision)
        self.tried: set[str] = set()

    def run(self, *, detach: bool) -> bool:
        """Says whether it saw the jobs to their end."""
        campaign = self.campaign
        self._add_precision()
        if not campaign.to_run() and not campaign.queued:
            return True
        if campaign.cluster.embedded:
            ensure_packages(host_needs(campaign.site.spec, embedded=True), site_environment(campaign.site))
        builder = campaign.builder()
        built = campaign.build(builder)
        if detach and campaign.cluster.embedded:
            if self.needs_r:
                rscript()  # installing it takes threads, which a fork does not keep
            if _fork_away(self.results):
                return False
            detach = False
        with slurm_for(campaign.cluster, campaign.runtimes, last_job_id(self.results) + 1) as slurm:
            queue = Queue(slurm, self.results, campaign.cluster.site.max_jobs)
            # Jobs that are under way read the runtimes' scripts, which the check rewrites.
            if self.wants_check and not campaign.queued & campaign.state.keys():
                if stale := [job for job in queue.look() if job.name.startswith("checks-")]:
                    slurm.cancel(stale)  # of a sweep that was killed: it would write into our check
                    queue.drain(lambda _: None)
                built = self._check(slurm, builder, built)
            campaign.write_runtimes(built)
            for name, reason in campaign.unavailable.items():
                warn(f"{name} is left out, as it cannot run here: {reason}")
            while self._round(queue, detach):
                if detach:
                    return False
        return True

    def _check(self, slurm: Slurm, builder: Builder, built: Built) -> Built:
        campaign, site = self.campaign, self.campaign.cluster.site

        def fingerprint(built: Built) -> str:
            scripts = [runtime_script(runtime, False) for runtime in built.runtimes.values()]
            return digest(
                [*scripts, *site_setup(site), repr((site.launcher, site.mpi_options, site.partition))]
            )

        manifest = self.results.manifest()
        if manifest.get("check", {}).get("fingerprint") == fingerprint(built):
            return built
        nodes = min(2, max(planned.cell.nodes for planned in campaign.cells.cells.values()))
        limit = max(10, min(TIME_LIMIT, campaign.study.spec.timeout or TIME_LIMIT))
        checker = Checker(slurm, self.results, campaign.cluster, builder, nodes, limit)
        found, probed = checker.check(campaign.runtimes, manifest.get("probed_libraries", []))

        broken = {name: diagnosis.failures for name, diagnosis in found.items() if diagnosis.failures}
        optional = campaign.study.spec.skip_unavailable and not campaign.bound.blocks
        if broken and (not optional or campaign.runtimes[0].name in broken):
            listed = "\n".join(
                "\n".join([f"{name}:", *map(str, failures)]) for name, failures in broken.items()
            )
            raise StudyError(f"{listed}\nNothing was measured. Mend that, or measure anyway with --no-check.")
        if broken:
            campaign.change_plan(unavailable={name: failures[0].detail for name, failures in broken.items()})
        for name, diagnosis in found.items():
            for finding in diagnosis.findings:
                if finding.level == "warning":
                    warn(f"{name}: {finding.item}: {finding.detail}.")
        self.results.update_manifest(probed_libraries=probed)
        built = campaign.build(builder)
        able = {name: diagnosis.single_copy for name, diagnosis in found.items()}
        self.results.update_manifest(check={"fingerprint": fingerprint(built), "single_copy": able})
        return built

    def _add_precision(self) -> None:
        campaign = self.campaign
        if campaign.study.spec.precision and campaign.state and not (campaign.to_run() or campaign.queued):
            collect(self.results)
            wanted, capped = imprecise_cells(self.results)
            if wanted:
                say(f"{len(wanted)} cell(s) are not yet as precise as asked: adding blocks.")
                campaign.change_plan(extra_blocks={cell.name: total for cell, total in wanted.items()})
            elif capped:
                warn(
                    f"{len(capped)} cell(s), such as {capped[0].name}, are less precise than asked after "
                    f"{campaign.study.spec.max_repetitions} blocks. Raise 'max_repetitions' to go on."
                )

    def _round(self, queue: Queue, detach: bool) -> bool:
        """Submit what is neither finished nor under way, and wait. Says whether there was anything."""
        campaign = self.campaign
        jobs = queue.look()  # before the survey: a job that ends in between is then seen by one of the two
        campaign.queued = blocks_in(self.results, jobs)
        campaign.state = survey(self.results)
        runs = (run for block in campaign.state.values() for run in block.current)
        cut_short = {run.launch.job_id for run in runs if run.launch.outcome.status != "ok"}
        record_ends(queue.slurm, self.results, cut_short)
        if queue.seen:
            self._add_precision()
        blocks = [block for block in campaign.to_run() if block.key not in self.tried]
        if not blocks and not jobs:
            return False
        if jobs:
            say(f"Picking up {len(jobs)} job(s) that are already in the queue.")
        self.tried |= {block.key for block in blocks}
        queue.add(campaign.write_jobs(blocks))
        if detach:
            queue.feed(jobs)
            if queue.held:
                warn(f"{queue.held} job(s) did not fit in the queue. The next 'sweep' submits them.")
            return True
        picked_up = [block for block in campaign.unfinished() if block.key in campaign.queued]
        self._wait(queue, [*blocks, *picked_up], blocks)
        return True

    def _wait(self, queue: Queue, blocks: Sequence[Block], new: Sequence[Block]) -> None:
        def folders() -> int:
            return len(os.listdir(runs)) if (runs := self.results / "runs").is_dir() else 0  # noqa: PTH208

        state, fresh = self.campaign.state, {block.key for block in new}
        begun = [run for block in blocks if block.key not in fresh for run in state[block.key].current]
        before = folders() - sum(run.launch.outcome.status != "pending" for run in begun)
        total, earlier = sum(len(block.order) for block in blocks), set(queue.seen)
        with progress("Measuring", total) as update:
            queue.drain(lambda jobs: update(min(total, folders() - before), jobs))
        if folders() - before < total:
            logs = (
                last_words(read_text(f"{self.results.path}/logs/{job}.log"), 3)
                for job in queue.seen - earlier
            )
            said = next(
                (log for log in logs if "hpcc-study:" in log or "warm-up" not in log or "error" in log), ""
            )
            warn(f"A job ended before its last launch; see {self.results / 'logs'}. {said}")


def _fork_away(results: Results) -> bool:
    """The embedded cluster ends with its process, so a child stays with it. The child keeps the folder's lock."""
    sys.stdout.flush()
    if os.fork():
        return True
    os.setsid()
    log = os.open(results / "logs/sweep.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    return False
