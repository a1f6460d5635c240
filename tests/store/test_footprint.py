"""`plan` gives the files and bytes of a real sweep within a factor of two."""

import json

import pytest

from as_user import LOCAL, hpcc_study, table
from hpcc_study.store.footprint import REPORT, launch_footprint, on_disk

COUNT = 'program = "sh"\nmpi = false\nhas_rounds = true\narguments = ["-c", "cat case/* | wc -l"]\nfiles = ["case"]\n'
HPL = 'benchmarks = ["hpl"]\nsize = 300'
STUDIES = {
    "many inputs": ("repetitions = 2", 'benchmarks = ["count.toml"]\nrounds = 3'),
    "whole launches": ("repetitions = 20", HPL),
    "many rounds": ("repetitions = 2", f"{HPL}\nrounds = 150"),
    "a budget": ('budget = "40s"\nmargin = 0.0001', HPL),
}


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[] if kind == "many inputs" else pytest.mark.long) for kind in STUDIES]
)
def test_the_plan_is_near_what_the_sweep_writes(tmp_path, kind):
    (tmp_path / "case").mkdir()
    for number in range(90):
        (tmp_path / "case" / str(number)).write_text("1\n" * 5000)
    (tmp_path / "count.toml").write_text(COUNT)
    top, cells = STUDIES[kind]
    (tmp_path / "s.toml").write_text(
        f'runtimes = ["native"]\ncontrol = true\n{top}\n[[sweep]]\nppn = 2\n{cells}'
    )
    study = "s.toml", *LOCAL, "--out", "out"
    planned, _ = json.JSONDecoder().raw_decode(hpcc_study("plan", *study, "--json", cwd=tmp_path))
    hpcc_study("sweep", *study, "--no-report", cwd=tmp_path)

    written = on_disk(tmp_path / "out")
    print(f"planned {planned['files']} files and {planned['bytes']} bytes with the report; {written} without")
    assert 0.5 < (planned["files"] - REPORT.files) / written.files < 2
    assert 0.5 < (planned["bytes"] - REPORT.bytes) / written.bytes < 2
    most = launch_footprint(2, mpi=False, rounds=3).files + 1  # One launch of each runtime has its facts too.
    assert all(
        on_disk(tmp_path / "out/runs" / row["run_id"]).files <= most
        for row in table(tmp_path / "out/runs.csv")
    )
