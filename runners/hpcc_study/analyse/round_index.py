"""Tell R where each launch is in a large table of rounds, so that it reads only those that it has not summed up."""

import hashlib
import json
from pathlib import Path

from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results
from hpcc_study.store.memory import code_version, forget_oldest, memory_folder
from hpcc_study.store.tables import OF_ROUNDS, launch_parts

LEAST_BYTES = 4 << 20  # R reads a smaller table whole.


def large_tables(results: Results) -> list[Path]:
    tables = (results / name for name in OF_ROUNDS)
    return [table for table in tables if table.is_file() and table.stat().st_size >= LEAST_BYTES]


def write_round_indexes(results: Results, measurements: Path) -> None:
    """Write the indexes beside the copy of the measurements that R is given. stats/R/round_index.R reads them."""
    for table in large_tables(results):
        state = table.stat()  # It is taken first, so that R notices any later change.
        if not (parts := launch_parts(results, table.name)):
            continue
        remembered = None
        if folder := memory_folder(create=True):
            forget_oldest(folder)
            # It is named by the study, since R may be given a temporary copy of the folder.
            manifest = results.manifest()
            study = hashlib.sha256(
                repr((manifest.name, manifest.seed, manifest.created)).encode()
            ).hexdigest()
            remembered = str(folder / f"{study[:16]}.{table.stem}")
        offsets, sizes, digests = zip(*parts.values(), strict=True)
        index = {
            "launches": {"run_id": [*parts], "offset": offsets, "size": sizes, "digest": digests},
            "table_size": state.st_size,
            "modified": state.st_mtime,
            "remembered": remembered,
            "version": code_version().hex(),
        }
        write_text(Path(f"{measurements}.{table.stem}.json"), json.dumps(index))
