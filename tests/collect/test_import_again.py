"""Job logs as sites write them, and a format file that is corrected between two imports."""

from pathlib import Path

import pytest

from as_user import hpcc_study, table
from hpcc_study.workloads.formats.log import Log

CASES = Path(__file__).with_name("cases")
FORMAT = """description = "wave"
banner = '^wave$'
end = '^done$'
benchmark = "wave"
[[metric]]
name = "total_s"
pattern = '^WORD: {number} s'
unit = "s"
better = "BETTER"
"""


def test_a_corrected_format_reads_the_earlier_runs_again(tmp_path):
    for runtime, total, word, better in (("native", 10, "step", "higher"), ("box", 12, "total", "lower")):
        (tmp_path / "f.toml").write_text(FORMAT.replace("WORD", word).replace("BETTER", better))
        (tmp_path / f"{runtime}.log").write_text(f"wave\nstep: 0.5 s\ntotal: {total} s\ndone\n")
        options = "--format", "f.toml", "--runtime", runtime, "--out", "r"
        said = hpcc_study("import", f"{runtime}.log", *options, cwd=tmp_path)
    assert "1 earlier run(s)" in said
    assert [float(row["value"]) for row in table(tmp_path / "r/measurements.csv")] == [10, 12]
    assert [row["better"] for row in table(tmp_path / "r/metrics.csv") if row["metric"] == "total_s"] == [
        "lower"
    ]


def test_a_layout_applies_to_the_programs_that_it_fits(tmp_path):
    (tmp_path / "job.log").write_text(
        "".join((CASES / f"osu-{n}.txt").read_text() for n in ("bibw", "allreduce"))
    )
    hpcc_study("import", "job.log", "--runtime=native", "--nodes=2", "--ppn=2", "--out=r", cwd=tmp_path)
    runs = {run["benchmark"]: (run["nodes"], run["ranks"]) for run in table(tmp_path / "r/runs.csv")}
    assert runs == {"osu-bibw": ("", "2"), "osu-allreduce": ("2", "4")}


@pytest.mark.parametrize(
    "prefix",
    [
        "[Mon Mar  4 10:00:01 UTC 2024] ",
        "Mon Mar  4 10:00:01 AM CET 2024: ",
        "Mar 04 10:00:01 node01 job[123]: ",
        "10:00:01 | ",
        "03/04/24 10:00:01 ",
    ],
)
def test_a_time_stamp_does_no_harm(prefix):
    text = (CASES / "osu-bibw.txt").read_text()
    assert Log("".join(prefix + line for line in text.splitlines(keepends=True))).clean == Log(text).clean
