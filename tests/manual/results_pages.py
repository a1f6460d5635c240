"""The pages of a results folder's tables and files, from their declarations in definitions/."""

from hpcc_study.model.warnings import WarningCode
from hpcc_study.resources import definition_rows
from manual.markdown import generated_page, names, table

_TABLES = """\
Tables are UTF-8 CSV with a header. An empty cell is a value that is not known or does not exist. Text that a spreadsheet
would take for a formula has a leading `'`. Each setting that a study [varies](study.md#sweep) is a further column, so
find a column by its name."""

_LAUNCH = """\
These are in `runs/RUN_ID/`, beside what the program wrote and the inputs that it changed. A text record has one
tab-separated key and value on a line, and a line without its end is ignored. A file over 64 KiB is kept as `NAME.gz`,
for `zless`, unless it hardly shrinks, up to 256 MiB of a launch."""

# The heading and the opening of each part of files.csv.
_PARTS = {
    "study": ("A results folder", ""),
    "launch": ("A launch", _LAUNCH),
    "search": ("A search", "These are in `explain/search/`."),
    "history": ("A history", "These are in the folder that `history` writes."),
}


def _column(row):
    where = " and ".join(f"`{name}.csv`" for name in row["only_in"].split())
    return names(row["columns"].split()) + (f" in {where}" if where else ""), row["type"], row["meaning"]


def columns_page():
    tables = [
        (f"`{r['table']}.csv`", r["row"], names(r["columns"].split())) for r in definition_rows("tables.csv")
    ]
    warnings = [(f"`{code}`", code.template) for code in WarningCode if code is not WarningCode.FORMAT]
    warnings.append((f"`{WarningCode.FORMAT}`", "one of a [format file](format.md)'s own `[warnings]`"))
    return generated_page(
        "definitions/tables.csv and columns.csv, and hpcc_study.model.warnings",
        "Tables and their columns",
        _TABLES,
        "## Tables",
        table(("file", "one row for each", "columns"), tables),
        "## Columns",
        table(("columns", "type", "meaning"), map(_column, definition_rows("columns.csv"))),
        "## Warning codes",
        table(("code", "text"), warnings),
    )


def _json_key(row):
    within = " in " + f"`{'.'.join(row['within'].split())}`" if row["within"] else ""
    return names(row["keys"].split()) + within, row["meaning"]


def files_page():
    parts = []
    for part, (heading, opening) in _PARTS.items():
        rows = [
            (names(r["paths"].split()), r["holds"]) for r in definition_rows("files.csv") if r["part"] == part
        ]
        parts += [f"## {heading}", opening, table(("path", "holds"), rows)]
    keys = definition_rows("json_keys.csv")
    for command in dict.fromkeys(row["command"] for row in keys):
        rows = [_json_key(row) for row in keys if row["command"] == command]
        parts += [f"## `{command} --json`", table(("keys", "meaning"), rows)]
    return generated_page("definitions/files.csv and json_keys.csv", "Files and JSON", *parts)
