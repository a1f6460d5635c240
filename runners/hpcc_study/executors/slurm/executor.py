"""Run launches as Slurm jobs, on the site's cluster or on the embedded one."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster
from hpcc_study.executors import embedded
from hpcc_study.executors.base import Batch, Software, why_unable_here
from hpcc_study.executors.job_library import write_library, write_runtimes
from hpcc_study.executors.job_script import write_script
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.private import private_folder_of
from hpcc_study.executors.slurm.queue import Queue
from hpcc_study.executors.slurm.refusals import check_jobs_can_work, try_headers
from hpcc_study.model.job import Job
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.jobs import Script, Timing, pack
from hpcc_study.provision.runtimes import Built
from hpcc_study.provision.toolchain import output_of
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles

_NORMAL_STATES = ("COMPLETED", "COMPLETING", "RUNNING", "PENDING")


class SlurmExecutor:
    def __init__(self, results: Results, cluster: Cluster) -> None:
        self.results, self.cluster, self.files = results, cluster, JobFiles(results)
        self._queue = Queue(Slurm(cluster=cluster.site.option("clusters")), results, cluster.max_jobs)
        self._reachable = cluster.kind == "slurm"

    def why_unable(self, runtime: Runtime) -> str:
        """A login node cannot tell what its compute nodes have, so there the checking job decides."""
        scratch = Path(self.cluster.site.node_tmp or "/tmp")
        has_daemon = runtime.spec.tether or runtime.spec.daemon_version
        if has_daemon and (folder := private_folder_of(scratch, self.cluster)):
            return (
                f"its daemon does not see the {folder} that Slurm gives each job (job_container/tmpfs), and "
                "'node_tmp' in the site file names no other folder"
            )
        return why_unable_here(runtime) if self.cluster.embedded else ""

    def write_runtimes(self, built: Built, single_copy: Mapping[str, bool]) -> None:
        write_runtimes(self.results, built, single_copy)

    def write_jobs(
        self, blocks: Sequence[Block], timing: Timing, software: Software, *, checks: bool = False
    ) -> list[Batch]:
        scripts = pack(blocks, self.cluster, timing)
        check_jobs_can_work(self.results.path, scripts, self.cluster)
        arrays = self.cluster.kind == "slurm" and any(len(script.jobs) > 1 for script in scripts)
        if arrays and (most := self._queue.slurm.largest_array()):
            scripts = [
                replace(s, jobs=s.jobs[n : n + most]) for s in scripts for n in range(0, len(s.jobs), most)
            ]
        if scripts:
            write_library(self.results)
        policy = self.cluster.policy
        settings = {"tree_width": policy.tree_width, "private_folders": policy.private_folders}
        return [
            write_script(self.results, script, self.cluster, timing, software, checks, settings=settings)
            for script in scripts
        ]

    def try_jobs(self, scripts: Sequence[Script]) -> None:
        if self.cluster.kind == "slurm":
            check_jobs_can_work(self.results.path, scripts, self.cluster)
            try_headers(self._queue.slurm, scripts, self.cluster)

    @contextmanager
    def started(self, runtimes: Sequence[Runtime]) -> Iterator[None]:
        if not self.cluster.embedded:
            yield
            return
        services = sorted({runtime.spec.embedded_service or "" for runtime in runtimes} - {""})
        # The job ids go on from the folder's last, so that no job overwrites the logs of an earlier one.
        first = max(map(int, self.files.job_ids()), default=0) + 1
        with embedded.running(self.cluster, services, {"EXTRA_CONF": f"FirstJobId={first}"}) as slurm:
            # A site's node_tmp outlasts the cluster, so what its jobs find out is kept under a name of this sweep's.
            self._queue.slurm = replace(
                slurm, env={**slurm.env, "HPCC_STUDY_KEEPS_CHOICES": uuid.uuid4().hex}
            )
            self._reachable = True
            try:
                yield
            finally:
                self._reachable = False

    def jobs(self, *, patient: bool = False) -> list[Job]:
        if not self._reachable:
            return []
        jobs = self._queue.look() if patient else self._queue.slurm.queue(self.results.job_prefix)
        lists = {name: dict(enumerate(self.files.blocks_of(name))) for name in {job.name for job in jobs}}
        return [job._replace(blocks=frozenset(lists[job.name].get(job.task, ()))) for job in jobs]

    def submit(self, batches: Sequence[Batch]) -> int:
        self._queue.add(batches)
        self._queue.feed(self._queue.look())
        return self._queue.held

    def wait(self, report: Callable[[str], None]) -> set[str]:
        self._queue.drain(report)
        seen, self._queue.seen = self._queue.seen, set()
        return seen

    def cancel(self, jobs: Sequence[Job]) -> None:
        self._queue.slurm.cancel(jobs)

    def record_ends(self, job_ids: Iterable[str]) -> bool:
        unknown = sorted(job for job in job_ids if job.isdecimal() and not self.files.end_state(job))
        states = self._queue.slurm.end_states(unknown) if unknown and self._reachable else {}
        abnormal = {job: state for job, state in states.items() if state not in _NORMAL_STATES}
        for job, state in abnormal.items():
            self.files.note_end_state(job, state)
        return bool(abnormal)

    def versions(self) -> dict[str, str]:
        # With no cluster configured, the client commands do not even tell their version.
        said = output_of(["srun", "-V"]) or output_of(["/usr/sbin/slurmctld", "-V"])
        return {"Slurm": said.rpartition(" ")[2]}
