"""Time `status`, `collect` and `compare` on 100 times `quick`, after one new job: python tests/bench/large_folder.py

It runs `quick` first, unless --quick names its results. The large folder takes about 2 GB.
"""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hpcc_study.store.memory import SETTLED_NS

LAUNCHES = 20_800
MOST_SECONDS, MOST_BYTES = 30, 10**9
COMMAND = [sys.executable, "-m", "hpcc_study"]


class Copies:
    """Repeats all blocks of a finished study under further block numbers. Each repeat stands for one job."""

    def __init__(self, quick, folder):
        self.quick, self.folder = quick, shutil.copytree(quick, folder)
        with (quick / "plan.csv").open() as file:
            self.plan = list(csv.DictReader(file))
        self.step, self.count = max(int(row["block"]) for row in self.plan), 1
        self.launches = list((quick / "runs").iterdir())

    def renamed(self, run_id):
        return re.sub(
            r"-b(\d+)-", lambda found: f"-b{int(found[1]) + self.count * self.step}-", run_id, count=1
        )

    def add_job(self):
        for launch in self.launches:
            shutil.copytree(launch, self.folder / "runs" / self.renamed(launch.name))
        with (self.folder / "plan.csv").open("a") as file:
            csv.DictWriter(file, self.plan[0], lineterminator="\n").writerows(
                row
                | {"run_id": self.renamed(row["run_id"]), "block": int(row["block"]) + self.count * self.step}
                for row in self.plan
            )
        self.count += 1


def measure(*arguments):
    """Return the seconds, the most memory that the command and its R held at once, and what it printed."""
    began, most = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=output)
        while process.poll() is None:
            most = max(most, resident_bytes(process.pid))
            time.sleep(0.05)
        output.seek(0)
        printed = output.read()
    if process.returncode:
        sys.exit(f"{arguments[0]} failed:\n{printed}")
    return time.perf_counter() - began, most, printed


def resident_bytes(pid, parents=None):
    try:
        pages = Path(f"/proc/{pid}/statm").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    if pages == parents:  # Until it starts its program, a child shares its parent's memory.
        return 0
    own = int(pages.split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return own + sum(resident_bytes(child, pages) for child in children)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", type=Path, help="the results of quick")
    parser.add_argument("--launches", type=int, default=LAUNCHES)
    chosen, is_missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as scratch:
        if not (quick := chosen.quick):
            quick = Path(scratch, "quick")
            subprocess.run([*COMMAND, "sweep", "quick", "--out", quick, "--no-report", "--yes"], check=True)
        copies = Copies(quick, Path(scratch, "large"))
        while copies.count * len(copies.plan) < chosen.launches:
            copies.add_job()
        time.sleep(SETTLED_NS / 1e9)
        seconds, most, _ = measure("compare", copies.folder)
        print(f"The first compare, which reads everything: {seconds:.1f} s, {most / 1e6:.0f} MB", flush=True)
        for command in ("status", "collect", "compare"):
            copies.add_job()
            seconds, most, _ = measure(command, copies.folder)
            print(f"{command} after one new job: {seconds:.1f} s, {most / 1e6:.0f} MB", flush=True)
            is_missed |= seconds >= MOST_SECONDS or most >= MOST_BYTES
        counted = json.loads(measure("status", copies.folder, "--json")[2])["launches"]
        if counted != {"ok": copies.count * len(copies.plan)}:
            sys.exit(f"Not every launch counted: {counted}")
        rows = sum(1 for name in ("rounds.csv", "sustained.csv") for _ in (copies.folder / name).open("rb"))
    print(
        f"{counted['ok']:,} launches, {rows:,} rows of rounds (target: under {MOST_SECONDS} s and 1 GB each)"
    )
    return is_missed


if __name__ == "__main__":
    sys.exit(main())
