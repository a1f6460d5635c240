"""Placeholders such as {tmp}, in the words of runtime, MPI and benchmark files."""

import re
from collections.abc import Mapping

# A doubled brace is a literal one, and so is the shell's ${NAME}.
PLACEHOLDER = re.compile(r"\{\{|\}\}|(?<!\$)\{([a-z_]+)\}")


def fill(text: str, values: Mapping[str, object]) -> str:
    """Replace each placeholder by its value, and each doubled brace by a single one."""
    return PLACEHOLDER.sub(lambda match: str(values[match[1]]) if match[1] else match[0][0], text)
