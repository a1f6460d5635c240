"""Write the generated pages' Markdown, and read the manual's."""

import re

from markdown_it import MarkdownIt

from hpcc_study.resources import ROOT

COMMAND = ".venv/bin/python tests/reference.py"
GENERATED = "<!-- Generated from "

# Quoted values, placeholders, options and commands in single quotes. What is in code type already stays.
_CODE = r"""`[^`]*`|("[^"]*"|\{\w+\}|(?<![\w-])--[a-z][a-z-]*|#SBATCH)|(?<!\w)'([^' ][^']*)'(?!\w)"""


def from_source(text):
    """Turn a docstring or a comment into one line of Markdown, with links to the pages that it names."""
    text = " ".join(text.split())
    text = re.sub(_CODE, lambda found: f"`{found[1] or found[2]}`" if found.lastindex else found[0], text)
    return re.sub(r"docs/((?:\w+/)?([\w-]+\.md)(?:#[\w-]+)?)", _link, text)


def _link(found):
    return f"[{found[2]}]({f'../{found[1]}'.removeprefix('../reference/')})"


def names(words):
    return ", ".join(f"`{word}`" for word in words)


def table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def generated_page(source, title, *parts):
    opening = f"{GENERATED}{source} by: {COMMAND} -->\n# {title}"
    return "\n\n".join([opening, *filter(None, parts)]) + "\n"


def pages():
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """Return the anchors that GitHub gives to the page's headings."""
    parsed = tokens(page)
    headings = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
