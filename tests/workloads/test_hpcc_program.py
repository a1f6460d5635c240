"""The real program under the real mpirun."""

import os
import re
import shutil
import subprocess
import sys
import threading

import pytest

from hpcc_study.model.cell import Tuning
from hpcc_study.resources import DEFINITIONS
from hpcc_study.workloads.hpcc import sizes
from hpcc_study.workloads.hpcc.output import Output
from workloads.real_hpcc import BENCHMARKS, FIXTURES, build, cell_of, inputs_of, launch, program, run_cell

pytestmark = pytest.mark.slow

RATES = re.compile(r"^(\w+(?:_Tflops|_Gflops|_GBs|_GUPs|_Triad|RingLatency_usec))=(.*)$", re.MULTILINE)

# A process's peak includes that of the one it was forked from, so a small one starts the rank.
PRINT_PEAK = """import os, sys
rank = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
os.write(1, b"peak %d;" % os.wait4(rank, 0)[2].ru_maxrss)"""


def measured(text):
    return {key for key, value in RATES.findall(text) if float(value) != -1}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_runs_alone_and_is_timed(tmp_path, name):
    cell, benchmark = cell_of(name, size=200), BENCHMARKS[name]
    text = launch(tmp_path, 2, benchmark.arguments(cell), inputs_of(cell)).text
    outcome = benchmark.parse(text, cell, inputs_of(cell))
    assert (outcome.status, outcome.reason) == ("ok", "")
    assert measured(text) - {"NaturallyOrderedRingLatency_usec"} == {benchmark.headline}
    elapsed = float(re.search(r"elapsed_s\t(.*)", (tmp_path / "record.txt").read_text())[1])
    timed = {"hpl": "HPL_time", "ptrans": "PTRANS_time", "randomaccess": "MPIRandomAccess_time"}
    assert elapsed > (Output(text).number(timed[name]) if name in timed else 0)


@pytest.mark.parametrize(("ranks", "n"), [(1, 127), (2, 256), (3, 181), (3, 182), (4, 255), (6, 201)])
def test_sizes_are_those_that_a_whole_run_prints(tmp_path, ranks, n):
    output = Output(launch(tmp_path, ranks, [], inputs_of(cell_of("hpl", ranks, n))).text)
    assert output.failure() == ""
    assert len(measured(output.text)) == (17 if ranks > 1 else 15)
    assert (output.count("HPL_nprow"), output.count("HPL_npcol")) == sizes.process_grid(ranks)
    assert output.count("PTRANS_n") == sizes.ptrans_order(n)
    assert output.count("STREAM_VectorSize") == sizes.stream_length(n, ranks)
    assert output.count("MPIRandomAccess_N") == sizes.table_words(n, ranks)
    assert output.count("MPIFFT_N") == sizes.fft_length(n, ranks)
    assert output.count("MPIFFT_Procs") == sizes.fft_ranks(ranks)


@pytest.mark.parametrize(
    ("name", "ranks", "n"), [("hpl", 2, 4000), ("stream", 2, 4000), ("ptrans", 4, 5000), ("fft", 3, 5000)]
)
def test_memory_is_what_the_ranks_really_take(tmp_path, capfd, name, ranks, n):
    cell = cell_of(name, ranks, n)
    run_cell(tmp_path, cell, prefix=[sys.executable, "-Sc", PRINT_PEAK])
    peaks = [int(kib) << 10 for kib in re.findall(r"peak (\d+)", capfd.readouterr().out)]
    predicted = BENCHMARKS[name].memory_per_node(cell, Tuning())
    assert len(peaks) == ranks
    assert predicted - ranks * (32 << 20) < sum(peaks) < 1.05 * predicted


def test_hpl_alone_finds_its_work_space_paged_in(tmp_path, capfd):
    counter = tmp_path / "faults.so"
    flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, FIXTURES / "faults.c", "-o", counter], check=True)
    only_first = ["bash", "-c", '((OMPI_COMM_WORLD_RANK)) || export LD_PRELOAD=$0; exec "$@"', counter]
    run_cell(tmp_path, cell_of("hpl", 2, 2000), prefix=only_first)
    start, stop = map(int, re.findall(r"faults (\d+)\n(?!children)", capfd.readouterr().out))
    assert stop - start < 1200  # from a cold start, its panels and the BLAS's buffers take 2,500 pages


def messages_of(folder, cell, pace, block):
    """What each rank sends, where the clock runs `pace` times as fast."""
    spy = folder / "messages.so"
    if not spy.exists():
        flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        subprocess.run(["mpicc", *flags, FIXTURES / "messages.c", "-o", spy], check=True)
    settings = [f"LD_PRELOAD={spy}", f"PACE={pace}", f"HPCC_STUDY_BLOCK={block}", "HPCC_STUDY_PPN=1"]
    place = folder / f"{pace}-{block}"
    assert run_cell(place, cell, prefix=["env", *settings]).status == 0
    return [(place / f"messages-{rank}.txt").read_text().splitlines() for rank in range(cell.ranks)]


