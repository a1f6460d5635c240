"""In any sequence of commands and accidents, no command makes a value unrecoverable that could be had before it."""

import csv
import random
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import typer

from as_user import COMMAND, hpcc_study
from hpcc_study.cli.status import collect
from hpcc_study.collect.pipeline import refreshed
from hpcc_study.collect.survey import survey
from hpcc_study.errors import StudyError
from hpcc_study.store.folder import Results
from hpcc_study.store.schema import USAGE

TABLES = ("measurements", "rounds", "sustained", "resources")
STUDY = """runtimes = ["native"]
control = true
repetitions = 2
[[sweep]]
benchmarks = ["pingpong"]
ppn = 2
size = 1024
rounds = 3
"""


def in_tables(folder):
    """The values in the whole rows of each table, and of each copy that the suite has kept of one."""
    found = set()
    for file in (file for name in TABLES for file in folder.glob(f"{name}*.csv")):
        for row in csv.DictReader(file.read_text().split("\n")[:-1]):
            values = {row["metric"]: row["value"]} if "metric" in row else {name: row[name] for name in USAGE}
            found |= {(row["run_id"], name, f"{float(value):.6g}") for name, value in values.items() if value}
    return found


def in_raw_output(folder, original):
    """The values that the launches' folders give by themselves."""
    copy = folder.with_name("raw-only")
    shutil.copytree(
        original, copy, ignore=shutil.ignore_patterns("runs", "runs.csv", *(f"{n}.csv" for n in TABLES))
    )
    (copy / "runs").symlink_to(folder / "runs")
    found = set()
    for launch in survey(Results(copy)).launches():
        rounds = (*launch.outcome.rounds, *launch.outcome.sustained)
        for values in (
            {m.metric: m.value for m in launch.measurements},
            launch.usage,
            *(r.values for r in rounds),
        ):
            found |= {(launch.run_id, name, f"{float(f'{value:.9g}'):.6g}") for name, value in values.items()}
            found |= {(launch.run_id, name, f"{value:.6g}") for name, value in values.items()}
    shutil.rmtree(copy)
    return found


def raw_files(folder):
    return {file: file.read_bytes() for file in folder.glob("runs/*/*") if file.is_file()}


def have_an_accident(folder, draw):
    kinds = [
        "runs",
        "runs/*",
        "runs/*/*",
        "runs/*/*",
        "logs",
        "plan.csv",
        "runs.csv",
        "environment.csv",
        ".tables",
    ]
    paths = sorted(folder.glob(draw.choice([*kinds, *(f"{name}.csv" for name in TABLES)])))
    for path in draw.sample(paths, min(len(paths), draw.choice([1, 1, 5]))):
        if path.is_dir():
            shutil.rmtree(path)
        elif draw.random() < 0.5:
            path.unlink()
        else:
            path.write_bytes(path.read_bytes()[: draw.randint(0, path.stat().st_size)])


def play(original, folder, seed, commands, steps):
    shutil.copytree(original, folder)
    draw = random.Random(seed)
    for _ in range(steps):
        for _ in range(draw.randint(1, 3)):
            have_an_accident(folder, draw)
        values, files = in_tables(folder), raw_files(folder)
        name = draw.choice(sorted(commands))
        commands[name](folder)
        assert files.items() <= raw_files(folder).items(), name
        assert not values - in_tables(folder) - in_raw_output(folder, original), name


def refresh(folder):
    """What `compare`, `report` and `explain` do before they start R."""
    with suppress(StudyError), refreshed(Results(folder), read_only=False):
        pass


def collecting(drop_untraced):
    def command(folder):
        with suppress(typer.Exit, StudyError):
            collect(folder, drop_untraced=drop_untraced)

    return command


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("name", ["format-1", "format-2-budget"])
def test_in_a_released_folder(tmp_path, name, seed):
    commands = {"refresh": refresh, "collect": collecting(False), "drop": collecting(True)}
    play(Path(__file__).parents[1] / "store" / name, tmp_path / "copy", seed, commands, steps=5)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    (folder / "study.toml").write_text(STUDY)
    hpcc_study("sweep", "study.toml", "--out", "out", "--no-report", cwd=folder)
    return folder / "out"


def as_typed(*words):
    def command(folder):
        arguments = [word.format(folder) for word in words]
        done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
        assert done.returncode in (0, 1, 2) and "Traceback" not in done.stderr, done.stderr

    return command


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
def test_with_every_command_as_users_type_it(measured, tmp_path, seed):
    commands = {name: as_typed(name, "{}") for name in ("collect", "compare", "report", "status")}
    commands["drop"] = as_typed("collect", "{}", "--drop-untraced")
    commands["sweep"] = as_typed("sweep", "{}/study.toml", "--out", "{}", "--no-report")
    play(measured, tmp_path / "copy", seed, commands, steps=8)
