"""How long each job ran, by its own log."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil

from hpcc_study.model.job import JobTime
from hpcc_study.store.folder import CHECKS
from hpcc_study.store.jobs import JobFiles

_ENDINGS = {"ended_us", "out_of_time_us"}


def left_out_by(job: JobTime, files: JobFiles) -> set[str]:
    """The blocks for which a job that came to its end had no time."""
    given = files.blocks_of(job.name)[job.task :] if job.ended and not job.is_check else []
    return set(given[0]) - job.blocks if given else set()


def job_times(files: JobFiles) -> Iterator[JobTime]:
    for job in sorted(files.job_ids(), key=int):
        rows = [line.partition("\t")[::2] for line in files.time_log(job).split("\n")[:-1]]
        notes = {key: value for key, value in rows if key == "script" or value.isdecimal()}
        times = [int(value) / 1e6 for key, value in rows if key.endswith("_us") and value.isdecimal()]
        if not times or not {"script", "task", "nodes"} <= notes.keys():
            continue
        ended = bool(_ENDINGS & notes.keys())
        # A job that was killed may have run for one more block. Slurm counts whole seconds, from before our clock.
        unseen = 0 if ended else max(later - earlier for earlier, later in pairwise([0, *times]))
        yield JobTime(
            job,
            notes["script"],
            int(notes["task"]),
            int(notes["nodes"]),
            seconds=ceil(times[-1] + unseen + 0.5),
            setup=int(notes.get("ready_us", 0)) / 1e6,
            measuring=times[-1] - int(notes.get("ready_us", 0)) / 1e6,
            ended=ended,
            is_check=notes["script"].startswith(CHECKS),
            blocks=frozenset(value for key, value in rows if key == "block"),
        )
