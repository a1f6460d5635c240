"""Collected values are never dropped for want of raw output."""

import shutil
from pathlib import Path

import pytest

from as_user import hpcc_study, table

RELEASED = Path(__file__).parents[1] / "store/format-1"


def values(folder):
    return sorted((row["run_id"], row["metric"], row["value"]) for row in table(folder / "measurements.csv"))


@pytest.mark.parametrize("purged", ["runs/*/*", "runs/*/record.txt", "runs/*-b1-native/launch.txt"])
def test_a_purge_loses_no_value(tmp_path, purged):
    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    for file in folder.glob(purged):
        file.unlink()
    assert "Their values are kept" in hpcc_study("collect", folder, expect=1)
    assert values(folder) == values(RELEASED)
