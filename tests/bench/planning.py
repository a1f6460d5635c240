"""Time `hpcc-study plan` beside ReFrame's dry run: python tests/bench/planning.py [--cases 200]

Each figure is of a whole process, start-up included, writing into an empty folder. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BIN = Path(sys.executable).parent

STUDY = """
runtimes = ["native", "apptainer-bind"]
repetitions = {repetitions}
[[sweep]]
benchmarks = ["hpl", "ptrans"]
nodes = "1-25"
ppn = "2-10:2"
threads = 1
size = "10001-{last_size}"
"""

# Slurm and srun, so that ReFrame too writes a job script for each case. A dry run submits nothing.
REFRAME_SITE = {
    "systems": [
        {
            "name": "bench",
            "hostnames": [".*"],
            "partitions": [
                {"name": "all", "scheduler": "slurm", "launcher": "srun", "environs": ["builtin"]}
            ],
        }
    ],
    "environments": [{"name": "builtin"}],
}

REFRAME_CASES = """
import reframe as rfm
import reframe.utility.sanity as sn

@rfm.simple_test
class Empty(rfm.RunOnlyRegressionTest):
    case = parameter(range({cases}))
    valid_systems = valid_prog_environs = ["*"]
    executable = "true"
    sanity_patterns = sn.assert_true(1)
"""


def measure(command, folder, **options):
    """Wall seconds and peak MB."""
    with (folder / "log").open("w") as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, **options)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{command[0]} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def plan(cells, launches, repeats):
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            text = STUDY.format(repetitions=launches // cells // 2, last_size=10_000 + cells // 250)
            (folder / "study.toml").write_text(text)
            runs.append(measure([BIN / "hpcc-study", "plan", "study.toml", "--site", "das5"], folder))
            if (folder / "results/study/plan.csv").read_text().count("\n") - 1 != launches:
                sys.exit(f"The plan does not have {launches} launches.")
    seconds, megabytes = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
    print(
        f"plan: {launches:>7,} launches in {cells:>6,} cells: {seconds:5.2f} s, {megabytes:3.0f} MB",
        flush=True,
    )
    return seconds, megabytes


def reframe_per_case(cases):
    if not (BIN / "reframe").exists():
        sys.exit("ReFrame is missing. Run: pip install -e '.[bench]'")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "site.json").write_text(json.dumps(REFRAME_SITE))
        (folder / "cases.py").write_text(REFRAME_CASES.format(cases=cases))
        command = [BIN / "reframe", "-C", "site.json", "-c", "cases.py", "--dry-run"]
        seconds, megabytes = measure(command, folder, env=os.environ | {"HOME": scratch})
        if (written := len(list(folder.glob("stage/**/rfm_job.sh")))) != cases:
            sys.exit(f"ReFrame wrote {written} job scripts for {cases} cases.")
    print(
        f"ReFrame's dry run: {cases} cases: {seconds:.2f} s, {megabytes:.0f} MB, {1e3 * seconds / cases:.0f} ms a case"
    )
    return seconds / cases


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cases", type=int, default=200, help="ReFrame's cases (default 200; 0 leaves it out)"
    )
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs of each plan, for the median (default 3)"
    )
    options = parser.parse_args()
    peer = reframe_per_case(options.cases) if options.cases else None
    targets = {}
    for cells, more_cells in ((250, 250), (2500, 25_000)):
        seconds, megabytes = plan(cells, 10_000, options.repeats)
        growth = plan(more_cells, 100_000, options.repeats)[0] / seconds
        name = f"{cells:,} cells:"
        targets[f"{name} under 2 s and 200 MB"] = seconds < 2 and megabytes < 200
        targets[f"{name} ten times the launches cost {growth:.1f} times as much (at most 12)"] = growth <= 12
        if peer:
            ratio = peer / (seconds / 10_000)
            targets[f"{name} a launch is planned {ratio:,.0f} times faster than a case (at least 100)"] = (
                ratio >= 100
            )
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
