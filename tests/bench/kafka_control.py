"""Whether Kafka's control holds zero: python tests/bench/kafka_control.py FOLDER [--studies 8]

Runs the shipped study `kafka` several times, each into a new folder and so with a new seed, and prints the control's
interval. It fails if more than one in eight leave out zero. A study takes about 7 minutes.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from as_user import table


def control_holds(out):
    """Run one study, and print its control's interval."""
    for words in (["sweep", "kafka", "--no-report", "--out", out], ["compare", out]):
        with out.with_suffix(".log").open("a") as log:
            subprocess.run([sys.executable, "-m", "hpcc_study", *words], stdout=log, stderr=log, check=True)
    (row,) = (row for row in table(out / "summary.csv") if row["runtime"] == "native-control")
    middle, low, high = (float(row[key]) for key in ("overhead_pct", "ci_low_pct", "ci_high_pct"))
    seed = json.loads((out / "manifest.json").read_text())["seed"]
    holds = low <= 0 <= high
    print(
        f"seed {seed}: {middle:+.1f}% ({low:+.1f} to {high:+.1f}), {'holds' if holds else 'LEAVES OUT'} zero; "
        f"baseline {float(row['baseline_mean']):.2f} ms; load {os.getloadavg()[1]:.1f} over 5 minutes",
        flush=True,
    )
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the studies")
    parser.add_argument("--studies", type=int, default=8)
    options = parser.parse_args()
    options.folder.mkdir(parents=True)
    held = sum(control_holds(options.folder / f"kafka-{n + 1}") for n in range(options.studies))
    print(f"The control held zero in {held} of {options.studies} studies.")
    sys.exit(8 * held < 7 * options.studies)
