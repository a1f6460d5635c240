"""Faults that a real launch cannot be made to show on demand, edited into a launch's files."""

from pathlib import Path

import pytest

from hpcc_study.collect.diagnosis import diagnose
from hpcc_study.collect.judge import judge
from hpcc_study.collect.record import parse_record
from hpcc_study.config.mpi import default_mpi
from hpcc_study.model.cell import Cell
from hpcc_study.model.launch import Expectations, LaunchSpec, Role, RuntimeSpec
from hpcc_study.model.outcome import Cause, Launch, Outcome, Shape
from hpcc_study.plan.specs import mpi_spec
from hpcc_study.store.launch_folder import LaunchFolder
from hpcc_study.workloads.described import Described
from hpcc_study.workloads.file_keys import BenchmarkFile
from hpcc_study.workloads.probe import PROBE

MPI = mpi_spec(default_mpi(), "mpirun")
CELL = Cell("probe", 2, 1, 3, "explicit", 0)
FILES = {
    "launch.txt": "job_id\t5\nnodelist\tn[1-2]\nlimit_s\t60\nstarted_us\t1000000\nwall_us\t2500000\nexit\t0\n",
    "output.log": "probe: launcher=yes input=yes output=yes\n" * 2 + "probe: world=2 single_copy=yes\n",
    "probe.out": "",
    "record.txt": "world\t2\nelapsed_s\t1.5\nrank\tn1\tn1\t0,1,2\t0-2\t3\t3\nrank\tn2\tn2\t0,1,2\t0-2\t3\t3\n"
    "mpi\tOpen MPI v4.1.4\nlibc\t2.36\nmemlock\tunlimited\ndevice\t/dev/infiniband/uverbs0\n"
    "library\t08:01\t1\t/lib/openmpi/mca_pml_ucx.so\nlibrary\t08:01\t2\t/lib/ucx/libuct_ib.so.0.0.0\nend\n",
}


def folder_with(tmp_path: Path, *edits):
    for name, text in FILES.items():
        for old, new in edits:
            text = text.replace(old, new)
        (tmp_path / name).write_text(text)
    return LaunchFolder(str(tmp_path))


def spec_of(cell=CELL, mpi=MPI, **expected):
    parts = {"roles": (Role("probe"),), "runtime": RuntimeSpec("x"), "expectations": Expectations(**expected)}
    return LaunchSpec(cell=cell, mpi=mpi, **parts)


def judged(tmp_path, *edits, benchmark=PROBE, **spec):
    folder, launch = folder_with(tmp_path, *edits), Launch("id", "x", Shape(*CELL, 2), Outcome())
    return judge(launch, folder, folder.notes(), spec_of(**spec), benchmark)


def test_a_good_launch(tmp_path):
    launch = judged(tmp_path)
    assert (launch.outcome.values, launch.outcome.warnings) == ({"elapsed_s": 1.5, "launch_s": 1.0}, [])
    assert launch.facts["transport"] == "infiniband/uverbs pml_ucx uct_ib"
    assert (launch.facts["cpu_masks"], launch.facts["threads"]) == ("0-2", "3")


@pytest.mark.parametrize(
    ("edits", "status", "reason"),
    [
        ([("rank\tn2", "rank\tn1")], "invalid", "2 on n1"),
        (
            [("limit_s", "must_load\tlibuct_ib.so.0.0.0/libx.so\nlimit_s")],
            "invalid",
            "libx.so was to be preloaded",
        ),
        ([("limit_s", "disturbed_by\tearlier\nlimit_s")], "invalid", "launch earlier could not be ended"),
        ([("elapsed_s\t1.5", "elapsed_s\t9")], "invalid", "clock"),
        ([("exit\t0\n", "exit\t")], "incomplete", "did not end"),
        ([("\nend\n", "\nen")], "incomplete", "disk full"),
        ([("exit\t0", "exit\t137"), ("probe: world", "")], "failed", "memory"),
        ([("exit\t0", "exit\t1"), ("probe: world", "Detected 1 oom-kill event")], "failed", "memory"),
        ([("exit\t0", "exit\t124"), ("2500000", "60000001")], "timeout", "60 s"),
    ],
)
def test_faults(tmp_path, edits, status, reason):
    outcome = judged(tmp_path, *edits).outcome
    assert (outcome.status, outcome.values) == (status, {})
    assert reason in outcome.reason


