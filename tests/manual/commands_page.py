"""The page of commands, which says what their `--help` says."""

import typer.main

from hpcc_study.cli.help import paragraphs, parameter_rows, usage_words
from hpcc_study.cli.main import app
from manual.markdown import from_source, generated_page, table


def _walk(command, path):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from _walk(inner, (*path, name))


COMMANDS = dict(_walk(typer.main.get_command(app), ()))


def _section(path, command):
    if path:
        yield f"## `{' '.join(path)}`"
    yield "    " + " ".join(["hpcc-study", *path, *usage_words(command)])
    yield from map(from_source, paragraphs(command))
    if rows := [(f"`{name}`", from_source(meaning)) for name, meaning in parameter_rows(command)]:
        yield table(("argument", "meaning"), rows)


def page():
    parts = [part for path, command in COMMANDS.items() for part in _section(path, command)]
    return generated_page("the docstrings of hpcc_study.cli", "Commands", *parts)
