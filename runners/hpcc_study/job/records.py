"""Bring the records that a launch wrote on its nodes to its folder, once its clock has stopped."""

import base64
import json
from collections.abc import Callable
from pathlib import Path

# Replaces the study's secrets in a folder's files by their marks. It must see a file before that is compressed.
Mask = Callable[[Path], None]


def take(records: Path, mask: Mask) -> str:
    """Return the files of a node's folder of records as ASCII text. The node's agent calls this."""
    mask(records)
    return json.dumps({file.name: base64.b64encode(file.read_bytes()).decode() for file in records.iterdir()})


def keep(folder: Path, parts: list[str], given: Path | None, mask: Mask) -> None:
    """Write what `take` returned on each node into the launch's folder, and make that folder final.

    `given` holds the benchmark's `files`, of which the folder got a copy. Afterwards the job adds only
    launch-facts.txt, and lines to launch.txt and extra.txt.
    """
    mask(folder)
    for part in parts:
        for name, text in json.loads(part).items():
            with (folder / name).open("ab") as file:
                file.write(base64.b64decode(text))
