import json
import tomllib

import pytest
from jsonschema import Draft202012Validator

from hpcc_study.resources import DEFINITIONS, HPCC_CONFIGS, SLURM_SCRIPTS
from plan.desk import command, site, study, sweep

SHIPPED = {
    "study": HPCC_CONFIGS / "studies",
    "site": SLURM_SCRIPTS / "sites",
    "runtime": DEFINITIONS / "runtimes",
}


def validator(kind):
    schema = json.loads(command("schema", kind).out)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("kind", SHIPPED)
def test_accepts_every_shipped_file_and_no_unknown_key(kind):
    checker, files = validator(kind), list(SHIPPED[kind].glob("*.toml"))
    assert files
    for file in files:
        table = tomllib.loads(file.read_text())
        checker.validate(table)
        assert not checker.is_valid(table | {"unknown": 1}), file


@pytest.mark.parametrize(
    ("kind", "text", "valid"),
    [
        ("study", study(sweep(benchmarks="hpl", nodes="auto", ppn=[1, "2-4"], threading="divided")), True),
        ("study", study(sweep(size=None, memory="70%"), margin=0.02, timeout="5m"), True),
        ("study", study(sweep(pnn=1)), False),
        ("study", study(sweep(threading="shared")), False),
        ("study", study(sweep(threading=["shared"])), False),
        ("study", study(sweep(benchmarks=[1])), False),
        ("study", study(runtimes=[]), False),
        ("study", study(repetitions=0), False),
        ("site", site(modules="mpi", max_time="2h") + "[env]\nA = 1\n[build]\ncflags = '-O2'", True),
        ("site", site() + "[build]\ncflag = '-O2'", False),
        ("site", site(launcher="mpiexec"), False),
        ("runtime", "command = 'env {program}'", False),
    ],
    ids=range(12),
)
def test_agrees_with_the_command(kind, text, valid):
    assert validator(kind).is_valid(tomllib.loads(text)) == valid
