"""Lines of text for the terminal. They are laid out here, so that they read the same in a pipe or a log."""

import textwrap
from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from hpcc_study.console import out

WIDTH = 80
STYLES = {"slower": "bold red", "faster": "bold blue", "equivalent": "green"}

_ASCII = str.maketrans({"\u2212": "-", "\u2021": "^", "\u2026": "~"})


def wrapped(text: str, indent: str = "", *, hanging: str = "") -> list[Text]:
    lines = textwrap.wrap(
        text, WIDTH, initial_indent=indent, subsequent_indent=indent + hanging, break_on_hyphens=False
    )
    return [Text(line) for line in lines]


def rendered(table: Table) -> list[Text]:
    """The table's lines at its natural width, whatever the terminal's is."""
    parts = out.render_lines(table, out.options.update_width(10_000), pad=False)
    lines = [Text.assemble(*((part.text, part.style or "") for part in line)) for line in parts]
    for line in lines:
        line.rstrip()
    return lines


def print_lines(lines: Sequence[Text]) -> None:
    unicode = out.encoding.startswith("utf")
    if out.is_terminal and unicode:
        out.print(Text("\n").join(lines))
    else:
        text = "\n".join(line.plain for line in lines)
        text = text if unicode else text.translate(_ASCII)
        out.out(text.encode(out.encoding, "backslashreplace").decode(out.encoding))
