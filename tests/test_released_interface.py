"""Every command, flag, key, Make target and shipped name of release 1.0.0 is still there."""

import json
import re
from pathlib import Path

import pytest
import typer.main

from hpcc_study.cli.main import app
from hpcc_study.resources import DEFINITIONS, ROOT
from plan.desk import command

RELEASED = json.loads(Path(__file__).with_name("released-1.0.0.json").read_text())


def flags(group, name=""):
    own = [flag for p in group.params for flag in (*p.opts, *p.secondary_opts) if flag.startswith("-")]
    found = [name, *(f"{name} {flag}" for flag in own)]
    for child, inner in getattr(group, "commands", {}).items():
        found += flags(inner, f"{name} {child}")
    return [text.strip() for text in found if text]


def keys(kind):
    schema = json.loads(command("schema", kind).out)
    tables = {kind: schema} | schema.get("$defs", {})
    return [f"{table}.{key}" for table, about in tables.items() for key in about["properties"]]


def interface():
    shipped = (
        "definitions/runtimes",
        "definitions/benchmarks",
        "hpcc_configs/studies",
        "slurm_scripts/sites",
    )
    return {
        "flags": flags(typer.main.get_command(app)),
        "keys": [key for kind in ("study", "site", "runtime", "benchmark") for key in keys(kind)],
        "targets": re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE),
        "names": sorted(
            str(f.relative_to(ROOT)) for folder in shipped for f in (ROOT / folder).glob("*.toml")
        ),
    }


@pytest.mark.parametrize("part", RELEASED)
def test_nothing_is_gone(part):
    assert RELEASED[part] and not set(RELEASED[part]) - set(interface()[part])


def test_the_hybrid_definition_still_builds_from_its_own_folder():
    copied = re.findall(r"^    (\w+) /opt/source/\1$", (DEFINITIONS / "hybrid.def").read_text(), re.MULTILINE)
    assert len(copied) == 4 and all((DEFINITIONS / name).is_dir() for name in copied)
