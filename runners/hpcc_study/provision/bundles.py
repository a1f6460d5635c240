"""Read an OCI bundle: a folder whose config.json names its root folder and its variables."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Bundle(NamedTuple):
    root: Path
    variables: list[str]  # each NAME=VALUE


def read_bundle(folder: Path) -> Bundle | None:
    """Return None for anything else."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        config = json.loads((folder / "config.json").read_bytes())
        if (root := folder / config["root"]["path"]).is_dir():
            return Bundle(root, [*map(str, config.get("process", {}).get("env") or [])])
    return None
