"""Run job scripts on this machine, one after another. Each starts its pods, drives them, and removes them."""

import subprocess
import time
from collections import deque
from collections.abc import Callable

from hpcc_study.executors.base import CancelledError
from hpcc_study.executors.kubernetes.commands import Access
from hpcc_study.job.nodes.pods import SWEEP_VARIABLE
from hpcc_study.model.job import Job, summarise
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles

_END_SECONDS = 90


class Scripts:
    """A script ends when its standard input closes, and so with this process, however that ends."""

    def __init__(self, results: Results) -> None:
        self.results, self.files = results, JobFiles(results)
        self.waiting: deque[str] = deque()

    def run_all(self, access: Access, report: Callable[[str], None]) -> set[str]:
        """Returns the jobs' ids."""
        seen = set()
        try:
            while self.waiting:
                number = max(map(int, self.files.job_ids()), default=0) + 1
                seen.add((job := Job(self.waiting.popleft(), 0, str(number), "RUNNING", "")).id)
                self._run(access, job, report)
        finally:
            self.waiting.clear()
        report(summarise([]))
        return seen

    def _run(self, access: Access, job: Job, report: Callable[[str], None]) -> None:
        self.files.note_submitted(job.name)
        with self.files.log_file(job.id).open("w") as log:
            process = subprocess.Popen(
                [*access.enter, "bash", self.files.script(job.name).absolute()],
                env={**access.env, SWEEP_VARIABLE: job.id},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must reach only us, so that the script can remove its pods.
            )
        assert process.stdin
        try:
            while process.poll() is None:
                if self.results.cancel_request.exists():
                    self.files.note_end_state(job.id, "CANCELLED")
                    raise CancelledError(
                        "Cancelled. Finished blocks are kept, and 'sweep' resumes from them."
                    )
                report(summarise([job], len(self.waiting)))
                time.sleep(0.5)
        finally:
            process.stdin.close()
            try:
                process.wait(_END_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
