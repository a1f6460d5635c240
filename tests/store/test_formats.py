"""A results folder of every released format still opens, whole, with the same results.

Each is a real sweep's folder, less slurm_scripts/, which holds only its machine's paths.
"""

import shutil
from pathlib import Path

import pytest

from as_user import hpcc_study, table
from hpcc_study.store.folder import FORMAT_VERSION

TABLES = ("runs.csv", "measurements.csv", "environment.csv", "comparisons.csv", "summary.csv")
PROSE = ("note", "reason", "warnings")


def same(old, new):
    return old == new or float(new) == pytest.approx(float(old), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_format_gives_the_same_tables(tmp_path, version):
    released = Path(__file__).with_name(f"format-{version}")
    folder = shutil.copytree(released, tmp_path / "copy", ignore=shutil.ignore_patterns(*TABLES))
    hpcc_study("collect", folder)
    hpcc_study("compare", folder)
    for name in TABLES:
        old, new = table(released / name), table(folder / name)
        assert list(new[0])[: len(old[0])] == list(old[0])
        for was, now in zip(old, new, strict=True):
            assert all(same(was[key], now[key]) for key in was if key not in PROSE), (was, now)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(f'{{"format_version": {FORMAT_VERSION + 1}}}')
    assert "Upgrade hpcc-study" in hpcc_study("status", tmp_path, expect=2)
