"""definitions/files.csv and json_keys.csv describe all that the suite writes."""

import json
import re
import shutil

import pytest

from hpcc_study.resources import ROOT, definition_rows
from plan.desk import command

STORED = ROOT / "tests/store"


def is_declared(path, part):
    """Capitals stand for any name, and a folder's entry for all that is in it."""
    declared = [
        each for row in definition_rows("files.csv") if row["part"] == part for each in row["paths"].split()
    ]
    patterns = (
        re.sub("[A-Z]+", "[^/]+", re.escape(each)) + (".*" if each.endswith("/") else "") for each in declared
    )
    return any(re.fullmatch(pattern, path) for pattern in patterns)


@pytest.mark.parametrize("name", ["format-3", "format-3-slices"])
def test_every_file_of_a_real_folder_is_declared(name):
    paths = [file.relative_to(STORED / name) for file in (STORED / name).rglob("*") if file.is_file()]
    in_launches = {path.name for path in paths if path.parts[0] == "runs"}
    assert "launch.txt" in in_launches
    assert {each for each in in_launches if not is_declared(each, "launch")} <= {
        "count",
        "hpccinf.txt",
        "hpccoutf.txt",
    }
    assert [path for path in paths if path.parts[0] != "runs" and not is_declared(str(path), "study")] == []


def keys_within(value, path):
    if isinstance(value, list):
        return {key for item in value for key in keys_within(item, path)}
    return keys_within(value[path[0]], path[1:]) if path else set(value)


@pytest.mark.parametrize(
    "name",
    ["plan", "status", *(pytest.param(each, marks=pytest.mark.slow) for each in ("compare", "explain"))],
)
def test_every_key_of_the_json_is_declared(tmp_path, name):
    folder = tmp_path / "results"
    if name == "plan":
        printed = command(name, "quick", "--out", str(folder), "--json").out
    else:
        printed = command(name, str(shutil.copytree(STORED / "format-3", folder)), "--json").out
    rows = [row for row in definition_rows("json_keys.csv") if row["command"] == name]
    assert rows
    for within in {row["within"] for row in rows}:
        declared = {key for row in rows if row["within"] == within for key in row["keys"].split()}
        found = keys_within(json.loads(printed), within.split())
        assert found and found <= declared, within
