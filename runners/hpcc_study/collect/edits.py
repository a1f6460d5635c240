"""Replace the collected tables without losing a user's edits to them."""

import hashlib
from collections.abc import Mapping
from itertools import count

from hpcc_study.collect.launch import read_text
from hpcc_study.console import warn
from hpcc_study.provision.cache import file_hash
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results

# Not in the manifest, since `report` collects while a sweep holds the lock on that.
_HASHES = ".tables"


def replace_tables(results: Results, texts: Mapping[str, str]) -> None:
    old = read_text(str(results / _HASHES)).split()
    new = [hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest() for text in texts.values()]
    # Both versions count as ours while they are swapped.
    write_text(results / _HASHES, "\n".join(old + new) + "\n")
    for name, text in texts.items():
        if (table := results / name).is_file() and file_hash(table) not in old + new:
            names = (table.with_suffix(f".edited-{number}.csv") for number in count(1))
            kept = table.rename(next(file for file in names if not file.exists()))
            warn(f"{table} had been edited, and is written again from runs/. Yours is kept as {kept.name}.")
        write_text(table, text)
    write_text(results / _HASHES, "\n".join(new) + "\n")
