"""Build and run the real HPCC. Run as a script, this makes the files in fixtures/ again."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.provision.cache import cached, digest
from hpcc_study.provision.hpcc_source import fetch_source
from hpcc_study.resources import NATIVE, default_cache
from hpcc_study.workloads.hpcc.suite import hpcc_benchmarks

FIXTURES = Path(__file__).parent / "fixtures"
BENCHMARKS = hpcc_benchmarks()
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# Ranks that outnumber the cores yield at every poll. Linux schedules each session as a group, so in a session
# of their own they yield to each other, and not to a busy test beside them.
MPIRUN = ["setsid", "--wait", "mpirun", "--timeout", "120", "--oversubscribe"]


class Launch(NamedTuple):
    text: str
    status: int


def cell_of(benchmark, ranks=2, size=400):
    return Cell(benchmark, 1, ranks, 1, "explicit", size)


def inputs_of(cell, **tuning):
    return BENCHMARKS[cell.benchmark].inputs(cell, Tuning(**tuning))


def fixture(name):
    return (FIXTURES / f"{name}.txt").read_text()


def build(out, script=NATIVE / "hpcc/build.sh", **environment):
    tarball = fetch_source(default_cache(), None)
    subprocess.run(["bash", script, tarball, out], env=os.environ | environment, check=True)
    return out / "hpcc"


@cache
def program():
    key = digest([NATIVE / "hpcc", NATIVE / "record"])
    return cached(default_cache() / "tests" / f"hpcc-{key}", "Building HPCC", build) / "hpcc"


def launch(folder, ranks, arguments, inputs, *, executable=None, prefix=(), mpirun=MPIRUN):
    folder.mkdir(exist_ok=True)
    for name, text in inputs.items():
        (folder / name).write_text(text)
    command = [*mpirun, "-np", str(ranks), *prefix, executable or program(), *arguments]
    process = subprocess.run(command, cwd=folder, env=os.environ | ENVIRONMENT, stdin=subprocess.DEVNULL)
    output = folder / "hpccoutf.txt"
    return Launch(output.read_text() if output.exists() else "", process.returncode)


def run_cell(folder, cell, **options):
    return launch(folder, cell.ranks, [cell.benchmark], inputs_of(cell), **options)


def make_fixtures():
    def make(name, ranks, arguments, deck):
        with tempfile.TemporaryDirectory() as folder:
            text = launch(Path(folder), ranks, arguments, {"hpccinf.txt": deck} if deck else {}).text
        (FIXTURES / f"{name}.txt").write_text(text)

    deck = inputs_of(cell_of("hpl"), nb=32)["hpccinf.txt"]

    def edited(changes):
        return "".join(f"{changes.get(number, line)}\n" for number, line in enumerate(deck.splitlines(), 1))

    for name in BENCHMARKS:
        make(name, 2, [name], deck)
    make("hpl-no-deck", 2, ["hpl"], "")
    for name in ("hpl", "fft"):
        make(f"{name}-failed", 2, [name], edited({13: "1e-9" if name == "hpl" else "0.1"}))
    make("whole", 2, [], deck)
    make("whole-again", 2, [], deck)
    make("whole-small-grid", 2, [], edited({12: "1"}))
    make("whole-two-sizes", 2, [], edited({5: "2", 6: "200 400"}))
    make("whole-one-rank", 1, [], edited({12: "1"}))


if __name__ == "__main__":
    make_fixtures()
