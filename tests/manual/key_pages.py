"""A page for the keys of each kind of file, from its model."""

import json

from hpcc_study.config.mpi import MpiFile
from hpcc_study.config.private_network import PrivateNetwork
from hpcc_study.config.runtime_keys import RuntimeFile
from hpcc_study.config.site import Site
from hpcc_study.config.study import Study
from hpcc_study.workloads.file_keys import BenchmarkFile
from hpcc_study.workloads.formats.file import FormatFile
from manual.markdown import from_source, generated_page, table

# Each kind of file, with its model and the page that has examples.
KINDS = {
    "study": (Study, "docs/guide/1-first-run.md#write-a-study"),
    "site": (Site, "docs/reference/clusters.md"),
    "runtime": (RuntimeFile, "docs/guide/4-add-a-runtime.md"),
    "benchmark": (BenchmarkFile, "docs/guide/3-your-application.md#a-benchmark-file"),
    "format": (FormatFile, "docs/guide/5-after-an-upgrade.md#runs-made-elsewhere"),
    "mpi": (MpiFile, "docs/reference/clusters.md#mpi"),
    "network": (PrivateNetwork, "docs/reference/private-network.md"),
}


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
    return f"`{key}`", from_source(default.removesuffix(".")) or "none", from_source(meaning)


def tables(model, models, path=""):
    """Yield the table of a model's keys, and then those of the tables inside it."""
    keys, required = model["properties"], model.get("required", ())
    inner = {key: found for key, about in keys.items() if (found := inner_table(path + key, about))}
    rows = [
        row(key, about, key in required, inner[key][0] if key in inner else "") for key, about in keys.items()
    ]
    yield table(("key", "default", "meaning"), rows)
    for heading, name in inner.values():
        yield from (f"## `{heading}`", from_source(models[name]["description"]))
        yield from tables(models[name], models, f"{heading.strip('[]')}.")


def page(kind):
    model, examples = KINDS[kind]
    schema = model.model_json_schema()
    return generated_page(
        f"the docstrings of {model.__module__}",
        f"Keys of {'an MPI' if kind == 'mpi' else f'a {kind}'} file",
        from_source(
            f"{examples} has examples, and docs/reference/limits.md#values-and-text the forms of values."
        ),
        *map(from_source, schema["description"].split("\n\n")[1:]),
        *tables(schema, schema.get("$defs", {})),
    )
