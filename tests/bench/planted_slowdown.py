"""Whether a budget of 90 s finds a planted 8% in HPL, on an idle machine: python tests/bench/planted_slowdown.py"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from sweeps.test_budget import slower, spending, sweep, verdicts

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    sweep(folder, ["native", slower(folder, "slow", EXTRA="0.08")], "90s")
    found, spent = verdicts(folder)["slow"], spending(folder / "out")["spent"]
overhead, low, high = (float(found[key]) for key in ("overhead_pct", "ci_low_pct", "ci_high_pct"))
print(
    f"A planted 8% is {found['verdict']}: {overhead:+.1f}% ({low:.1f} to {high:.1f}), after {spent:.0f} s of jobs."
)
sys.exit(not (found["verdict"] == "slower" and 5 < overhead < 11 and spent <= 90))
