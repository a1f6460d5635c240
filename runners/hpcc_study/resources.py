"""Where the shipped source folders are: in the wheel, or at the top of the checkout."""

import csv
import os
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parent.parent

ROOT = _CHECKOUT if _PACKAGE.parent.name == "runners" else _PACKAGE / "data"
DEFINITIONS = ROOT / "definitions"
NATIVE = ROOT / "runners" / "native"
SLURM_SCRIPTS = ROOT / "slurm_scripts"
HPCC_CONFIGS = ROOT / "hpcc_configs"


@cache
def definition_rows(name: str) -> tuple[dict[str, str], ...]:
    """The rows of a CSV file in definitions/."""
    with (DEFINITIONS / name).open(encoding="utf-8", newline="") as file:
        return tuple(csv.DictReader(file))


def default_cache() -> Path:
    """Where tools, programs and images go unless a site names a `cache_dir`."""
    if chosen := os.environ.get("HPCC_STUDY_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hpcc-study"