def test_failed_single_copy_transfers_are_no_measurement(tmp_path):
    warning = ("probe: world", "not available due to different user namespaces.\nprobe: world")
    outcome = judged(tmp_path, warning, ("rank\tn2", "rank\tn1"), cell=CELL._replace(nodes=1, ppn=2)).outcome
    assert (outcome.status, "single-copy" in outcome.reason) == ("invalid", True)


def test_a_record_cut_anywhere_is_never_read():
    whole = FILES["record.txt"]
    assert [length for length in range(len(whole) + 1) if parse_record([whole[:length]], MPI.messages)] == [
        len(whole)
    ]


@pytest.mark.parametrize(
    ("edit", "level", "item", "detail"),
    [
        (("v4.1.4", "v4.0.2"), "warning", "libraries", "v4.0.2 here, Open MPI v4.1.4 on the host"),
        (("mca_pml_ucx", "mca_btl_tcp"), "warning", "MPI transport", "btl_tcp"),
        (("libc\t2.36", "libc\t2.4"), "FAILED", "C library", "needs 2.34"),
        (("probe: world", "version `GLIBC_2.34' not found"), "FAILED", "C library", "too old"),
    ],
)
def test_diagnoses(tmp_path, edit, level, item, detail):
    found = diagnose(
        folder_with(tmp_path, edit), spec_of(), parse_record([FILES["record.txt"]], MPI.messages), "2.34"
    )
    (finding,) = [finding for finding in found.findings if finding.level != "ok"]
    assert (finding.level, finding.item) == (level, item)
    assert detail in finding.detail


def test_fewer_blas_threads_than_planned_are_a_warning(tmp_path):
    warnings = judged(tmp_path, ("0-2\t3\t3", "0-2\t3\t1")).outcome.warnings
    assert warnings == ["rank 0 had 1 BLAS thread(s), not the planned 3"]
    assert judged(tmp_path, ("0-2\t3\t3", "0-2\t3\t0")).outcome.warnings == []


def test_a_rank_that_aborts_with_a_message_is_not_blamed_on_the_environment(tmp_path):
    edits = ("probe: world=2 single_copy=yes", "AESGCM_BITS is '192'"), ("exit\t0", "exit\t1")
    (failure,) = diagnose(folder_with(tmp_path, *edits), spec_of(), None).failures
    assert "AESGCM_BITS" in failure.detail and failure.fix.startswith("Fix what that message names")


def test_a_library_that_the_spec_preloads_must_be_in_the_record(tmp_path):
    assert judged(tmp_path, preloaded=("libuct_ib.so.0.0.0",)).ok
    assert judged(tmp_path, preloaded=("libx.so",)).outcome.cause is Cause.NOT_PRELOADED


def took(tmp_path, printed, status, pick="only", **spec):
    metric = {"pattern": "took {number}", "unit": "s", "better": "lower", "pick": pick}
    benchmark = Described.of("x", BenchmarkFile(program="/x", headline="t", metrics={"t": metric}))
    edits = (FILES["output.log"], printed), ("exit\t0", f"exit\t{status}")
    return judged(tmp_path, *edits, benchmark=benchmark, **spec).outcome


@pytest.mark.parametrize(
    "printed",
    [
        "took 13",
        "took 13.",
        "took 13" + "-" * 70 + "\nPrimary job  terminated normally\n",
        "took 13[node1:00042] *** Process received signal ***\n",
        "took 13srun: error: node1: task 0: Segmentation fault\n",
        "took 13free(): invalid pointer\n",
        "took 13Segmentation fault\n",
        "took 13\nProgram received signal SIGSEGV\n",
    ],
)
def test_a_figure_that_a_crash_cut_short_is_no_measurement(tmp_path, printed):
    outcome = took(tmp_path, printed, 139)
    assert (outcome.status, outcome.cause, outcome.values) == ("invalid", Cause.CUT_FIGURE, {})


def test_an_earlier_figure_does_not_stand_in_for_a_cut_one(tmp_path):
    assert took(tmp_path, "took 900.5\ntook 13", 139, pick="last").cause is Cause.CUT_FIGURE


@pytest.mark.parametrize(
    ("printed", "status"),
    [("took 13", 0), ("took 13\n", 139), ("took 13ms\nsrun: error: 1\n", 1), ("took 13 s\nstep 7", 139)],
)
def test_a_whole_figure_counts_whatever_the_exit_status(tmp_path, printed, status):
    assert took(tmp_path, printed, status).values["t"] == 13
