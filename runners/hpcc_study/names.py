"""What may name a runtime, a benchmark or a metric. Names become folder names, shell words and CSV cells."""

import re

from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_NAME_LENGTH

_NAME = re.compile(rf"[A-Za-z0-9][A-Za-z0-9._+-]{{0,{MAX_NAME_LENGTH - 1}}}")


def check_name(name: str, where: str) -> str:
    """Return `name`, or refuse it. `where` says which file or option it came from."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{where}: {name!r} cannot be a name. Use at most {MAX_NAME_LENGTH} letters, digits "
            "and . _ + -, starting with a letter or a digit."
        )
    return name
