"""The text of `--help`. Typer's own shows each parameter's Python type."""

import inspect
from typing import Any

import typer
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from hpcc_study.console import out

Row = tuple[str, str]
_WIDEST = 100


def paragraphs(command: TyperCommand | TyperGroup) -> list[str]:
    """Return the paragraphs of a command's docstring, each as one line."""
    return [" ".join(part.split()) for part in inspect.cleandoc(command.help or "").split("\n\n")]


def _takes_a_value(parameter: TyperArgument | TyperOption) -> bool:
    return not (isinstance(parameter, TyperOption) and parameter.is_flag)


def _placeholder(parameter: TyperArgument | TyperOption) -> str:
    return parameter.metavar or str(parameter.name).upper()


def _row(parameter: TyperArgument | TyperOption) -> Row:
    meaning = parameter.help or ""
    if isinstance(parameter, TyperArgument):
        name = _placeholder(parameter)
    else:
        name = ", ".join([*parameter.opts, *parameter.secondary_opts])
        if _takes_a_value(parameter):
            name += f" {_placeholder(parameter)}"
        if parameter.required:
            meaning += " Required."
    if _takes_a_value(parameter) and parameter.default not in (None, ""):
        meaning += f" Default: {parameter.default}."
    elif parameter.secondary_opts and parameter.default is not None:
        meaning += f" Default: {'on' if parameter.default else 'off'}."
    return name, meaning


def parameter_rows(command: TyperCommand | TyperGroup) -> list[Row]:
    """Return each argument and option as it is typed, with its meaning and its default."""
    return [
        _row(each)
        for each in command.params
        if isinstance(each, TyperArgument | TyperOption) and not each.hidden
    ]


def usage_words(command: TyperCommand | TyperGroup) -> list[str]:
    """Return what follows the command's name in its usage line."""
    words = ["[OPTIONS]"]
    for each in command.params:
        if isinstance(each, TyperArgument):
            words.append(_placeholder(each) if each.required else f"[{_placeholder(each)}]")
    if isinstance(command, TyperGroup):
        words.append("[COMMAND]" if command.invoke_without_command else "COMMAND")
    return words


def _sections(command: TyperCommand | TyperGroup) -> dict[str, list[Row]]:
    sections: dict[str, list[Row]] = {}
    for name, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            title = inner.rich_help_panel if isinstance(inner.rich_help_panel, str) else "Commands"
            sections.setdefault(title, []).append((name, paragraphs(inner)[0]))
    sections["Options"] = [*parameter_rows(command), ("--help", "Show this text.")]
    return sections


def _print_help(command: TyperCommand | TyperGroup, path: str) -> None:
    width = min(out.width, _WIDEST)
    out.print(Text(" ".join(["Usage:", path, *usage_words(command)]), style="bold"))
    for paragraph in paragraphs(command):
        out.print(Text(f"\n{paragraph}"), width=width, soft_wrap=False)
    for title, rows in _sections(command).items():
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", no_wrap=True)
        table.add_column(overflow="fold")
        for name, meaning in rows:
            table.add_row(Text(name), Text(meaning))
        out.print(Text(f"\n{title}:", style="bold"))
        out.print(Padding(table, (0, 0, 0, 2), expand=False), width=width, soft_wrap=False)


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return usage_words(self)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _print_help(self, ctx.command_path)


class _Group(TyperGroup):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return usage_words(self)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _print_help(self, ctx.command_path)


def use_plain_help(app: typer.Typer) -> None:
    """Give this help to every command that the app has so far, and to those of its groups."""
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            use_plain_help(group.typer_instance)
