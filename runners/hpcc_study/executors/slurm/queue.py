"""Feed scripts to Slurm within the site's limits, and wait until the folder's jobs have left the queue."""

import re
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence

from hpcc_study.console import warn
from hpcc_study.errors import StudyError
from hpcc_study.executors.base import Batch, CancelledError
from hpcc_study.executors.slurm.commands import NoAnswerError, QueueFullError, Slurm, SlurmError
from hpcc_study.model.job import Job, summarise
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles

_MAX_REFUSALS = 60  # in a row, while none of our own jobs is in the queue
_SHORTEST_PAUSE = 0.3

# A job that waits for one of these reasons asks for more than any one job may have, so waiting cannot help.
# Limits on all of a user's jobs together, such as QOSMaxNodePerUserLimit, clear when other jobs end.
_NEVER_STARTS = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|BadConstraints|MaxMemPerLimit|InvalidQOS|(Account|QOS)NotAllowed"
    r"|(QOS|Assoc)Max\w*Per(Job|Node)\w*|QOSMin\w+|DependencyNeverSatisfied|.*permitted to use this partition.*"
)
# Any other reason may come from one of a job's several partitions, while it only waits in another.
_IN_EVERY_PARTITION = ("InvalidQOS", "DependencyNeverSatisfied")
_NEVER_STARTS_SECONDS = 10  # A reason must last this long, as Slurm can show one briefly while it restarts.


class Queue:
    """Slurm's queue is the only record of what is under way, so nothing is lost if we are killed."""

    def __init__(self, slurm: Slurm, results: Results, max_jobs: int | None) -> None:
        self.slurm, self.results, self.max_jobs = slurm, results, max_jobs
        self.waiting: deque[tuple[Batch, range]] = deque()
        self.seen: set[str] = set()  # job ids
        self._refusals = 0
        self._stuck_since: dict[tuple[str, int], float] = {}
        self._partitions: dict[str, list[str]] = {}  # by the name of the script
        self._in_doubt = False
        self._at_once = sys.maxsize  # jobs in one request; it shrinks at a submit limit

    @property
    def held(self) -> int:
        return sum(len(tasks) for _, tasks in self.waiting)

    def add(self, scripts: Sequence[Batch]) -> None:
        self.waiting += [(script, range(script.jobs)) for script in scripts]

    def look(self) -> list[Job]:
        """Our jobs. A controller that is being restarted is waited for."""
        since = None
        while True:
            try:
                jobs = self.slurm.queue(self.results.job_prefix)
            except SlurmError as error:
                if since is None:
                    since = time.monotonic()
                    warn(f"{error} Waiting for Slurm.")
                if time.monotonic() - since > self.slurm.patience:
                    raise StudyError(
                        f"{error}\nNothing is lost: run the same command once Slurm is back."
                    ) from None
                time.sleep(min(self.slurm.longest_pause, 1 + (time.monotonic() - since) / 4))
                continue
            self.seen |= {job.id for job in jobs}
            if self.results.cancel_request.exists():
                self._cancel(jobs)
            return jobs

    def _cancel(self, jobs: list[Job]) -> None:
        self.slurm.cancel(jobs)
        deadline = time.monotonic() + 30
        while self.slurm.queue(self.results.job_prefix) and time.monotonic() < deadline:
            time.sleep(1)
        raise CancelledError("Cancelled. Finished blocks are kept, and 'sweep' resumes from them.")

    def feed(self, jobs: Sequence[Job]) -> bool:
        """Submit as many waiting jobs as the limits allow. Says whether any went in."""
        room, fed = self.max_jobs - len(jobs) if self.max_jobs else self.held, False
        if self._in_doubt and self.waiting:  # sbatch timed out, yet the controller may have taken the job
            script, tasks = self.waiting[0]
            self._advance(sum(job.name == script.name and job.task in tasks for job in jobs))
        self._in_doubt = False
        while self.waiting and room > 0:
            script, tasks = self.waiting[0]
            tasks = tasks[: min(room, self._at_once)]
            try:
                self._submit(script, tasks)
            except NoAnswerError as error:
                self._in_doubt = True
                self._refused(f"{error}\nTrying again.")
                break
            except QueueFullError as error:
                self._at_once = max(1, len(tasks) // 2)
                if len(tasks) > 1:
                    continue
                if not (jobs or fed):  # Otherwise one of our own jobs will make room.
                    self._refused(f"{error}\nThis is a submit limit, which counts your other jobs too.")
                break
            self._advance(len(tasks))
            room, fed, self._refusals = room - len(tasks), True, 0
        return fed

    def _submit(self, script: Batch, tasks: range) -> None:
        files = JobFiles(self.results)
        files.note_submitted(script.name)
        array = tasks if script.jobs > 1 else None
        self.seen.add(self.slurm.submit(files.script(script.name), self.results.path, array))

    def _advance(self, count: int) -> None:
        script, tasks = self.waiting.popleft()
        if rest := tasks[count:]:
            self.waiting.appendleft((script, rest))

    def _refused(self, why: str) -> None:
        self._refusals += 1
        if self._refusals == 1:
            warn(why)
        if self._refusals >= _MAX_REFUSALS:
            raise StudyError(
                f"Slurm took no job in {_MAX_REFUSALS} tries. Nothing is lost: run the same command later."
            )

    def _never_starts(self, job: Job) -> bool:
        if job.state != "PENDING" or not _NEVER_STARTS.fullmatch(job.reason):
            return False
        if not any(self._partitions.get(job.name, ())):
            self._partitions[job.name] = self.slurm.partitions_of(job)
        return job.reason in _IN_EVERY_PARTITION or len(self._partitions[job.name]) == 1

    def _give_up_on_stuck(self, jobs: Sequence[Job]) -> None:
        stuck = [job for job in jobs if self._never_starts(job)]
        now = time.monotonic()
        self._stuck_since = {job[:2]: self._stuck_since.get(job[:2], now) for job in stuck}
        if lost := [job for job in stuck if now - self._stuck_since[job[:2]] >= _NEVER_STARTS_SECONDS]:
            self.slurm.cancel(lost, "--state=PENDING")
            warn(
                f"{len(lost)} job(s) can never start, and were cancelled. Slurm's reason is "
                f"{', '.join(sorted({job.reason for job in lost}))}. Lower 'max_time' in the site file or 'nodes' "
                "in the study, or correct 'account', 'qos' or 'partition'. 'sinfo -R' shows nodes that are down."
            )

    def drain(self, report: Callable[[str], None]) -> None:
        """Ask often at first, since a short job ends soon, and then less and less often."""
        began = time.monotonic()
        while True:
            self._give_up_on_stuck(jobs := self.look())
            if not self.feed(jobs):
                report(summarise(jobs, self.held))
                if not jobs and not self.waiting:
                    return
            pause = max(_SHORTEST_PAUSE, (time.monotonic() - began) / 10, self._refusals)
            until = time.monotonic() + min(self.slurm.longest_pause, pause)
            while (left := until - time.monotonic()) > 0 and not self.results.cancel_request.exists():
                time.sleep(min(1, left))
