"""Feeding the queue, against the refusals that only a site with an accounting database gives."""

import pytest

from hpcc_study.errors import StudyError
from hpcc_study.executors.base import Batch, CancelledError
from hpcc_study.executors.slurm.commands import NoAnswerError, QueueFullError, SlurmError, refusal
from hpcc_study.executors.slurm.queue import Queue
from hpcc_study.model.job import Job
from hpcc_study.store.folder import Results

POLICY = (
    "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy "
    "(job submit limit, user's size and/or time limits)"
)


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        (f"sbatch: error: QOSMaxSubmitJobPerUserLimit\n{POLICY}", QueueFullError),
        (f"sbatch: error: AssocMaxSubmitJobLimit\n{POLICY}", QueueFullError),
        (POLICY, QueueFullError),
        (f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}", SlurmError),
        ("sbatch: error: Batch job submission failed: Invalid account", SlurmError),
        (
            "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation",
            NoAnswerError,
        ),
    ],
)
def test_only_refusals_that_waiting_cures_are_waited_for(said, kind):
    assert type(refusal("sbatch", said)) is kind


class Controller:
    """Takes at most `limit` jobs, and ends one at each look."""

    longest_pause, patience = 0, 0.01

    def __init__(self, limit, lost_answers=0):
        self.limit, self.lost_answers = limit, lost_answers
        self.jobs, self.taken, self.requests, self.most = [], [], 0, 0

    def queue(self, prefix):
        seen, self.jobs = self.jobs, self.jobs[1:]
        return seen

    def submit(self, script, folder, tasks):
        self.requests += 1
        if len(self.jobs) + len(tasks) > self.limit:
            raise refusal("sbatch", POLICY)
        self.jobs = self.jobs + [Job(script.stem, task, str(task), "PENDING", "None") for task in tasks]
        self.taken += tasks
        self.most = max(self.most, len(self.jobs))
        if self.lost_answers:
            self.lost_answers -= 1
            raise NoAnswerError("sbatch timed out")
        return str(tasks[0])

    def cancel(self, jobs, *options):
        self.jobs = [job for job in self.jobs if job not in jobs]


def loaded(controller, folder, max_jobs=None):
    queue = Queue(controller, Results(folder), max_jobs)
    queue.add([Batch("runs", 40)])
    return queue


@pytest.mark.parametrize(
    ("limit", "max_jobs", "lost"), [(99, None, 0), (99, 3, 0), (5, None, 0), (1, 7, 0), (99, 6, 2)]
)
def test_every_job_goes_in_once(tmp_path, limit, max_jobs, lost):
    controller = Controller(limit, lost)
    loaded(controller, tmp_path, max_jobs).drain(lambda _: None)
    assert controller.taken == list(range(40))
    assert controller.most <= (max_jobs or limit)
    assert controller.requests <= 2 * 40 + 6  # at a limit, one refusal for each look


def test_a_limit_that_never_lifts_is_given_up_on(tmp_path):
    with pytest.raises(StudyError, match="took no job in 60 tries"):
        loaded(Controller(0), tmp_path).drain(lambda _: None)


def test_a_controller_that_stays_away_is_given_up_on(tmp_path):
    class Away(Controller):
        def queue(self, prefix):
            raise NoAnswerError("squeue failed")

    with pytest.raises(StudyError, match="once Slurm is back"):
        loaded(Away(9), tmp_path).drain(lambda _: None)


def test_nothing_is_submitted_after_a_cancel(tmp_path):
    controller = Controller(99)
    queue = loaded(controller, tmp_path, 4)
    queue.feed([])
    Results(tmp_path).cancel_request.touch()
    with pytest.raises(CancelledError):
        queue.drain(lambda _: None)
    assert len(controller.taken) == 4 and not controller.jobs
