"""Time `report` on made-up studies, and fail beyond its limits: python tests/bench/report_speed.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from report import synthetic

MOST_BYTES = 10**9


def within_limits(study, most_seconds):
    launches = len(study.cells) * study.blocks * len(study.runtimes)
    with tempfile.TemporaryDirectory() as scratch:
        folder = study.write(Path(scratch))
        program = Path(sys.executable).with_name("hpcc-study")
        start = time.perf_counter()
        process = subprocess.Popen([program, "report", folder], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        figures = len(list(folder.glob("figures/*.png")))
    peak = usage.ru_maxrss * 1024
    good = process.returncode == 0 and seconds < most_seconds and peak < MOST_BYTES
    print(
        f"report: {launches:,} synthetic launches, {figures} figures: {seconds:.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} CPU s), largest process {peak / 1e6:.0f} MB; "
        f"limits {most_seconds} s and 1 GB: {'met' if good else 'NOT MET'}"
    )
    return good


if __name__ == "__main__":
    outcomes = [within_limits(synthetic.quick(), 30), within_limits(synthetic.large(), 90)]
    sys.exit(0 if all(outcomes) else 1)
