"""Run an R script on a results folder."""

import glob
import subprocess
import tempfile
from pathlib import Path

from hpcc_study.analyse.clean_copy import clean_copy
from hpcc_study.analyse.options import Options
from hpcc_study.analyse.round_index import write_round_indexes
from hpcc_study.analyse.session import r_command, run_in_session
from hpcc_study.errors import InputError, StudyError, last_lines, suggest
from hpcc_study.provision.tools import repair_r
from hpcc_study.resources import ROOT
from hpcc_study.store import folder
from hpcc_study.store.files import write_table
from hpcc_study.store.folder import Results
from hpcc_study.store.measurements import Row, read_measurements
from hpcc_study.store.schema import MEASUREMENTS

SCRIPTS = ROOT / "stats" / "scripts"  # These need none of the report's packages.

_BAD_INPUT, _CANNOT_WRITE = 2, 3  # These are the exit statuses of the R scripts.


def _nearby(path: Path) -> str:
    """Point to a results folder that holds this path, lies in it, or has a longer name."""
    near = [path.parent, *sorted(path.glob("*"))]
    if not path.exists():
        near += sorted(path.parent.glob(f"{glob.escape(path.name)}*"))
    found = next((each for each in near if (each / folder.MEASUREMENTS).is_file()), None)
    return f"Did you mean {found}?" if found else ""


def checked_rows(results: Results, options: Options) -> list[Row]:
    file = results / folder.MEASUREMENTS
    if results.path.is_file():
        raise InputError(f"{results.path} is a file. Name the folder that holds {file.name}.")
    if not results.path.is_dir():
        hint = _nearby(results.path) or "Name a results folder, such as results/quick."
        raise InputError(f"There is no folder {results.path}. {hint}")
    if not file.exists():
        hint = _nearby(results.path) or "Name a folder that 'sweep', 'collect' or 'import' has written."
        raise InputError(f"{results.path} has no {file.name}. {hint}")
    declared = {runtime.name for runtime in results.manifest().runtimes or []}
    rows = read_measurements(file, declared)
    runtimes = declared | {row["runtime"] for row in rows}
    if options.baseline is not None and options.baseline not in runtimes:
        hint = suggest(options.baseline, runtimes) if runtimes else "It has no measurements."
        raise InputError(f"--baseline: {results.path} has no runtime {options.baseline!r}. {hint}")
    return rows


def plain_measurements(results: Results, options: Options, file: Path) -> Path:
    """Write the measurements in the one form that R reads."""
    rows = checked_rows(results, options)
    write_table(file, MEASUREMENTS, ([row[column] for column in MEASUREMENTS] for row in rows))
    write_round_indexes(results, file)
    return file


def _failure(script: Path, done: subprocess.CompletedProcess[str]) -> StudyError:
    # R's message is its last line, and a colon ends the label of bad input.
    message = done.stderr.strip().rpartition("\n")[2]
    if done.returncode == _BAD_INPUT:
        return InputError(message.partition(": ")[2] or message)
    if done.returncode == _CANNOT_WRITE:
        return StudyError(f"{message.rstrip('.')}. Nothing was lost: fix that and run the command again.")
    if done.returncode < 0:
        return StudyError(f"R was ended by signal {-done.returncode}. It may have run out of memory.")
    return StudyError(f"R failed in {script.name}:\n{last_lines(done.stderr or done.stdout)}")


def _attempt(arguments: list[str | Path], for_report: bool) -> subprocess.CompletedProcess[str]:
    program, environment = r_command(for_report=for_report)
    try:
        return subprocess.run(
            [program, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        return subprocess.CompletedProcess(program, 127, "", f"Cannot start {program}: {error.strerror}.")


def run_script(script: Path, *given: str | Path) -> str:
    """Run `script`, in the context's R session if there is one, and return its output."""
    arguments: list[str | Path] = [script.absolute(), *given]
    for_report = script.parent != SCRIPTS
    if (printed := run_in_session(arguments, for_report=for_report)) is not None:
        return printed
    done = _attempt(arguments, for_report)
    if done.returncode != 0 and repair_r(for_report=for_report):
        done = _attempt(arguments, for_report)
    if done.returncode != 0:
        raise _failure(script, done)
    return done.stdout


def run_r(
    script: Path, results: Results, options: Options, *extra: str | Path, for_people: bool = True
) -> str:
    """Run `script` with the arguments that `study_from_args` reads, then `extra`, and return its output."""
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        if for_people:
            results = clean_copy(results, Path(scratch, "clean"))
        plain = plain_measurements(results, options, Path(scratch) / folder.MEASUREMENTS)
        chosen = ["-" if x is None else str(x) for x in (options.baseline, options.alpha, options.margin)]
        return run_script(script, results.path.absolute(), plain, *chosen, *extra)
