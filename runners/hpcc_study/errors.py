"""The errors that end a command early, each with its exit status and no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class StudyError(Exception):
    """Something failed that was not the input's fault."""

    exit_status = 1


class InputError(StudyError):
    """Bad input. The message names the file, the line or key, and the fix."""

    exit_status = 2


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to `word`, and lists them all."""
    names = sorted(choices)
    folded = {name.lower(): name for name in names}
    nearest = get_close_matches(word.lower(), folded, n=1, cutoff=0.3)
    hint = f"Did you mean '{folded[nearest[0]]}'? " if nearest else ""
    return f"{hint}Choose from: {', '.join(names)}."


def last_lines(text: str, count: int = 12) -> str:
    """The end of a program's output, for quoting in a message."""
    return "\n".join([line for line in text.splitlines() if line.strip()][-count:])
