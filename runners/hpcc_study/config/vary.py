"""The table [sweep.vary], which gives several values for each of some settings."""

import re
import shlex
from typing import Annotated

from pydantic import PlainValidator

from hpcc_study.config.source import KeyProblem
from hpcc_study.config.values import is_one_line

FLAGS = "flags"  # This key holds flags of the runtimes. Any other is a benchmark's parameter, or a variable.


def as_word(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) or (isinstance(value, str) and is_one_line(value)):
        return str(value)
    raise ValueError(f"{value!r} must be a number, or text of one line.")


def _flags(value: object) -> str:
    return shlex.join(map(as_word, value) if isinstance(value, list) else shlex.split(as_word(value)))


def _settings(table: object) -> dict[str, list[str]]:
    if not isinstance(table, dict):
        raise ValueError(
            'this must be a table. Write [sweep.vary], and under it a line like UCX_TLS = ["tcp", "sm"].'
        )
    found = {}
    for name, given in table.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise KeyProblem(name, "this cannot name a variable or a parameter. Use letters, digits and _.")
        if re.fullmatch("(OMP|OPENBLAS|MKL|BLIS)_NUM_THREADS|HPCC_STUDY_.*", name):
            raise KeyProblem(name, "the suite sets this. For threads, use the sweep's key 'threads'.")
        try:
            values = [
                *map(_flags if name == FLAGS else as_word, given if isinstance(given, list) else [given])
            ]
        except ValueError as error:
            raise KeyProblem(name, str(error)) from None
        if not values:
            raise KeyProblem(name, "the list is empty. Give at least one value.")
        found[name] = list(dict.fromkeys(values))
    return found


Varied = Annotated[dict[str, list[str]], PlainValidator(_settings, json_schema_input_type=dict[str, object])]
