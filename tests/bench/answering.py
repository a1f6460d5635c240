"""The first release's `quick` beside today's, on an idle machine: python tests/bench/answering.py [--runs 3]

The release also runs today's cells, so that like cells can be compared. An interval narrows with the root of the
time spent, so each benchmark's half-widths are scaled by that: all its jobs' time, shared out by its launches' time.
"""

import argparse
import csv
import json
import math
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, geometric_mean, median

from hpcc_study.resources import HPCC_CONFIGS, ROOT

RELEASE = "5ba19aa"
LEAST_NARROWING, LEAST_SETTLED, MOST_COST_ERROR, MOST_LAUNCH_ERROR = 3, 16, 0.25, 0.1


def table(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def make(checkout, *words):
    began = time.perf_counter()
    done = subprocess.run(["make", "-C", checkout, *words], capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    return time.perf_counter() - began


def sweep(checkout, study, out):
    """The seconds of `make sweep`, with everything built. A folder that is there already is not measured again."""
    if not (note := out.with_suffix(".seconds")).exists():
        make(checkout, "setup")
        subprocess.run(
            [checkout / ".venv/bin/hpcc-study", "build", study],
            cwd=out.parent,
            capture_output=True,
            check=True,
        )
        note.write_text(str(make(checkout, "sweep", f"STUDY={study}", f"RESULTS={out}")))
    return float(note.read_text())


def seconds_by_benchmark(out):
    own, spans = Counter(), defaultdict(list)
    for run in table(out / "runs.csv"):
        notes = (out / "runs" / run["run_id"] / "launch.txt").read_text()
        if wall := re.search(r"wall_us\t(\d+)", notes):
            own[run["benchmark"]] += int(wall[1]) / 1e6
            spans[run["job_id"]] += [float(run["started"]), float(run["started"]) + int(wall[1]) / 1e6]
    # The release logs no job's time. Leaving out its jobs' set-up counts in its favour.
    spending = json.loads((out / "manifest.json").read_text()).get("spending")
    jobs = [seconds for job, (_, seconds) in spending["jobs"].items() if job != "check"] if spending else []
    total = sum(jobs) or sum(max(times) - min(times) for times in spans.values())
    return {name: seconds * total / own.total() for name, seconds in own.items()}


def scaled_widths(out):
    widths, seconds = defaultdict(list), seconds_by_benchmark(out)
    for row in table(out / "summary.csv"):
        low, high = (math.log1p(float(row[key]) / 100) for key in ("ci_low_pct", "ci_high_pct"))
        widths[row["benchmark"]].append((high - low) / 2 * math.sqrt(seconds[row["benchmark"]]))
    return {name: geometric_mean(values) for name, values in widths.items()}


def narrowing(title, old, runs):
    before, after = scaled_widths(old), [scaled_widths(out) for out in runs]
    ratios = {name: before[name] / geometric_mean(widths[name] for widths in after) for name in before}
    overall = geometric_mean(ratios.values())
    print(f"{title}: {overall:.1f} times narrower ({', '.join(f'{n} {r:.1f}' for n, r in ratios.items())})")
    return overall


def launch_costs(folders):
    cells = defaultdict(lambda: defaultdict(list))
    for row in (
        row for out in folders for row in table(out / "measurements.csv") if row["metric"] == "launch_s"
    ):
        cells[row["runtime"]][row["run_id"].rpartition(f"-b{row['block']}-")[0]].append(float(row["value"]))
    return {runtime: fmean(map(median, own.values())) for runtime, own in cells.items()}


def describe(title, out, seconds):
    rows = table(out / "summary.csv")
    settled = sum(row["verdict"] != "inconclusive" for row in rows)
    print(f"{title}: {seconds:.0f} s, {settled} of {len(rows)} pooled verdicts", flush=True)
    return settled


def compare(folder, count):
    if not (release := folder / "release").exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=True)
        release.mkdir()
        subprocess.run(["tar", "-x", "-C", release], input=archive.stdout, check=True)
    like = folder / "like.toml"
    like.write_text(
        re.sub(r"budget = .*", "repetitions = 5", (HPCC_CONFIGS / "studies/quick.toml").read_text())
    )

    released = sweep(release, "quick", folder / "released")
    describe("The release's quick", folder / "released", released)
    describe("The release on today's cells", folder / "like", sweep(release, like, folder / "like"))
    runs, settled, met = [folder / f"today-{number}" for number in range(1, count + 1)], [], {}
    for out in runs:
        settled.append(describe("Today's quick", out, seconds := sweep(ROOT, "quick", out)))
        spending = json.loads((out / "manifest.json").read_text())["spending"]
        print(f"  expected {spending['expected']:.0f} s after its pilot, and took {spending['spent']:.0f} s")
        controls = {row["verdict"] for row in table(out / "summary.csv") if row["control"] == "true"}
        met[f"the time of {out.name}"] = seconds <= released
        met[f"the control of {out.name}"] = not controls & {"slower", "faster"}
        met[f"the expected cost of {out.name}"] = (
            abs(spending["expected"] / spending["spent"] - 1) <= MOST_COST_ERROR
        )
    met["the verdicts settled"] = median(settled) >= LEAST_SETTLED
    met["the narrowing"] = narrowing("On like cells", folder / "like", runs) >= LEAST_NARROWING
    narrowing("Against the release's own cells", folder / "released", runs)
    whole = launch_costs([folder / "like"])
    for runtime, seconds in launch_costs(runs).items():
        print(f"launch_s of {runtime}: {seconds:.3f} s in turns, {whole[runtime]:.3f} s whole")
        met[f"launch_s of {runtime}"] = abs(seconds / whole[runtime] - 1) <= MOST_LAUNCH_ERROR
    return [name for name, good in met.items() if not good]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of today's quick")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which to keep the results, and to find earlier ones"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        missed = compare((options.keep or Path(scratch)).absolute(), options.runs)
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)
