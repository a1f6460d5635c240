"""The generated pages of docs/reference/ say what the source says."""

import re

import pytest

import reference
from manual.key_pages import KINDS
from manual.markdown import COMMAND, GENERATED, pages


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_page_is_up_to_date(name):
    assert (reference.FOLDER / f"{name}.md").read_text() == reference.PAGES[name](), f"Run: {COMMAND}"


@pytest.mark.parametrize("kind", KINDS)
def test_every_key_has_a_meaning(kind):
    assert re.findall(r"^\| `(\w+)` \|.*\|  \|$", reference.PAGES[kind](), re.MULTILINE) == []


def test_no_other_page_says_that_it_is_generated():
    marked = {page for page in pages() if page.read_text().startswith(GENERATED)}
    assert marked == {reference.FOLDER / f"{name}.md" for name in reference.PAGES}
