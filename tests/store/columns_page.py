"""Write docs/columns.md from the declared columns and warnings: python tests/store/columns_page.py"""

from hpcc_study.model.warnings import WarningCode
from hpcc_study.resources import ROOT, definition_rows

PAGE = ROOT / "docs/columns.md"

_OPENING = """\
# Tables and their columns

`python tests/store/columns_page.py` writes this page from `definitions/tables.csv` and `definitions/columns.csv`,
which both Python and R read.

Tables are UTF-8 CSV with a header. An empty cell is a value that is not known or does not exist. Each setting that a
study [varies](studies.md#varying-a-setting) is a further column, so find a column by its name.
"""


def _names(words):
    return ", ".join(f"`{word}`" for word in words.split())


def _section(title, header, rows):
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}", "", *lines, ""])


def _column(row):
    where = " and ".join(f"`{table}.csv`" for table in row["only_in"].split())
    return _names(row["columns"]) + (f" in {where}" if where else ""), row["type"], row["meaning"]


def page():
    tables = [(f"`{r['table']}.csv`", r["row"], _names(r["columns"])) for r in definition_rows("tables.csv")]
    warnings = [(f"`{code}`", code.template) for code in WarningCode if code is not WarningCode.FORMAT]
    warnings.append((f"`{WarningCode.FORMAT}`", "one of a [format file](formats.md)'s own `[warnings]`"))
    sections = [
        _section("Tables", ("file", "one row for each", "columns"), tables),
        _section("Columns", ("columns", "type", "meaning"), map(_column, definition_rows("columns.csv"))),
        _section("Warning codes", ("code", "text"), warnings),
    ]
    return "\n".join([_OPENING, *sections])


if __name__ == "__main__":
    PAGE.write_text(page())
