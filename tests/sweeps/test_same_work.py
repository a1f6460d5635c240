"""Users' programs that do other work under one runtime, in real sweeps."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from as_user import hpcc_study, table
from outside_slurm import toml

pytestmark = pytest.mark.slow

CASES = Path(__file__).with_name("cases")
COUNT = 'n=$(cat "$HPCC_STUDY_TMP/count-$PPID" 2>/dev/null); echo "x$n" >"$HPCC_STUDY_TMP/count-$PPID"'
# The runtime `other` sets OTHER.
WHOLE = {
    "stage": 'sh -c "[ -z $OTHER ] || exit 3" | cat',
    "answer": "echo answer $((42 - ${OTHER:-0}))",
    "file": '[ "$OTHER" ] || echo 7 >result.dat',
    "background": 'if [ "$OTHER" ]; then sleep 0.2 & else sleep 0.2; fi',
    "harmless": 'seq 100000 | head -n 1; echo "$PWD on $(uname -n) took ${OTHER:-0} s at $(date)" | tee log',
}
IN_TURNS = {
    "crash": f'sleep 0.1; {COUNT}; [ "$OTHER$n" != 1xx ] || kill -SEGV $$',
    "edit": "sleep 0.1; cat data; echo more >>data",
    "finds": "sleep 0.1; [ ! -e made/result ] && mkdir -p made && sleep 0.05 && touch made/result",
}
BAD_EXIT = """
#include <mpi.h>
#include <stdlib.h>
int main(void) { MPI_Init(0, 0); MPI_Finalize(); return getenv("OTHER") != 0; }
"""


def write_benchmarks(folder, lines, **keys):
    for name, line in lines.items():
        arguments = ["-c", line.replace("{", "{{").replace("}", "}}")]
        keys |= {"program": "sh", "arguments": arguments, "mpi": False, "estimate": "5s"}
        (folder / f"{name}.toml").write_text(toml(keys))
    return [f"{name}.toml" for name in lines]


def sweep(folder, expect):
    return " ".join(
        hpcc_study("sweep", "study.toml", "--out", "out", "--no-report", cwd=folder, expect=expect).split()
    )


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("same-work")
    subprocess.run(["mpicc", "-xc", "-", "-o", folder / "exit"], input=BAD_EXIT, text=True, check=True)
    (folder / "exit.toml").write_text('program = "./exit"')
    # As Docker's tether does, it leaves a helper as a child of the process that becomes the timer.
    command = [
        "sh",
        "-c",
        'tail --pid=$$ -s 0.05 -f /dev/null >/dev/null 2>&1 & exec "$@"',
        "sh",
        "{program}",
    ]
    (folder / "other.toml").write_text(toml({"command": command}) + 'env = { OTHER = "1" }')
    (folder / "data").write_text("first\n")
    turning = write_benchmarks(folder, IN_TURNS, has_rounds=True, files=["data"])
    sweeps = [
        {"benchmarks": [*write_benchmarks(folder, WHOLE), "exit.toml"], "ppn": 1},
        {"benchmarks": turning[:2], "ppn": 1, "rounds": 4},
        {"benchmarks": turning[2:], "ppn": 2, "rounds": 4},
    ]
    top = toml({"runtimes": ["native", "other.toml"], "repetitions": 2, "max_attempts": 1, "site": "local"})
    (folder / "study.toml").write_text(top + "".join(f"[[sweep]]\n{toml(each)}" for each in sweeps))
    return folder, sweep(folder, expect=1)


def launches(folder, benchmark, runtime="other"):
    return [
        r for r in table(folder / "out/runs.csv") if (r["benchmark"], r["runtime"]) == (benchmark, runtime)
    ]


@pytest.mark.parametrize(
    ("benchmark", "status", "cause", "words"),
    [
        ("stage", "failed", "stage", "ended with exit status 3, and the baseline's with 0"),
        ("answer", "invalid", "other-work", "has 'answer 41' where the baseline's has 'answer 42'"),
        ("file", "invalid", "other-work", "it wrote no 'result.dat'"),
        ("background", "invalid", "background", "went on in the background"),
        ("exit", "failed", "exit-status", "no 'passed' pattern vouches"),
        ("harmless", "ok", "", ""),
    ],
)
def test_each_is_judged_and_named(swept, benchmark, status, cause, words):
    folder, said = swept
    assert [(r["status"], r["cause"], words in r["reason"]) for r in launches(folder, benchmark)] == [
        (status, cause, True)
    ] * 2
    assert [r["status"] for r in launches(folder, benchmark, "native")] == ["ok"] * 2
    assert words in said


def test_a_crash_in_a_round_is_a_failure(swept):
    folder, said = swept
    crashed = [r for r in launches(folder, "crash") if r["attempt"] == "1"]
    assert [(r["status"], r["cause"]) for r in crashed] == [("failed", "crash")] * 2
    assert "it crashed in round 3, with exit status 139 (SIGSEGV)" in said


def test_a_program_that_changes_its_input_runs_whole(swept):
    valid = [r for r in launches(swept[0], "edit") if r["status"] == "ok"]
    assert len(valid) == 2 and all("changes 'data'" in r["warnings"] for r in valid)
    assert "crash" not in {r["cause"] for r in launches(swept[0], "edit")}


def test_what_a_round_wrote_is_gone_for_all_processes_of_the_next(swept):
    own = launches(swept[0], "finds")
    assert [(r["status"], "without-turns" in r["warning_codes"]) for r in own] == [("ok", False)] * 2


def test_the_key_accepts_the_stored_launches(swept, tmp_path):
    folder, said = swept
    assert "set same_output = false" in said
    before = sorted(path.name for path in (folder / "out/runs").iterdir())
    original = (folder / "answer.toml").read_text()
    (folder / "answer.toml").write_text(f"same_output = false\n{original}")
    sweep(folder, expect=1)
    accepted = launches(folder, "answer")
    (folder / "answer.toml").write_text(original)
    sweep(folder, expect=1)
    assert [(r["status"], r["warning_codes"]) for r in accepted] == [("ok", "any-output")] * 2
    assert {r["cause"] for r in launches(folder, "answer")} == {"other-work"}
    assert sorted(path.name for path in (folder / "out/runs").iterdir()) == before

    copy = shutil.copytree(folder / "out", tmp_path / "out")
    for launch in copy.glob("runs/answer-*-native"):
        shutil.rmtree(launch)
    hpcc_study("collect", copy, expect=1)
    assert {r["cause"] for r in launches(tmp_path, "answer")} == {"other-work"}


def case(name, tmp_path):
    return shutil.copytree(CASES / name, tmp_path / name)


def pooled(results, runtime):
    rows = table(results / "summary.csv")
    return [row for row in rows if row["runtime"] == runtime]


@pytest.mark.long
def test_a_program_that_finds_its_output_does_all_its_work_in_every_round(tmp_path):
    folder = case("finds-its-output", tmp_path)
    hpcc_study("run", "./sim.sh", "-r", "slow.toml", "--budget", "60s", cwd=folder)
    (row,) = pooled(folder / "results/sim-study", "slow")
    assert row["verdict"] == "slower" and 150 < float(row["overhead_pct"]) < 220


@pytest.mark.long
def test_a_stage_that_the_images_program_refuses_fails_with_its_message(tmp_path):
    folder = case("busybox-sort", tmp_path)
    (folder / "rows.txt").write_text("".join(f"{number}\n" for number in range(300_000)))
    line = "sort --parallel=1 rows.txt | uniq | wc -l"
    said = hpcc_study("run", line, "--image", "small.def", "--repetitions", 3, cwd=folder, expect=1)
    assert "unrecognized option" in " ".join(said.split()) and "faster" not in said
    runs = table(folder / "results/sort-study/runs.csv")
    assert {(r["status"], r["cause"]) for r in runs if r["runtime"] == "in-small"} == {("failed", "stage")}


@pytest.mark.long
def test_another_order_has_no_verdict_until_it_is_accepted(tmp_path):
    folder, draw = case("locale-sort", tmp_path), random.Random(1)
    names = ("".join(draw.choices("abcdefghABCDEFGH", k=9)) for _ in range(150_000))
    (folder / "names.txt").write_text("\n".join(names) + "\n")
    command = "run", "sort --parallel=1 -o sorted.txt names.txt", "--image", "english.def", "--repetitions", 5
    said = " ".join(hpcc_study(*command, cwd=folder, expect=1).split())
    results = folder / "results/sort-study"
    assert "its file 'sorted.txt' has another order" in said and "--any-output" in said
    assert not any(row["verdict"] == "slower" for row in pooled(results, "in-english"))
    before = sorted((results / "runs").iterdir())
    hpcc_study(*command, "--any-output", cwd=folder)
    assert [row["verdict"] for row in pooled(results, "in-english")] == ["slower"]
    assert sorted((results / "runs").iterdir()) == before
