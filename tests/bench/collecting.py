"""Time `collect` on 10,000 launches, which are copies of real ones: python tests/bench/collecting.py"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from outside_slurm import Study, outside_slurm

LAUNCHES = 10_000
MOST_SECONDS = 5
BENCHMARKS = ["hpl", "stream", "ptrans", "randomaccess", "fft"]


def fill(study):
    """Run one block of each benchmark, and copy it to every block of a large plan."""
    study.keys |= {"runtimes": ["native"], "repetitions": 1}
    study.cells |= {"benchmarks": BENCHMARKS, "ppn": 2, "size": 500}
    study.sweep()
    originals = list((study.results / "runs").iterdir())
    study.keys["repetitions"] = LAUNCHES // len(originals)
    study.run("plan", *study.files())
    for original in originals:
        for block in range(2, study.keys["repetitions"] + 1):
            shutil.copytree(original, original.with_name(original.name.replace("-b1-", f"-b{block}-")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs, times = parser.parse_args().runs, []
    with tempfile.TemporaryDirectory() as scratch, outside_slurm() as slurm:
        fill(study := Study(slurm, Path(scratch)))
        for run in range(runs):
            began = time.perf_counter()
            # With an empty cache, no launch is remembered.
            study.run("collect", study.results, env={"HPCC_STUDY_CACHE": f"{scratch}/cache-{run}"})
            times.append(time.perf_counter() - began)
        study.assert_complete(LAUNCHES)
    seconds = statistics.median(times)
    print(
        f"collect: {LAUNCHES:,} launches in {seconds:.2f} s (median of {runs}; target: under {MOST_SECONDS})"
    )
    return seconds >= MOST_SECONDS


if __name__ == "__main__":
    sys.exit(main())
