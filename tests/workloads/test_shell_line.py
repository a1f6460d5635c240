"""A shell line notes its bad statuses, and otherwise does just what it did, in real shells."""

import subprocess

import pytest

from hpcc_study.store.launch_folder import STATUSES
from hpcc_study.workloads.shell_line import bad_statuses, with_status_notes


def run(shell, arguments, folder):
    done = subprocess.run([*shell, *arguments], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout, {file.name: file.read_text() for file in folder.glob("*.out")}


@pytest.mark.parametrize("shell", [["dash"], ["bash"], ["busybox", "sh"]], ids=lambda shell: shell[0])
@pytest.mark.parametrize(
    ("line", "bad"),
    [
        ("seq 3 | sort -r | head -n 1", {}),
        ("seq 1000000 | head -n 1", {}),
        ("false | cat", {"false": 1}),
        ("absent-program é 2>/dev/null | tee a.out", {"absent-program é 2>/dev/null": 127}),
        ("echo a | sh -c 'cat; exit 3' | cat > a.out", {"sh -c 'cat; exit 3'": 3}),
        ("echo a && sh -c 'echo b; exit 4' 2>&1 | tr a-z A-Z || echo c", {"sh -c 'echo b; exit 4' 2>&1": 4}),
        ("echo a > a.out && X=1 false |\n cat", {"X=1 false": 1}),
        ("! false | cat", {"false": 1}),
        ("cd /; false | cat", {"false": 1}),
        ("for i in 1 2; do echo $i; false; done | cat", {"for i in 1 2; do echo $i; false; done": 1}),
        ('echo "$(false | cat)|x"', {"false": 1}),
        ("false; echo $? # done", {"false": 1}),
        ("set -e; false && true; echo on; false | cat; false; echo off", {"false && true": 1, "false": 1}),
        ("sleep 0 & wait; echo $?", {}),
        ("cat <<E | sort\nb\na\nE\necho end", {}),
        ("case a in b|a) echo yes;; esac; exit 5", {}),
    ],
)
def test_a_line_does_the_same_and_names_what_failed(tmp_path, shell, line, bad):
    (plain := tmp_path / "plain").mkdir()
    (noting := tmp_path / "noting").mkdir()
    (noting / STATUSES).touch()
    assert run(shell, with_status_notes("/bin/sh", ["-c", line]), noting) == run(shell, ["-c", line], plain)
    assert dict(bad_statuses("sh", ["-c", line], (noting / STATUSES).read_text())) == bad


@pytest.mark.parametrize(("records", "written"), [("on node", "on node"), ("hidden", "work")])
def test_the_notes_go_to_the_nodes_records_if_the_line_can_see_them(tmp_path, monkeypatch, records, written):
    for name in ("on node", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HPCC_STUDY_RECORDS", str(tmp_path / records))
    run(["dash", "-eu"], with_status_notes("sh", ["-c", "false | cat"]), tmp_path / "work")
    assert list(tmp_path.glob("*/*")) == [tmp_path / written / STATUSES]


@pytest.mark.parametrize(
    ("program", "arguments"),
    [("python3", ["-c", "a | b"]), ("sh", ["run.sh", "a | b"]), ("sh", ["-c", "a | ("])],
)
def test_anything_else_stays_as_it_is(program, arguments):
    assert with_status_notes(program, arguments) == arguments
