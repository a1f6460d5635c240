"""Write the generated pages of docs/reference/. Run: .venv/bin/python tests/reference.py"""

from functools import partial

from hpcc_study.resources import ROOT
from manual import commands_page, key_pages, results_pages, shipped_page

FOLDER = ROOT / "docs/reference"

# The function that returns each page's text, by the page's name.
PAGES = {kind: partial(key_pages.page, kind) for kind in key_pages.KINDS} | {
    "commands": commands_page.page,
    "columns": results_pages.columns_page,
    "files": results_pages.files_page,
    "shipped": shipped_page.page,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (FOLDER / f"{name}.md").write_text(page())
