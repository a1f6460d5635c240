"""Time what the suite adds to launches, beside ReFrame on the same Slurm: python tests/bench/launching.py

Both tools launch the same program: `true`, to which the target applies, then one that starts and ends MPI.
"""

import argparse
import compileall
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from hpcc_study.resources import ROOT
from outside_slurm import Study, built_programs, outside_slurm, toml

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
REFRAME_CASES = """
import reframe as rfm
import reframe.utility.sanity as sn

@rfm.simple_test
class Empty(rfm.RunOnlyRegressionTest):
    number = parameter(range({launches}))
    valid_systems = valid_prog_environs = ["*"]
    executable = {program!r}
    env_vars = {env!r}

    @sanity_function
    def ran(self):
        return sn.assert_not_found(r"\\S", self.stderr)
"""


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def launch_seconds(study, log=""):
    """Of each launch, and of each warm-up in a job's log."""
    notes = log + "".join(file.read_text() for file in study.results.glob("runs/*/launch.txt"))
    return [int(microseconds) / 1e6 for microseconds in re.findall(r"wall_us[=\t](\d+)", notes)]


def ours(slurm, folder, program, mpi):
    study = Study(slurm, folder)
    keys = {"label": "Empty", "program": program, "headline": "launch_s"}
    (folder / "empty.toml").write_text(toml(keys))
    study.keys |= {"runtimes": ["native"], "control": False, "repetitions": LAUNCHES}
    study.cells |= {"benchmarks": ["launch" if mpi else "empty.toml"], "size": None}
    study.site["launcher"] = "srun"
    # With no MPI a launch runs and is collected like any other, but leaves no record, so it is not valid.
    seconds = timed(lambda: study.sweep(status=0 if mpi else 1))
    notes = [file.read_text() for file in study.results.glob("runs/*/launch.txt")]
    assert sum("exit\t0\n" in note for note in notes) == len(study.table("runs.csv")) == LAUNCHES
    return seconds


def reframe(slurm, folder, program, mpi):
    settings = Study(slurm, folder).site.items()
    env = {key.removeprefix("env."): value for key, value in settings if key.startswith("env.")}
    env |= {"SLURM_MPI_TYPE": "pmix"} if mpi else {}
    (folder / "site.py").write_text(REFRAME_SITE)
    (folder / "cases.py").write_text(REFRAME_CASES.format(launches=LAUNCHES, program=program, env=env))
    command = [Path(sys.executable).with_name("reframe"), "-C", "site.py", "-c", "cases.py", "--run"]

    def run():
        assert (
            f"Ran {LAUNCHES}/{LAUNCHES}" in slurm.run(*command, cwd=folder, env={"HOME": str(folder)}).stdout
        )

    return timed(run)


def speedup(slurm, folder, program, runs, *, mpi):
    times = {ours: [], reframe: []}
    for run in range(runs):
        for tool, seconds in times.items():
            seconds.append(tool(slurm, folder / f"{tool.__name__}-{run}", program, mpi))
    own, peer = (statistics.median(seconds) for seconds in times.values())
    print(
        f"{LAUNCHES} launches of {'an empty MPI program' if mpi else 'true'}: {own:.2f} s, "
        f"and ReFrame {peer:.2f} s (medians of {runs}): {peer / own:.1f} times faster"
        + ("" if mpi else f" (target: {LEAST_SPEEDUP})")
    )
    return peer / own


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
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "runners", quiet=1)  # as pip has done for ReFrame
    with tempfile.TemporaryDirectory() as scratch, outside_slurm(2) as slurm:
        folder = Path(scratch)
        faster = speedup(slurm, folder / "true", shutil.which("true"), options.runs, mpi=False)
        speedup(slurm, folder / "mpi", str(built_programs() / "launch"), options.runs, mpi=True)
        job, launches = job_and_launches(slurm, folder / "long", options.size)

    print(
        f"a job: {job:.2f} s for {launches:.2f} s of launches and warm-ups: "
        f"{job / launches:.3f} times (target: at most {MOST_WALL_RATIO})"
    )
    return faster < LEAST_SPEEDUP or job / launches > MOST_WALL_RATIO


if __name__ == "__main__":
    sys.exit(main())
