"""Run an R script on a results folder."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from hpcc_study.analyse.options import Options
from hpcc_study.errors import InputError, StudyError, last_lines, suggest
from hpcc_study.provision.tools import rscript
from hpcc_study.resources import ROOT
from hpcc_study.store.files import write_table
from hpcc_study.store.folder import Results
from hpcc_study.store.measurements import Row, read_measurements
from hpcc_study.store.schema import MEASUREMENTS

SCRIPTS = ROOT / "stats" / "scripts"


@cache
def _utf8_locale() -> str:
    """C.UTF-8, which older systems lack; there, an English one."""
    listing = ""
    if program := shutil.which("locale"):
        listing = subprocess.run([program, "-a"], capture_output=True, check=False).stdout.decode("latin-1")
    names = sorted(re.findall(r"^(?:C|en_\w+)\.utf-?8$", listing, re.MULTILINE | re.IGNORECASE))
    return str(names[0]) if names else "C.UTF-8"


def _checked_rows(results: Results, options: Options) -> list[Row]:
    file = results / "measurements.csv"
    if results.path.is_file():
        raise InputError(f"{results.path} is a file. Name the folder that holds measurements.csv.")
    if not results.path.is_dir():
        raise InputError(f"There is no folder {results.path}. Name a results folder, such as results/quick.")
    if not file.exists():
        raise InputError(
            f"{results.path} has no measurements.csv. Run 'hpcc-study sweep', 'collect' or 'import'."
        )
    try:
        declared = {str(runtime["name"]) for runtime in results.manifest().get("runtimes") or []}
    except (KeyError, TypeError):
        raise InputError(
            f"{results / 'manifest.json'}: each of 'runtimes' needs a 'name'. Restore it from a copy."
        ) from None
    rows = read_measurements(file, declared)
    runtimes = declared | {row["runtime"] for row in rows}
    if options.baseline is not None and options.baseline not in runtimes:
        hint = suggest(options.baseline, runtimes) if runtimes else "It has no measurements."
        raise InputError(f"--baseline: {results.path} has no runtime {options.baseline!r}. {hint}")
    return rows


def _failure(script: Path, done: subprocess.CompletedProcess[str]) -> StudyError:
    if found := re.search(r"Bad input: (.*)", done.stderr):
        return InputError(found[1])
    if found := re.search(r"Cannot write .*", done.stderr):
        return StudyError(f"{found[0]}. Nothing was lost: mend that and run the command again.")
    if done.returncode < 0:
        return StudyError(f"R was ended by signal {-done.returncode}. It may have run out of memory.")
    return StudyError(f"R failed in {script.name}:\n{last_lines(done.stderr or done.stdout)}")


def run_r(script: Path, results: Results, options: Options, *extra: str | Path) -> str:
    """Run `script` with the arguments that `study_from_args` reads, then `extra`, and return its output."""
    rows = _checked_rows(results, options)
    program, environment = rscript()
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        plain = Path(scratch) / "measurements.csv"
        write_table(plain, MEASUREMENTS, ([row[column] for column in MEASUREMENTS] for row in rows))
        chosen = ["-" if x is None else str(x) for x in (options.baseline, options.alpha, options.margin)]
        try:
            done = subprocess.run(
                [program, script.absolute(), results.path.absolute(), plain, *chosen, *extra],
                env=environment | {"LC_ALL": _utf8_locale(), "LANGUAGE": "en"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
            )
        except OSError as error:
            raise StudyError(f"Cannot start {program}: {error.strerror}.") from None
    if done.returncode != 0:
        raise _failure(script, done)
    return done.stdout
