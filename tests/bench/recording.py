"""What recording adds to a launch, and to its timed span: python tests/bench/recording.py [--pairs 200]

An MPI program of two ranks sleeps until its launch has taken about a second. It runs plainly, and under the timer with
the recorder, which also describes the process. The pairs are shuffled. The program times itself too, so anything that
the recorder did inside the timed span would show as a difference between the two clocks.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median, stdev

from hpcc_study.config.load import load_site
from hpcc_study.provision.programs import build_programs, build_timer
from hpcc_study.provision.toolchain import find_toolchain

PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  double started = MPI_Wtime();
  usleep(atoi(argv[1]));
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = MPI_Wtime() - started;
  MPI_Finalize();
  printf("own %.9f\n", seconds);
}
"""
MOST_SHARE, MOST_INSIDE_S = 0.02, 1e-4
MPIRUN = ["mpirun", "--allow-run-as-root", "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "-n", "2"]


def launch(folder, words):
    (folder / "record.txt").unlink(missing_ok=True)
    began = time.perf_counter()
    said = subprocess.run([*MPIRUN, *words], cwd=folder, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - began, max(map(float, re.findall(r"own (\S+)", said)))


def measure(folder, pairs, seconds):
    toolchain = find_toolchain(site := load_site(None))
    (folder / "sleep.c").write_text(PROGRAM)
    subprocess.run(["mpicc", "-O2", "sleep.c", "-o", "sleep"], cwd=folder, check=True)
    rest = seconds - median(launch(folder, ["./sleep", "0"])[0] for _ in range(5))
    plain = ["./sleep", str(max(0, round(1e6 * rest)))]
    root = 'read -r s </proc/$$/stat; set -- "$(echo "$s" | cut -d" " -f22)" "$@"; '
    root += 'export HPCC_STUDY_ROOT="$$ $1"; shift; exec "$@"'
    shell = ["sh", "-c", root, "sh", "env", f"HPCC_STUDY_DESCRIBE={folder}/description"]
    recorder = [
        f"HPCC_STUDY_RECORDER={build_programs(site.spec, toolchain)}",
        build_timer(site.spec, toolchain),
    ]
    ways, shuffler = {"plain": [*shell, *plain], "recorded": [*shell, *recorder, *plain]}, random.Random(1)
    for _ in range(pairs):
        taken = {}
        for name in shuffler.sample(list(ways), 2):
            taken[name], own = launch(folder, ways[name])
            if name == "recorded":
                inside = float(re.search(r"elapsed_s\t(\S+)", (folder / "record.txt").read_text())[1]) - own
        yield taken["plain"], taken["recorded"] - taken["plain"], inside


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=1, help="that a plain launch takes")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        walls, added, inside = zip(*measure(Path(scratch), options.pairs, options.seconds), strict=True)
    bound = fmean(added) + 1.972 * stdev(added) / len(added) ** 0.5
    print(f"A plain launch takes {fmean(walls):.3f} s. Recording adds {1e3 * fmean(added):.1f} ms to it,")
    print(f"and at most {1e3 * bound:.1f} ms (95%), which is {100 * bound / fmean(walls):.2f}%.")
    print(f"The recorded span is {1e6 * median(inside):.0f} us longer than the program's own (median).")
    sys.exit(bound > MOST_SHARE * fmean(walls) or median(inside) > MOST_INSIDE_S)
