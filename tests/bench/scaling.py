"""Measure the suite's own cost on embedded clusters of 2 to 64 nodes: python tests/bench/scaling.py

The program is /bin/true, in turns, so all that is counted is the suite's. It prints a Markdown table.
"""

import gzip
import os
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import linear_regression, median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

from as_user import hpcc_study, table
from outside_slurm import stand_in, toml

NODES = (2, 8, 32, 64)
MANY_RANKS = 32  # on each of the fewest nodes
TARGET_NODES, TARGET_PPN = 1000, 128
BLOCKS, ROUNDS = 2, 40
LAUNCHES = 2 * BLOCKS

# For each step, this notes the clock ticks that the job and its first srun, which starts the agents, have used so far.
COUNTING_SRUN = """
if [[ $1 != -V ]]; then
  [[ -e $0.processes ]] || echo /proc/$PPID/stat /proc/$$/stat >"$0.processes"
  awk '{ ticks += $14 + $15 } END { print ticks }' $(<"$0.processes") >>"$0.steps"
fi
"""


class Cost(NamedTuple):
    nodes: int
    ppn: int
    steps: int  # of the job
    files: float  # of a launch, as are the bytes
    bytes: float
    between_turns_ms: float
    first_node_ms: float  # the CPU time of the job and of its agents' srun, for each turn
    other_bytes: float = 0  # without the files that hold a part for each rank
    rank_bytes: float = 0  # of one such part, compressed

    def row(self, remark=""):
        values = f"{self.steps} | {self.files:.0f} | {self.bytes / 1000:,.0f} | {self.between_turns_ms:,.1f}"
        return f"| {self.nodes:,} x {self.ppn}{remark} | {values} | {self.first_node_ms:,.1f} |"


def between_turns(results):
    """Return the median seconds from the start of one turn to that of the next, less the program's own time."""
    turns = sorted(
        (float(row["started"]), float(row["value"]), row["block"])
        for row in table(results / "rounds.csv")
        if row["metric"] == "elapsed_s" and int(row["round"]) > 1
    )
    return median(
        following - started - seconds
        for (started, seconds, block), (following, _, next_block) in pairwise(turns)
        if block == next_block
    )


def first_node_seconds(results, ticks):
    """Return the CPU time of a turn, from that of the whole first block. It lies between two steps."""
    rounds = table(results / "rounds.csv") + table(results / "sustained.csv")
    turns = sum(row["block"] == "1" and row["metric"] == "elapsed_s" for row in rounds)
    return (ticks[-2] - ticks[-3]) / os.sysconf("SC_CLK_TCK") / turns


def compressed_size(file):
    return file.stat().st_size if file.suffix == ".gz" else len(gzip.compress(file.read_bytes()))


def sweep(folder, nodes, ppn):
    (folder / "empty.toml").write_text(toml({"mpi": False, "program": "/bin/true", "has_rounds": True}))
    top = {"runtimes": ["native"], "control": True, "repetitions": BLOCKS}
    cell = {"benchmarks": ["empty.toml"], "nodes": nodes, "ppn": ppn, "threads": 1, "rounds": ROUNDS}
    (folder / "study.toml").write_text(f"{toml(top)}[[sweep]]\n{toml(cell)}")
    (folder / "site.toml").write_text(toml({"max_nodes": nodes, "cores_per_socket": max(2, ppn)}))
    env = os.environ | stand_in(folder, "srun", f'{COUNTING_SRUN}exec {shutil.which("srun")} "$@"')
    words = "sweep", "study.toml", "--site", "site.toml", "--out", "out", "--no-report", "--no-check"
    hpcc_study(*words, cwd=folder, env=env)
    if [run["status"] for run in table(folder / "out/runs.csv")] != ["ok"] * LAUNCHES:
        sys.exit(f"On {nodes} nodes of {ppn}, a launch failed or a block gave up its turns.")
    return folder / "out"


def measure(nodes, ppn):
    with tempfile.TemporaryDirectory() as scratch:
        results = sweep(Path(scratch), nodes, ppn)
        ticks = [int(line) for line in Path(scratch, "bin/srun.steps").read_text().split()]
        sizes = {file: file.stat().st_size for file in (results / "runs").rglob("*") if file.is_file()}
        of_ranks = [file for file in sizes if file.name.startswith("launch-process-")]
        return Cost(
            nodes,
            ppn,
            steps=len(ticks),
            files=len(sizes) / LAUNCHES,
            bytes=sum(sizes.values()) / LAUNCHES,
            between_turns_ms=1000 * between_turns(results),
            first_node_ms=1000 * first_node_seconds(results, ticks),
            other_bytes=sum(size for file, size in sizes.items() if file not in of_ranks) / LAUNCHES,
            rank_bytes=sum(map(compressed_size, of_ranks)) / LAUNCHES / (nodes * ppn),
        )


def predict(by_nodes, full):
    """Return the cost at the target size. `full` has more ranks than the first of `by_nodes`."""

    def at_target(values):
        slope, intercept = linear_regression([cost.nodes for cost in by_nodes], values)
        return intercept + slope * TARGET_NODES

    size = at_target([cost.other_bytes for cost in by_nodes]) + full.rank_bytes * TARGET_NODES * TARGET_PPN
    first_node = at_target([cost.first_node_ms for cost in by_nodes])
    between = by_nodes[0].between_turns_ms + first_node
    return Cost(TARGET_NODES, TARGET_PPN, by_nodes[-1].steps, by_nodes[-1].files, size, between, first_node)


def main():
    by_nodes, full = [measure(nodes, 1) for nodes in NODES], measure(NODES[0], MANY_RANKS)
    print("| nodes x ranks | steps | files | kB | ms between turns | ms of the first node's CPU a turn |")
    print("| --- | --- | --- | --- | --- | --- |")
    for cost in (*by_nodes, full):
        print(cost.row())
    print(predict(by_nodes, full).row(", predicted"))
    print(
        f"\nThe steps are those of a job with {LAUNCHES} launches, and the files and bytes those of a launch with "
        f"{ROUNDS} rounds. The prediction keeps the steps and files, and adds {full.rank_bytes:.0f} compressed bytes "
        f"for each rank. Here all nodes and ranks share {len(os.sched_getaffinity(0))} CPUs, while real ones work at "
        "the same time. So the predicted time between turns is that on 2 nodes, plus the first node's CPU time on a "
        "straight line through the measured ones."
    )
    if len({(cost.steps, cost.files) for cost in (*by_nodes, full)}) > 1:
        return "The steps or the files grow with the nodes or the ranks."
    if full.first_node_ms > by_nodes[-1].first_node_ms:
        return "The first node works as much for a rank as for a node."
    return 0


if __name__ == "__main__":
    sys.exit(main())
