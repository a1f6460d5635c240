"""What may name a runtime, a benchmark or a metric. Names become folder names, shell words and CSV cells."""

import re

from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_NAME_LENGTH

_NAME = re.compile(rf"[A-Za-z0-9][A-Za-z0-9._+-]{{0,{MAX_NAME_LENGTH - 1}}}")


def spelling(name: str) -> str:
    """What a name has in common with the ways in which people and spreadsheets retype it."""
    return name.lower().rstrip(".")


def check_name(name: str, where: str) -> str:
    """Return `name`, or refuse it. `where` says which file or option it came from."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{where}: {name!r} cannot be a name. Use at most {MAX_NAME_LENGTH} letters, digits "
            "and . _ + -, starting with a letter or a digit."
        )
    return name


def check_mountable(path: str) -> str:
    """Return `path`, or refuse one that Slurm's file patterns or a runtime's mount options would misread."""
    if found := re.search(r'[\x00-\x1f\x7f\ud800-\udfff:,%"\\]', path):
        raise InputError(
            f"The path {path!r} holds {found[0]!r}, which Slurm or container runtimes would misread. "
            'Choose a path without : , % " \\ or control characters.'
        )
    return path
