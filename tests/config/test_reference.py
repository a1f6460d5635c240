"""The pages of docs/reference/ say what the models say."""

import re

import pytest

import reference


@pytest.mark.parametrize("kind", reference.KINDS)
def test_the_page_is_up_to_date(kind):
    stored = (reference.FOLDER / f"{kind}.md").read_text()
    assert stored == reference.page(kind), f"Run: {reference.COMMAND}"


@pytest.mark.parametrize("kind", reference.KINDS)
def test_every_key_has_a_meaning_and_every_link_a_target(kind):
    page = reference.page(kind)
    assert re.findall(r"^\| `(\w+)` \|.*\|  \|$", page, re.MULTILINE) == []
    for file, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page):
        headings = re.findall(r"^#+ (.*)", (reference.FOLDER / file).read_text(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, file
