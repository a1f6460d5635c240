"""Our ping-pong against NetPIPE's: two ranks on cores of their own, over TCP on loopback, in alternating order.

NetPIPE is given our number of round trips a trial. Exits 1 if, at some size, the median ratio of the
two latencies is more than 10% from 1. The machine should be otherwise idle.
"""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from hpcc_study.model.cell import Cell
from hpcc_study.workloads.catalog import load_benchmark
from workloads.real_programs import programs, run

MPIRUN = ["mpirun", "--timeout", "60", "--bind-to", "core", "--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]
MPIRUN += ["--mca", "btl_tcp_if_include", "lo"]
TRIALS = 3  # in both programs
TOLERANCE = 0.1


def ours(folder, size):
    done = run(folder, 2, programs() / "pingpong", size, mpirun=MPIRUN)
    outcome = load_benchmark("pingpong").parse(done.stdout, Cell("pingpong", 1, 2, 1, "", size), {})
    if outcome.status != "ok":
        sys.exit(f"pingpong: {outcome.reason}\n{done.stderr}")
    return outcome.values["latency_us"], int(re.match(r"\d+", outcome.work)[0]) // TRIALS


def netpipe(folder, size, round_trips):
    options = ["-l", size, "-u", size, "-p", 0, "-n", round_trips, "-o", "np.out"]
    done = run(folder, 2, "NPopenmpi", *options, mpirun=MPIRUN)
    if done.returncode:
        sys.exit(f"NPopenmpi: {done.stderr}")
    measured, _, seconds = (Path(folder) / "np.out").read_text().split()
    assert int(measured) == size
    return 1e6 * float(seconds)


def agrees(folder, size, pairs):
    _, round_trips = ours(folder, size)
    measure = {"ours": lambda: ours(folder, size)[0], "NetPIPE": lambda: netpipe(folder, size, round_trips)}
    latencies = {name: [] for name in measure}
    for pair in range(pairs):
        for name in sorted(measure, reverse=bool(pair % 2)):
            latencies[name].append(measure[name]())
    ratios = [mine / theirs for mine, theirs in zip(*latencies.values(), strict=True)]
    medians = ", ".join(f"{name} {statistics.median(values):.2f} us" for name, values in latencies.items())
    ratio = statistics.median(ratios)
    print(f"{size} bytes: {medians}; ours / NetPIPE {ratio:.3f}, {min(ratios):.3f} to {max(ratios):.3f}")
    return abs(ratio - 1) <= TOLERANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1 << 10, 1 << 20])
    parser.add_argument("--pairs", type=int, default=21)
    options = parser.parse_args()
    if not shutil.which("NPopenmpi"):
        sys.exit("NPopenmpi is not on PATH: apt-get install netpipe-openmpi")
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [agrees(folder, size, options.pairs) for size in options.sizes]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
