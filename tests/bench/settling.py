"""Whether the shipped studies answer, on an idle machine: python tests/bench/settling.py [STUDY...] [--keep FOLDER]

Each study of TARGETS must settle three quarters of its pooled verdicts, in no more time than it took before it had a
budget. Any other gets its count, and what settling the rest would cost. The time is that of the whole `sweep`, with its
report, once everything is built. A control that differs must not do so again with a new seed.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from as_user import COMMAND, table
from hpcc_study.resources import HPCC_CONFIGS

# The seconds of each study with a fixed number of whole launches, on the machine of docs/studies/measured-here.md.
TARGETS = {
    "runtimes": 300,
    "isolation": 91,
    "networks": 288,
    "encryption": 320,
    "swarm": 463,
    "system": 195,
    "applications": 135,
}
OTHERS = {"launch": 360, "kafka": 420, "kubernetes": 480, "secure": 300, "storage": 360}
LEAST_SETTLED = 0.75


def sweep(study, out):
    """Return the seconds of a sweep. A folder that an earlier call has finished is not measured again."""
    note = out.with_suffix(".seconds")
    if not note.exists():
        with tempfile.TemporaryDirectory() as scratch, out.with_suffix(".log").open("w") as log:
            subprocess.run([*COMMAND, "build", study], cwd=scratch, stdout=log, stderr=log, check=False)
            began = time.perf_counter()
            subprocess.run([*COMMAND, "sweep", study, "--out", out], stdout=log, stderr=log, check=False)
            seconds = time.perf_counter() - began
        if not (out / "summary.csv").exists():
            raise RuntimeError(f"{study} gave no verdicts:\n{out.with_suffix('.log').read_text()[-2000:]}")
        note.write_text(str(seconds))
    return float(note.read_text())


def differing_controls(out):
    """Return the benchmarks whose control is `slower` or `faster`."""
    rows = table(out / "summary.csv")
    return {r["benchmark"] for r in rows if r["control"] == "true" and r["verdict"] in ("slower", "faster")}


def with_only(study, benchmarks, out):
    """Return the text of a study with only these benchmarks, and with their share of its budget."""
    text = (HPCC_CONFIGS / f"studies/{study}.toml").read_text()
    head, *sweeps = re.split(r"(?m)^(?=\[\[sweep\]\])", text)
    named = {name for each in tomllib.loads(text)["sweep"] for name in each["benchmarks"]}
    if not benchmarks <= named:  # A benchmark has stood in for one whose program this machine lacks.
        return text
    kept = []
    for each in sweeps:
        if names := [name for name in tomllib.loads(each)["sweep"][0]["benchmarks"] if name in benchmarks]:
            kept.append(re.sub(r"(?m)^benchmarks = .*", f"benchmarks = {json.dumps(names)}", each))
    runs = table(out / "runs.csv")
    share = sum(run["benchmark"] in benchmarks for run in runs) / len(runs)
    budget = json.loads((out / "manifest.json").read_text())["spending"]["budget"]
    seconds = min(budget, 45 + round(share * budget))  # The check and the jobs must be paid for again.
    return re.sub(r"(?m)^budget = .*", f'budget = "{seconds}s"', head) + "".join(kept)


def control_differs_again(study, benchmarks, out):
    """A new folder has a new seed."""
    again = out.with_name(f"{study}-again")
    (file := again.with_suffix(".toml")).write_text(with_only(study, benchmarks, out))
    sweep(file, again)
    twice = benchmarks & differing_controls(again)
    print(f"  the control differs in {', '.join(sorted(benchmarks))}; ", end="")
    print(f"with a new seed in {', '.join(sorted(twice)) or 'none'}")
    return bool(twice)


def describe(study, out, seconds):
    """Print how a study went, and return whether it met each of its targets."""
    runs, rows = table(out / "runs.csv"), table(out / "summary.csv")
    manifest = json.loads((out / "manifest.json").read_text())
    spending, before = manifest["spending"], (TARGETS | OTHERS).get(study)
    statuses = Counter(run["status"] for run in runs)
    unsettled = [row for row in rows if row["verdict"] == "inconclusive"]
    settled = len(rows) - len(unsettled)

    print(f"{study}: {seconds:.0f} s" + (f", against {before} s" if before else ""))
    print(f"  the jobs took {spending['spent']:.0f} s of the budget's {spending['budget']} s")
    print(f"  {statuses['ok']} of {len(runs)} launches are ok")
    for (status, cause), count in Counter((r["status"], r["cause"]) for r in runs).items():
        if status != "ok":
            print(f"    {count} {status}: {cause}")
    for each in manifest["unavailable"]:
        print(f"  left out: {each['name']}")
    print(f"  {settled} of {len(rows)} pooled verdicts are settled")
    for benchmark, count in Counter(row["benchmark"] for row in unsettled).items():
        print(f"    {count} open in {benchmark}")
    if unsettled:
        cost = spending["to_settle"]
        print(f"  settling the rest: {f'about {cost / 60:.0f} min more' if cost else 'no estimate'}")

    met = {"its launches": not statuses["failed"] and not statuses["invalid"]}
    if study in TARGETS:
        met |= {"its time": seconds <= before, "its verdicts": settled >= LEAST_SETTLED * len(rows)}
    return met


def missed_targets(study, folder):
    out = folder / study
    try:
        met = describe(study, out, sweep(study, out))
        if benchmarks := differing_controls(out):
            met["its control"] = not control_differs_again(study, benchmarks, out)
    except RuntimeError as error:
        print(error)
        met = {"its run": False}
    return [f"{study}: {name}" for name, is_met in met.items() if not is_met]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"default: {', '.join(TARGETS)}")
    parser.add_argument("--all", action="store_true", help=f"also {', '.join(OTHERS)}")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which to keep the results, and to find earlier ones"
    )
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    studies = dict.fromkeys([*(options.studies or TARGETS), *(OTHERS if options.all else ())])
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.keep or Path(scratch)).absolute()).mkdir(parents=True, exist_ok=True)
        missed = [target for study in studies for target in missed_targets(study, folder)]
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
