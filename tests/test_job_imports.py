"""The job runs on compute nodes, whose interpreter has the standard library and nothing else."""

import ast
import sys
from importlib.util import resolve_name

from hpcc_study.resources import ROOT

JOB = ROOT / "runners/hpcc_study/job"


def foreign_imports(text, package):
    """The modules that a source file imports from outside the standard library and the job's package."""
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    others = [name for name in names if name.split(".")[0] not in sys.stdlib_module_names]
    return [name for name in others if name.split(".")[:2] != ["hpcc_study", "job"]]


def test_each_form_of_import_is_seen():
    text = "import os, rich\nfrom . import plan\nfrom .. import errors\ndef f():\n    from typer import run"
    assert foreign_imports(text, "hpcc_study.job") == ["rich", "hpcc_study.errors", "typer.run"]


def test_the_job_imports_only_the_standard_library_and_itself():
    found = {}
    for file in JOB.rglob("*.py"):
        names = foreign_imports(file.read_text(), ".".join(file.parent.relative_to(ROOT / "runners").parts))
        if file.match("job/nodes/pod*.py"):  # These run on the user's machine, so they may use a library.
            names = [name for name in names if name.startswith("hpcc_study")]
        found[str(file.relative_to(JOB))] = names
    assert "nodes/base.py" in found
    assert {file: names for file, names in found.items() if names} == {}
