"""Only the store, and the job that writes there, know where things are in a results folder."""

import ast
import re

from hpcc_study.resources import ROOT

NAMES = re.compile(
    r"manifest\.json|(plan|runs|measurements|environment|comparisons|summary)\.csv|(launch|record|extra)\.txt"
    r"|output\.log|import\.json|launch-spec|report\.html|stored_definitions|\.tables|^\.cancel$"
    r"|^(runs|logs|checks|figures)(/|$)|^slurm_scripts/(lib|runtimes|specs|blocks)"
)


def test_no_other_source_file_names_a_path_inside_it():
    found = []
    for file in (ROOT / "runners/hpcc_study").rglob("*.py"):
        package = file.relative_to(ROOT / "runners/hpcc_study").parts[0]
        nodes = [] if package in ("store", "job") else list(ast.walk(ast.parse(file.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
        found += [(file.name, text) for text in texts if isinstance(text, str) and NAMES.search(text)]
    assert found == [("image_files.py", "manifest.json")]  # That one is in an archive of an image.
