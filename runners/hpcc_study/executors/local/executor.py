"""The executor of the site `local`."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster
from hpcc_study.errors import StudyError
from hpcc_study.executors.base import Batch, Software, why_unable_here
from hpcc_study.executors.job_library import write_library, write_runtimes
from hpcc_study.executors.job_script import write_script
from hpcc_study.executors.local.queue import Queue, Scratch, Waiting, running_jobs, scratch_folder
from hpcc_study.executors.local.reaper import END_SECONDS
from hpcc_study.model.job import Job
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.jobs import Script, Timing, pack
from hpcc_study.provision.runtimes import Built
from hpcc_study.store.folder import Results


def why_needs_a_cluster(runtime: Runtime) -> str:
    """Say what the runtime needs that the site `local` lacks, or return an empty text."""
    if runtime.spec.pod:
        return "it runs in pods, and the site 'local' has none"
    if runtime.network:  # Its script would change this machine's own interfaces.
        return "its network needs the nodes of a cluster, and the site 'local' has none"
    if runtime.spec.launcher == "srun":
        return "it needs srun, and the site 'local' has no Slurm"
    return ""


class LocalExecutor:
    def __init__(self, results: Results, cluster: Cluster) -> None:
        self.results, self.cluster, self._queue = results, cluster, Queue(results)
        self._limits: dict[str, int] = {}  # the seconds of each job, by its script
        self._scratch: Scratch | None = None

    def why_unable(self, runtime: Runtime) -> str:
        reason = why_needs_a_cluster(runtime)
        if reason and self.cluster.nodes_note:
            return f"{reason}. {self.cluster.nodes_note.rstrip('.')}"
        return reason or why_unable_here(runtime)

    def write_runtimes(self, built: Built, single_copy: Mapping[str, bool]) -> None:
        write_runtimes(self.results, built, single_copy)

    def write_jobs(
        self, blocks: Sequence[Block], timing: Timing, software: Software, *, checks: bool = False
    ) -> list[Batch]:
        batches = []
        # Its scratch space is the folder that `started` makes there, and that the job gets as TMPDIR.
        cluster = replace(self.cluster, site=self.cluster.site.model_copy(update={"node_tmp": None}))
        if scripts := pack(blocks, self.cluster, timing):
            write_library(self.results)
        for script in scripts:
            batch = write_script(self.results, script, cluster, timing, software, checks, scheduler="local")
            self._limits[batch.name] = 60 * script.minutes
            batches.append(batch)
        return batches

    def try_jobs(self, scripts: Sequence[Script]) -> None:
        """This machine refuses no job."""

    @contextmanager
    def started(self, runtimes: Sequence[Runtime]) -> Iterator[None]:
        with scratch_folder(self.cluster.site.node_tmp) as self._scratch:
            yield

    def jobs(self, *, patient: bool = False) -> list[Job]:
        """Return no job, since each ends with its sweep. The job of a sweep that was just killed is waited for."""
        deadline = time.monotonic() + 2 * END_SECONDS
        while ending := running_jobs(self.results):
            if time.monotonic() > deadline:
                log = self._queue.files.log_file(ending[0].id)
                raise StudyError(
                    f"A process of job {ending[0].id} is still running. End it: 'fuser -v {log}' names it."
                )
            time.sleep(0.1)
        return []

    def submit(self, batches: Sequence[Batch]) -> int:
        for batch in batches:
            self._queue.waiting += (
                Waiting(batch.name, n, self._limits[batch.name]) for n in range(batch.jobs)
            )
        return 0

    def wait(self, report: Callable[[str], None]) -> set[str]:
        assert self._scratch
        return self._queue.run_all(self._scratch, report)

    def cancel(self, jobs: Sequence[Job]) -> None:
        """No job runs outside `wait`."""

    def record_ends(self, job_ids: Iterable[str]) -> bool:
        """`wait` has noted each end already."""
        return False

    def versions(self) -> dict[str, str]:
        return {}
