"""Runtimes that break a launch while it looks right: the check names the cause, and no number gets through."""

import re

import pytest

from as_user import LOCAL, hpcc_study, table, write_study

pytestmark = pytest.mark.slow

BROKEN = {
    "cleared": '["env", "-i", "PATH=/usr/bin:/bin", "{program}"]',
    "hidden": '["env", "--chdir={tmp}", "{program}"]',
    "pinned": """["sh", "-c", 'exec taskset -c "$(cut -d" " -f1 "$0/cpus")" "$@"', "{tmp}", "{program}"]""",
    "threaded": '["env", "OMP_NUM_THREADS=5", "{program}"]',
    "hanging": '["sh", "-c", "exec sleep 600", "{program}"]',
    "grumpy": """["sh", "-c", '"$@"; exit 3', "sh", "{program}"]""",
    "crashing": """["sh", "-c", "echo =no such image >&2; exit 9", "{program}"]""",
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    (folder / "definitions/runtimes").mkdir(parents=True)
    for name, command in BROKEN.items():
        (folder / f"definitions/runtimes/{name}.toml").write_text(f"command = {command}\n")
    return folder


def test_check_gives_each_its_diagnosis_and_a_fix(home):
    said = hpcc_study("runtimes", "check", *BROKEN, "--timeout", 6, *LOCAL, cwd=home, expect=1)
    sections = dict(re.findall(r"^(\S+):\n((?: .*\n)+)", said, re.MULTILINE))
    failed = {
        name: dict(re.findall(r"FAILED +(.*?): (.*)\n +Fix: ", text)) for name, text in sections.items()
    }

    assert "the environment is cleared" in failed["cleared"]["one world"]
    assert list(failed["hidden"]) == ["deck", "output folder"]
    assert list(failed["pinned"]) == ["CPU masks"]
    assert list(failed["threaded"]) == ["threads"]
    assert "hangs before the program started" in failed["hanging"]["starts and ends"]
    assert "no such image" in failed["crashing"]["starts and ends"]
    assert failed["grumpy"] == {}


def test_sweep_checks_first_and_measures_nothing(home):
    said = hpcc_study(
        "sweep", write_study(home, ["native", "pinned"]), "--out", "stopped", *LOCAL, cwd=home, expect=1
    )
    assert "CPU masks" in said
    assert not list((home / "stopped").glob("runs/*"))


def test_a_bad_launch_is_listed_with_its_reason_and_stops_no_other(home):
    study = write_study(home, ["native", *BROKEN], top='repetitions = 1\ntimeout = "5s"')
    hpcc_study("sweep", study, "--out", "out", "--no-check", "--no-report", *LOCAL, cwd=home, expect=1)
    runs = {run["runtime"]: run for run in table(home / "out/runs.csv")}

    assert {name: run["status"] for name, run in runs.items() if run["status"] != "ok"} == {
        "cleared": "invalid",
        "hidden": "invalid",
        "hanging": "timeout",
        "crashing": "failed",
    }
    assert re.search("2 ranks were asked for, but the program saw 1.*PMI", runs["cleared"]["reason"])
    assert "deck is not visible" in runs["hidden"]["reason"]
    assert runs["crashing"]["reason"].startswith("exit status 9: =no such image")
    assert "exit status 3" in runs["grumpy"]["warnings"]
    assert "not on the planned" in runs["pinned"]["warnings"]
    assert "5 OpenMP thread(s)" in runs["threaded"]["warnings"]
    measured = {row["runtime"] for row in table(home / "out/measurements.csv")}
    assert measured == {"native", "pinned", "threaded", "grumpy"}


@pytest.mark.parametrize("below", ["", "/site.toml/folder"], ids=["shared", "unwritable"])
def test_unusable_scratch_space_is_refused(tmp_path, below):
    (tmp_path / "site.toml").write_text(f'node_tmp = "{tmp_path}{below}"')
    study = write_study(tmp_path, ["native"], nodes=2)
    assert "set node_tmp" in hpcc_study("sweep", study, "--site", "site.toml", cwd=tmp_path, expect=1)


def test_flags_are_kept_when_the_second_rank_is_slow_to_join_the_first(tmp_path):
    (tool := tmp_path / "joining.sh").write_text(
        """#!/bin/bash
[[ $1 == --* ]] && [[ $1 != --version ]] || exit 0
if [[ $1 == --join && $2 == sh ]] && ! ln -s $$ "$TMPDIR/first" 2>/dev/null; then
  sleep 2 && kill -0 "$(readlink "$TMPDIR/first")" || exit
fi
exec "${@:2}"
"""
    )
    tool.chmod(0o755)
    (runtime := tmp_path / "joining.toml").write_text(
        f'command = ["{tool}", "{{flags}}", "{{program}}"]\ntry_flags = [["--join"], ["--apart"]]\n'
    )
    study = write_study(tmp_path, [runtime])
    hpcc_study("sweep", study, "--no-check", "--no-report", "--out", "out", *LOCAL, cwd=tmp_path)
    (report,) = tmp_path.glob("out/logs/*.nodes")
    assert "joining\t--join" in report.read_text()


def test_the_check_tries_a_second_process_only_if_the_study_does(tmp_path):
    lone = """["sh", "-c", '[ "$0" = 0 ] || exec sleep 600; exec "$@"', "{place}", "{program}"]"""
    (tmp_path / "lone.toml").write_text(f"command = {lone}")
    (tmp_path / "true.toml").write_text('program = "true"\nmpi = false')
    said = {}
    for ppn in (1, 2):
        (tmp_path / "study.toml").write_text(
            'runtimes = ["native", "lone.toml"]\nrepetitions = 1\ntimeout = "10s"\n'
            f'[[sweep]]\nbenchmarks = ["true.toml"]\nppn = {ppn}'
        )
        options = (f"--out={ppn}", "--no-report", *LOCAL)
        said[ppn] = hpcc_study("sweep", "study.toml", *options, cwd=tmp_path, expect=ppn - 1)
    assert "2 ok" in said[1]
    assert "wait for each other" in said[2] and "MPI" not in said[2]
