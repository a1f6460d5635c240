"""A launch's facts are those of the process that did the work, whatever started it. The real timer watches."""

import os
import subprocess
from types import SimpleNamespace

import pytest

from hpcc_study.collect.differences import compare_facts
from hpcc_study.collect.process_facts import read_facts
from hpcc_study.resources import NATIVE

WORK = """
#include <dlfcn.h>
#include <time.h>
int build = BUILD;
int main(int argc, char **argv) {
  if (argc > 1) dlopen(argv[1], RTLD_NOW);
  while (clock() < CLOCKS_PER_SEC / 8) continue;
  return 0;
}
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    subprocess.run(["bash", NATIVE / "timer/build.sh", folder], check=True)
    for build, name in enumerate(("work", "other")):
        command = ["cc", f"-DBUILD={build}", "-xc", "-", "-o", folder / name, "-ldl"]
        subprocess.run(command, input=WORK, text=True, check=True)
    return folder


@pytest.fixture
def timed(programs, tmp_path):
    """Runs a command under the timer, and returns its record and its description."""

    def run(*command, **variables):
        stem = tmp_path / "description"
        env = os.environ | {"HPCC_STUDY_RANK": "0", "HPCC_STUDY_DESCRIBE": str(stem), **variables}
        env["PATH"] = f"{programs}:{env['PATH']}"
        subprocess.run([programs / "timer", *command], cwd=tmp_path, env=env, check=True)
        lines = (tmp_path / "launch-process-0.txt").read_text().splitlines()
        text = stem.read_text()
        files = [line.split("\t")[2] for line in text.splitlines() if line.startswith("file\t")]
        kept = [line for line in text.splitlines() if not line.startswith("file\t")]
        return SimpleNamespace(
            lines=lines,
            record=dict(line.partition("\t")[::2] for line in lines),
            facts=read_facts("\n".join([*kept, *(f"library\t{path}\t0" for path in files), ""])),
            variables=stem.with_suffix(".environment").read_text().split("\0"),
        )

    return run


def script(path, text, interpreter="/bin/bash"):
    path.write_text(f"#!{interpreter}\n{text}\n")
    path.chmod(0o755)
    return path


def libraries(launch):
    return {name for kind, name in launch.facts if kind == "library"}


@pytest.mark.parametrize(
    "wrapper",
    [
        ["env", "A=1", "work"],
        ["sh", "-c", "work; true"],
        ["bash", "-c", "work | cat | cat"],
        ["timeout", "60", "nice", "-n0", "sh", "-c", "exec work"],
        ["./execs"],
        ["./forks"],
    ],
    ids=" ".join,
)
def test_a_wrapper_is_seen_through(timed, programs, tmp_path, wrapper):
    script(tmp_path / "execs", 'here=$(dirname "$0"); exec work')
    script(tmp_path / "forks", "work & wait")
    direct, wrapped = timed(programs / "work"), timed(*wrapper)
    assert wrapped.record["executable"] == direct.record["executable"]
    assert libraries(wrapped) == libraries(direct) >= {"libc.so"}


def test_different_programs_behind_one_wrapper_differ(timed, tmp_path):
    wrapper = script(tmp_path / "wrapper", 'exec "$CHOICE"')
    assert len({timed(wrapper, CHOICE=name).record["executable"] for name in ("work", "other")}) == 2


def test_what_a_wrapper_sets_and_the_program_loads_is_seen(timed, programs, tmp_path):
    cpu = min(os.sched_getaffinity(0))
    line = f"ulimit -n 99; OMP_PLACES=cores nice -n 3 taskset -c {cpu} work libz.so.1; true"
    wrapped = timed(script(tmp_path / "wrapper", line))
    found = compare_facts(wrapped.facts, timed(programs / "work").facts)
    assert "setting\tOMP_PLACES=cores" in wrapped.lines and "OMP_PLACES=cores" in wrapped.variables
    assert found["library", "libz.so"][1] == "not loaded"
    assert found["limit", "Max open files"][0] == "99"
    assert int(found["kernel", "nice"][0]) > int(found["kernel", "nice"][1])
    if len(os.sched_getaffinity(0)) > 1:
        assert wrapped.facts["placement", "CPU masks"] == str(cpu)


def test_a_script_that_does_the_work_counts_but_not_where_it_was_installed(timed, tmp_path):
    (tmp_path / "bash").symlink_to("/bin/bash")
    loop = "for ((i = 0; i < {}; i++)); do :; done"
    first, moved, changed = (
        timed(script(tmp_path / "solve", loop.format(count), interpreter)).record["executable"]
        for count, interpreter in ((30000, "/bin/bash"), (30000, tmp_path / "bash"), (30001, "/bin/bash"))
    )
    assert first == moved != changed


def test_a_program_that_waits_has_done_the_work(timed):
    assert timed("bash", "-c", "sleep 0.3; true").record["workers"].split("\t")[0].endswith("/sleep")


def test_a_wrapper_never_stands_in_for_a_program_that_ended_unseen(timed):
    true = timed("/bin/true").record["executable"]
    assert timed("/usr/bin/env", "/bin/true").record.get("executable") in (None, true)


def test_a_static_mpi_is_found_behind_a_wrapper(timed, tmp_path):
    source = f'{WORK}\nconst char *name = "MPI_Init";'
    subprocess.run(
        ["cc", "-DBUILD=0", "-xc", "-", "-o", tmp_path / "static"], input=source, text=True, check=True
    )
    launch = timed(script(tmp_path / "wrapper", "./static; true"), HPCC_STUDY_RECORDER=str(tmp_path))
    assert launch.record["static_mpi"] == "yes"
