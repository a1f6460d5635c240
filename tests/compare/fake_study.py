"""Made-up measurements with known overheads, and the compare command to run on them."""

import csv
import json
import random

import typer
from typer.testing import CliRunner

from hpcc_study.cli.compare import compare
from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.store.files import write_table
from hpcc_study.store.folder import Results
from hpcc_study.store.schema import MEASUREMENTS

HEADLINES = {
    "hpl": ("HPL_Tflops", "Tflop/s", 0.0312),
    "randomaccess": ("MPIRandomAccess_GUPs", "GUP/s", 0.004),
}


def rows(slowdowns, *, blocks=5, noise=0.005, ppns=(1, 2), benchmarks=("hpl",)):
    chance = random.Random(1)
    table = []
    for benchmark in benchmarks:
        metric, unit, rate = HEADLINES[benchmark]
        for ppn in ppns:
            for block in range(1, blocks + 1):
                for runtime, slowdown in slowdowns.items():
                    factor = slowdown * chance.lognormvariate(0, noise)
                    launch = [f"{benchmark}-p{ppn}-b{block}-{runtime}", block, runtime]
                    launch += [benchmark, 1, ppn, 1, "divided", 2000]
                    table.append([*launch, metric, round(rate / factor, 9), unit, ppn])
                    table.append([*launch, "elapsed_s", round(1234.5 * factor, 4), "s", ppn])
    return table


def folder(path, table, **analysis):
    write_table(path / "measurements.csv", MEASUREMENTS, table)
    if analysis:
        (path / "manifest.json").write_text(
            json.dumps({"format_version": FORMAT_VERSION, "analysis": analysis})
        )
    return Results(path)


def run(*arguments):
    app = typer.Typer()
    app.command()(compare)
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
