"""Read the manifest and the warnings of an earlier format as those of the current one, in memory.

A launch of format 1 has no stored spec either; `collect` works one out from the manifest.
"""

import re

from hpcc_study.model.manifest import Manifest
from hpcc_study.model.warnings import LaunchWarning, WarningCode

# Formats 1 and 2 stored a warning without its code. Their wording stays as it is here, whatever today's is.
_OLD_WORDING = {
    WarningCode.EXIT_STATUS: r"exit status \d+ after a complete run",
    WarningCode.CPU_MASK: r"rank \d+ ran on CPUs ",
    WarningCode.THREADS: r"rank \d+ had \S* (OpenMP|BLAS) thread",
    WarningCode.LEFT_PROCESSES: "(it|its block) left processes behind",
    WarningCode.HOSTS_PROGRAM: "its image lacks the program",
    WarningCode.UNUSED_VOLUME: "it wrote nothing in the encrypted folder",
    WarningCode.STATIC_MPI: "its MPI is linked statically",
    WarningCode.WITHOUT_TURNS: "it ran whole, without turns",
    WarningCode.EXTRA_METRIC: r"extra\.txt: ",
    WarningCode.NO_MEASUREMENT: r"\S+ is \S+, which is no measurement",
    WarningCode.CUT_ROW: "the last row is cut off",
    WarningCode.LOST_ROW: r"size \d+ follows ",
    WarningCode.IDLE_GRID: r"an order of \d+ in blocks",
    WarningCode.SMALL_GRID: "HPL's grid used ",
    WarningCode.FFT_SUBSET: "FFT used ",
    WarningCode.CUT_UPDATES: "RandomAccess did ",
    WarningCode.DEFAULT_DECK: "HPCC found no usable deck",
    WarningCode.BEST_OF_SEVERAL: "HPL and PTRANS report the best",
    WarningCode.UNKNOWN_RANKS: "the output does not say how many ranks",
    WarningCode.IDLE_RANKS: r"it used \d+ of ",
    WarningCode.UNEVEN_RANKS: r"its \d+ ranks do not divide",
    WarningCode.UNKNOWN_LAYOUT: "it is not compared with ",
    WarningCode.POSSIBLE_COPY: "it prints the same as ",
    WarningCode.OTHER_PROBLEM: r"\S+ is left out: ",
    WarningCode.KEPT_APART: "it ran with .*: it is kept apart as ",
    WarningCode.OTHER_SETTINGS: "it ran with ",
    WarningCode.OTHER_TUNING: r"\S+ ran with ",
}


def stored_warnings(texts: str, codes: str) -> list[LaunchWarning]:
    """The warnings in a row of runs.csv, from its cells `warnings` and `warning_codes`."""
    parts = texts.split("; ") if texts else []
    known = {code.value: code for code in WarningCode}
    stored = [known[word] for word in codes.split() if word in known]
    if len(stored) != len(parts):
        stored = [_old_code(text) for text in parts]
    return [LaunchWarning(code, text) for code, text in zip(stored, parts, strict=True)]


def _old_code(text: str) -> WarningCode:
    codes = (code for code, start in _OLD_WORDING.items() if re.match(start, text))
    return next(codes, WarningCode.FORMAT)  # Only a format file can word a warning freely.


def migrated(manifest: Manifest) -> Manifest:
    if manifest.format_version > 1 or not manifest.identity:
        return manifest
    # Format 1 knew a script, a library or a program by its absolute path, and format 2 by its contents.
    # The two fingerprints cannot be compared, so those entries are dropped.
    identity = manifest.identity
    by_path = {name for name, files in identity.get("a file of", {}).items() if files}
    by_path |= {runtime.name for runtime in manifest.runtimes or [] if "/" in (runtime.command or "")}
    programs = {name for name, keys in manifest.benchmarks.items() if "/" in str(keys.get("program"))}
    # Shipped runtimes have changed since. Such a folder takes no new launches, so that cannot mix two set-ups.
    dropped = {"runtime": set(identity.get("runtime", ())), "a file of": by_path, "benchmark": programs}
    kept = {
        kind: {name: value for name, value in values.items() if name not in dropped.get(kind, ())}
        for kind, values in identity.items()
    }
    kept["rounds of"] = dict.fromkeys(kept.get("deck of", ()), 1)
    return manifest.model_copy(update={"identity": kept})