# From six ranks on, stock b_eff leaves out pairs when it is slow.
@pytest.mark.parametrize(("name", "ranks"), [("ptrans", 4), pytest.param("beff", 6, marks=pytest.mark.long)])
def test_a_blocks_launches_send_the_same_messages_at_any_speed_and_time_of_day(tmp_path, name, ranks):
    cell = cell_of(name, ranks, 800)
    fast = messages_of(tmp_path, cell, pace=0.1, block=1)
    assert messages_of(tmp_path, cell, pace=100_000, block=1) == fast
    assert messages_of(tmp_path, cell, pace=0.1, block=2) != fast


def test_hpcc_reads_its_deck_once_and_writes_only_on_the_node(tmp_path):
    (records := tmp_path / "records").mkdir()
    (work := tmp_path / "work").mkdir()
    cell = cell_of("hpl", ranks=1)
    os.mkfifo(work / "hpccinf.txt")  # It gives the deck once, and a second reader would wait.
    deck = inputs_of(cell)["hpccinf.txt"]
    threading.Thread(target=(work / "hpccinf.txt").write_text, args=[deck], daemon=True).start()
    assert launch(work, 1, ["hpl"], {}, prefix=["env", f"HPCC_STUDY_RECORDS={records}"]).status == 0
    assert [file.name for file in work.iterdir()] == ["hpccinf.txt"]
    assert {file.name for file in records.iterdir()} == {"hpccoutf.txt", "record.txt"}
    assert (
        BENCHMARKS["hpl"].parse((records / "hpccoutf.txt").read_text(), cell, inputs_of(cell)).status == "ok"
    )


def test_records_go_to_the_working_folder_where_the_runtime_hides_the_nodes(tmp_path):
    run_cell(tmp_path, cell_of("hpl", ranks=1), prefix=["env", f"HPCC_STUDY_RECORDS={tmp_path}/hidden"])
    assert {file.name for file in tmp_path.iterdir()} == {"hpccinf.txt", "hpccoutf.txt", "record.txt"}


def test_a_failed_allocation_is_invalid_and_has_the_predicted_size(tmp_path):
    cell = cell_of("ptrans", 2, 100_000)
    text = run_cell(tmp_path, cell, prefix=["prlimit", f"--as={4 << 30}"]).text
    assert f"Failed to allocate {sizes.ptrans_bytes(100_000, 2, 192) // 8} doubles" in text
    assert "Success=1" in text
    assert "out of memory" in BENCHMARKS["ptrans"].parse(text, cell, {}).reason


def test_ranks_without_pmi_are_invalid(tmp_path):
    cell = cell_of("stream", 2, 200)
    hide = ["bash", "-c", 'unset "${!PMIX_@}" "${!OMPI_@}"; exec "$@"', "bash"]
    outcome = BENCHMARKS["stream"].parse(run_cell(tmp_path, cell, prefix=hide).text, cell, inputs_of(cell))
    assert outcome.status == "invalid"
    assert re.match("2 ranks were asked for and HPCC saw 1.*PMI", outcome.reason)


def test_an_unknown_section_runs_nothing(tmp_path, capfd):
    assert launch(tmp_path, 1, ["linpack"], {}) == ("", 2)
    assert "hpl stream ptrans randomaccess fft beff" in capfd.readouterr().err


def test_a_warm_up_too_small_for_its_ranks_still_ends(tmp_path):
    assert run_cell(tmp_path, cell_of("randomaccess", 4, 2)).status == 0


def test_beff_takes_the_largest_n(tmp_path):
    cell = cell_of("beff", 2, sizes.INT_MAX)
    assert BENCHMARKS["beff"].parse(run_cell(tmp_path, cell).text, cell, inputs_of(cell)).status == "ok"


def test_a_users_tuning_reaches_hpl(tmp_path):
    cell = cell_of("hpl")
    lines = inputs_of(cell, nb=48)["hpccinf.txt"].splitlines()
    lines[13:15], lines[22], lines[24] = ["3", "0 1 2"], "3", "0"
    inputs = inputs_of(cell, deck="\n".join(lines))
    text = launch(tmp_path, 2, ["hpl"], inputs).text
    assert re.findall(r"^WR\w+ +400 +48 ", text, re.MULTILINE) == ["WR03C2L4         400    48 "]


def test_the_build_is_the_same_wherever_it_is_made(tmp_path):
    place = tmp_path / "with space"
    for name in ("hpcc", "record"):
        shutil.copytree(DEFINITIONS / name, place / name)
    again = build(place / "o ut", place / "hpcc/build.sh", TMPDIR=str(place), MAKEFLAGS="CC=false")
    assert again.read_bytes() == program().read_bytes()
    assert {path.name for path in place.iterdir()} == {"hpcc", "record", "o ut"}


def test_it_builds_with_a_plain_blas(tmp_path):
    executable = build(tmp_path / "out", BLAS_LIBS="-lblas", CFLAGS="-O0")
    assert b"libblas.so" in executable.read_bytes()
    assert b"libopenblas" not in executable.read_bytes()
    cell = cell_of("hpl")
    text = run_cell(tmp_path / "run", cell, executable=executable).text
    assert BENCHMARKS["hpl"].parse(text, cell, {}).status == "ok"
