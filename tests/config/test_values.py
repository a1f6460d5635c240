"""The forms in which a value may be typed, and in which a file may be saved."""

import pytest
from pydantic import TypeAdapter

from hpcc_study.config import values
from plan.desk import study


@pytest.mark.parametrize(
    ("kind", "typed", "meant"),
    [
        (values.Counts, 4, [4]),
        (values.Counts, "2-4", [2, 3, 4]),
        (values.Counts, "2 - 9 : 3", [2, 5, 8]),
        (values.Counts, [8, "1-2", "2"], [8, 1, 2]),
        (values.Sizes, [4, "2KiB", "1 MB"], [4, 2048, 10**6]),
        (values.Bytes, "64G", 64 << 30),
        (values.Bytes, "64 GB", 64 * 10**9),
        (values.Bytes, "1.5tib", 3 << 39),
        (values.Seconds, "4.35h", 15660),
        (values.Seconds, "30m", 1800),
        (values.Seconds, "1-12:00:30", 129630),
        (values.BitRate, "2.5Gbit", 25 * 10**8),
        (values.Fraction, "0.7 %", 0.007),
        (values.Fraction, 0.7, 0.7),
    ],
)
def test_meaning(kind, typed, meant):
    assert TypeAdapter(kind).validate_python(typed, strict=True) == meant


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_other_editors_files_give_the_same_plan(desk, encoding, end):
    assert desk.summary(study().replace("\n", end).encode(encoding)) == desk.summary()
