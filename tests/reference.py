"""Write the pages of docs/reference/ from the models of the files' keys. Run: .venv/bin/python tests/reference.py"""

import json
import re

from hpcc_study.config.mpi import MpiFile
from hpcc_study.config.private_network import PrivateNetwork
from hpcc_study.config.runtime_keys import RuntimeFile
from hpcc_study.config.site import Site
from hpcc_study.config.study import Study
from hpcc_study.resources import ROOT
from hpcc_study.workloads.file_keys import BenchmarkFile
from hpcc_study.workloads.formats.file import FormatFile

FOLDER = ROOT / "docs/reference"
COMMAND = ".venv/bin/python tests/reference.py"

# Each kind of file, with its model and the page that explains it.
KINDS = {
    "study": (Study, "studies.md"),
    "site": (Site, "sites.md"),
    "runtime": (RuntimeFile, "runtimes.md"),
    "benchmark": (BenchmarkFile, "benchmarks.md"),
    "format": (FormatFile, "formats.md"),
    "mpi": (MpiFile, "mpi.md"),
    "network": (PrivateNetwork, "private-network.md"),
}


def markdown(text):
    """Join the lines, put quoted values and placeholders in code type, and make links of the manual's pages."""
    text = " ".join(text.split()).replace("|", r"\|")
    text = re.sub(r'(`[^`]*`)|("[^"]*"|\{\w+\})', lambda found: found[1] or f"`{found[2]}`", text)
    return re.sub(r"docs/([\w-]+\.md)(#[\w-]+)?", r"[\1](../\1\2)", text)


def inner_table(path, about):
    """Return the heading and the model's name if the key holds a table of known keys, or several."""
    for shape in (about, *about.get("anyOf", ())):
        forms = {
            f"[{path}]": shape,
            f"[[{path}]]": shape.get("items"),
            f"[{path}.NAME]": shape.get("additionalProperties"),
        }
        for heading, form in forms.items():
            if isinstance(form, dict) and "$ref" in form:
                return heading, form["$ref"].rpartition("/")[2]
    return None


def row(key, about, is_required, heading):
    meaning, _, default = " ".join(about.get("description", "").split()).partition("Default: ")
    choices = [choice for shape in (about, *about.get("anyOf", ())) for choice in shape.get("enum", ())]
    if any(json.dumps(choice) not in meaning for choice in choices):
        meaning += f" One of {', '.join(map(json.dumps, choices))}."
    if heading:
        meaning += f" See `{heading}` below."
    if is_required:
        default = "required"
    elif not default and not heading and about.get("default") not in (None, "", [], {}):
        default = f"`{json.dumps(about['default'])}`"
    return f"| `{key}` | {markdown(default.removesuffix('.')) or 'none'} | {markdown(meaning)} |"


def tables(table, models, path=""):
    """Yield the lines of a table's keys, and then those of the tables inside it."""
    keys = table["properties"]
    inner = {key: found for key, about in keys.items() if (found := inner_table(path + key, about))}
    yield from ("| key | default | meaning |", "| --- | --- | --- |")
    for key, about in keys.items():
        yield row(key, about, key in table.get("required", ()), inner[key][0] if key in inner else "")
    for heading, name in inner.values():
        yield from ("", f"## `{heading}`", "", markdown(models[name]["description"]), "")
        yield from tables(models[name], models, f"{heading.strip('[]')}.")


def page(kind):
    model, guide = KINDS[kind]
    schema = model.model_json_schema()
    head = [
        f"<!-- Generated from the docstrings of {model.__module__} by: {COMMAND} -->",
        f"# Keys of {'an MPI' if kind == 'mpi' else f'a {kind}'} file",
        "",
        f"[{guide}](../{guide}) has examples.",
        "",
    ]
    return "\n".join([*head, *tables(schema, schema.get("$defs", {})), ""])


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for each in KINDS:
        (FOLDER / f"{each}.md").write_text(page(each))
