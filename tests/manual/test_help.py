"""`--help` is written for users, on every command."""

import re

import pytest
from typer.testing import CliRunner

from hpcc_study.cli.main import app
from manual.commands_page import COMMANDS

PYTHON_TYPE = r"<[^>]*>|\b(list|tuple|dict)\[|\b(str|int|bool|float|None)\b|x[<>]=|\{[A-Z.]+\}"


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_explains_every_parameter_and_shows_no_python_type(path):
    shown = CliRunner().invoke(app, [*path, "--help"], prog_name="hpcc-study")
    assert shown.exit_code == 0
    assert shown.output.startswith(" ".join(["Usage: hpcc-study", *path, "[OPTIONS]"]))
    assert re.search(PYTHON_TYPE, shown.output) is None
    for parameter in COMMANDS[path].params:
        assert parameter.help, parameter.name
        for flag in (*parameter.opts, *parameter.secondary_opts):
            assert flag in shown.output or not flag.startswith("-")


def test_a_switch_takes_no_value_and_a_default_is_shown():
    shown = CliRunner().invoke(app, ["run", "--help"]).output
    assert re.search(r"--mpi +The command", shown)
    assert re.search(r"--nodes N +Nodes of each launch. Default: 1\.", shown)
