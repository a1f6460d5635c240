"""Time what the suite adds to launches, beside ReFrame on the same Slurm: python tests/bench/launching.py"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from outside_slurm import Study, outside_slurm

LAUNCHES = 20
LEAST_SPEEDUP = 3
MOST_WALL_RATIO = 1.03

# ReFrame's "squeue" scheduler is its Slurm back end for a cluster with no accounting database.
REFRAME_SITE = """
site_configuration = {
    "systems": [{
        "name": "cluster", "hostnames": [".*"],
        "partitions": [{"name": "nodes", "scheduler": "squeue", "launcher": "srun", "environs": ["plain"]}],
    }],
    "environments": [{"name": "plain"}],
}
"""
REFRAME_CASES = f"""
import reframe as rfm
import reframe.utility.sanity as sn

@rfm.simple_test
class Empty(rfm.RunOnlyRegressionTest):
    number = parameter(range({LAUNCHES}))
    valid_systems = valid_prog_environs = ["*"]
    executable = "true"
    sanity_patterns = sn.assert_true(1)
"""


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def launch_seconds(study, log=""):
    """Of each launch, and of each warm-up in a job's log."""
    notes = log + "".join(file.read_text() for file in study.results.glob("runs/*/launch.txt"))
    return [int(microseconds) / 1e6 for microseconds in re.findall(r"wall_us[=\t](\d+)", notes)]


def ours(slurm, folder):
    study = Study(slurm, folder)
    study.keys |= {"runtimes": ["native"], "control": False, "repetitions": LAUNCHES}
    study.cells |= {"benchmarks": ["launch"], "size": None}
    study.site["launcher"] = "srun"
    seconds = timed(study.sweep)
    study.assert_complete(LAUNCHES)
    print(f"sweep: {seconds:.2f} s, of which {sum(launch_seconds(study)):.2f} s in srun and MPI's start-up")
    return seconds


def reframe(slurm, folder):
    folder.mkdir()
    (folder / "site.py").write_text(REFRAME_SITE)
    (folder / "cases.py").write_text(REFRAME_CASES)
    command = [Path(sys.executable).with_name("reframe"), "-C", "site.py", "-c", "cases.py", "--run"]

    def run():
        assert (
            f"Ran {LAUNCHES}/{LAUNCHES}" in slurm.run(*command, cwd=folder, env={"HOME": str(folder)}).stdout
        )

    return timed(run)


def job_and_launches(slurm, folder, size):
    """The seconds from a job script's start to its end, and those of its launches and warm-ups."""
    study = Study(slurm, folder)
    study.keys |= {"runtimes": ["native"], "repetitions": 10}
    study.cells |= {"ppn": 2, "size": size}
    study.run("plan", *study.files())
    (script,) = study.results.glob("slurm_scripts/*.sh")

    # Slurm gives a job's times in whole seconds, so the script is run under bash's `time`.
    options = [line for line in script.read_text().splitlines() if line.startswith("#SBATCH")]
    (wrapper := folder / "timed.sh").write_text("\n".join(["#!/bin/bash", *options, 'time -p bash "$1"']))
    slurm.run("sbatch", "--wait", "--output=job.log", wrapper, script, cwd=folder)
    study.run("collect", study.results)
    study.assert_complete(20)

    log = (folder / "job.log").read_text()
    launches = launch_seconds(study, log)
    assert len(launches) == 22
    return float(re.search(r"^real (\S+)", log, re.MULTILINE)[1]), sum(launches)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--size", type=int, default=4000, help="HPL's N in the long job")
    options, times = parser.parse_args(), {ours: [], reframe: []}
    with tempfile.TemporaryDirectory() as scratch, outside_slurm(2) as slurm:
        folder = Path(scratch)
        first = Study(slurm, folder / "build")
        first.run("build", *first.files())
        for run in range(options.runs):
            for tool, seconds in times.items():
                seconds.append(tool(slurm, folder / f"{tool.__name__}-{run}"))
        job, launches = job_and_launches(slurm, folder / "long", options.size)

    own, peer = (statistics.median(seconds) for seconds in times.values())
    print(
        f"{LAUNCHES} empty launches: {own:.2f} s, and ReFrame {peer:.2f} s (medians of {options.runs}): "
        f"{peer / own:.1f} times faster (target: {LEAST_SPEEDUP})\n"
        f"a job: {job:.2f} s for {launches:.2f} s of launches and warm-ups: "
        f"{job / launches:.3f} times (target: at most {MOST_WALL_RATIO})"
    )
    return peer / own < LEAST_SPEEDUP or job / launches > MOST_WALL_RATIO


if __name__ == "__main__":
    sys.exit(main())
