"""The manual stays short, and all that it names exists."""

import os
import re
import shlex
from pathlib import Path

import pytest

from hpcc_study.resources import ROOT
from manual.commands_page import COMMANDS
from manual.markdown import GENERATED, anchors, pages, tokens

MAX_WORDS = 28_000
SOURCES = ("definitions", "figures", "hpcc_configs", "report", "runners", "slurm_scripts", "stats", "tests")
PAGES = [*pages(), ROOT / "CHANGELOG.md"]


def relative(page):
    return str(page.relative_to(ROOT))


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def links(page):
    targets = (token.attrGet("href") or token.attrGet("src") for token in inline(page))
    return [target for target in targets if target and "://" not in target]


def target_of(link, page):
    path = link.partition("#")[0]
    return (page.parent / path).resolve() if path else page


def resolves(file, anchor):
    return file.exists() and (not anchor or anchor in anchors(file))


def test_the_written_pages_are_short_enough():
    texts = {relative(page): page.read_text() for page in pages()}
    words = {name: len(text.split()) for name, text in texts.items() if not text.startswith(GENERATED)}
    assert sum(words.values()) <= MAX_WORDS, words


@pytest.mark.parametrize("page", PAGES, ids=relative)
def test_every_link_resolves(page):
    assert [link for link in links(page) if not resolves(target_of(link, page), link.partition("#")[2])] == []


def test_every_page_is_within_two_links_of_the_readme():
    readme = ROOT / "README.md"
    first = {target_of(link, readme) for link in links(readme)}
    second = {target_of(link, page) for page in first if page.suffix == ".md" for link in links(page)}
    assert set(pages()) - {readme} - first - second == set()


def source_files():
    yield ROOT / "Makefile"
    for source in SOURCES:
        for folder, folders, files in os.walk(ROOT / source):
            # The results folders of earlier releases name those releases' pages.
            folders[:] = [name for name in folders if not re.fullmatch(r"__pycache__|format-\d.*", name)]
            yield from (Path(folder, name) for name in files)


def test_every_page_that_the_source_names_exists():
    named = {
        (relative(file), *found)
        for file in source_files()
        for found in re.findall(
            r"(?<![\w/])(docs/[\w/-]+\.md)(?:#([\w-]+))?", file.read_text(errors="replace")
        )
    }
    assert len(named) > 50
    assert sorted(each for each in named if not resolves(ROOT / each[1], each[2])) == []


def command_lines(page):
    code = [
        token.content for token in (*tokens(page), *inline(page)) if token.type.startswith(("fence", "code"))
    ]
    return [
        line
        for text in code
        for line in re.findall(r"(?:^|\|\| |sudo )hpcc-study (\w.*)", text, re.MULTILINE)
    ]


@pytest.mark.parametrize("page", PAGES, ids=relative)
def test_every_command_and_option_that_is_shown_exists(page):
    for line in command_lines(page):
        words = shlex.split(line.partition(" -- ")[0], comments=True)
        path = max((path for path in COMMANDS if tuple(words[: len(path)]) == path), key=len)
        assert path, line
        known = {flag for each in COMMANDS[path].params for flag in (*each.opts, *each.secondary_opts)}
        shown = {found[1] for word in words if (found := re.match(r"\[?(--?[a-z][a-z-]*)", word))}
        assert shown <= known | {"--help"}, line
