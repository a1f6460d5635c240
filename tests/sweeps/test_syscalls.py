"""The shipped benchmark that has no MPI."""

import pytest

from as_user import LOCAL, hpcc_study, table


@pytest.mark.slow
def test_it_is_measured_and_compared(tmp_path):
    study = 'runtimes = ["native", "apptainer-bind"]\nrepetitions = 2\n[[sweep]]\nbenchmarks = ["syscalls"]\nppn = 2'
    (tmp_path / "study.toml").write_text(study)
    assert "4 ok" in hpcc_study("sweep", "study.toml", "--no-report", *LOCAL, cwd=tmp_path)
    hpcc_study("compare", "results/study", cwd=tmp_path)
    (row,) = table(tmp_path / "results/study/summary.csv")
    assert (row["benchmark"], row["metric"], row["confounders"]) == ("syscalls", "elapsed_s", "")
    assert float(row["baseline_mean"]) > 0 and float(row["runtime_mean"]) > 0
