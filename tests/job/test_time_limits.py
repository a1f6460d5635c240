"""A launch's time limit, on a fake clock."""

from math import inf

import pytest

from hpcc_study.job.limits import TimeLimit


def ended_at(work_done, *, longest=240, last_moment=inf):
    """Return when a launch with a limit of 60 s is ended, and how often its progress was asked for."""
    now, looks = 0, []

    def look():
        looks.append(now)
        return work_done(now)

    limit = TimeLimit(lambda: now, 60, longest, last_moment, look)
    while not limit.has_passed():
        now += min(2, limit.until_next_look())
    assert now == limit.seconds
    return now, looks


@pytest.mark.parametrize(
    ("work_done", "expected"),
    [
        (lambda now: 0, 60),
        (lambda now: min(now, 30), 60),  # It worked, and hangs now.
        (lambda now: now / 1000, 60),  # It only wakes now and then.
        (lambda now: min(now, 70), 120),
        (lambda now: now, 240),
    ],
)
def test_only_progress_extends_it(work_done, expected):
    assert ended_at(work_done)[0] == expected


def test_it_does_not_grow_beyond_the_jobs_own_time():
    assert ended_at(lambda now: now, last_moment=100)[0] == 100
    assert ended_at(lambda now: now, last_moment=10)[0] == 60


def test_a_launch_is_left_alone_until_its_limit_is_near():
    assert ended_at(lambda now: 0)[1] == [58, 60]
    assert ended_at(lambda now: now, longest=60) == (60, [])
