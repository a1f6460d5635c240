"""Turn what rank 0 said about itself into a launch's facts, which `explain` compares."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcc_study.job.harmless import Harmless

_LEFT_OUT = ("SLURM", "SRUN", "PMI", "HPCC_STUDY_", "HPCC_NETWORK")


def read_description(
    file: Path, known_hashes: Path, hash_files: Callable[[list[str]], list[str]], mask: Callable[[Path], None]
) -> dict[str, object] | None:
    """Read a description on its node, remove it, and hash the files that it names.

    `known_hashes` spares that for the files that an earlier job on this node has hashed.
    """
    variables = file.with_name(f"{file.name}.environment")
    if not file.exists() or not file.stat().st_size:
        return None
    mask(variables)
    lines = os.fsdecode(file.read_bytes()).split("\n")[:-1]
    entries = os.fsdecode(variables.read_bytes()).split("\0")
    file.unlink()
    variables.unlink()

    stamps: dict[str, str] = {}
    for kind, *fields in (line.split("\t", 2) for line in lines):
        if kind == "file" and len(fields) == 2:
            stamps.setdefault(fields[1], fields[0])
    hashes = _hashes(stamps, known_hashes, hash_files)
    executables = [line.partition("\t")[2] for line in lines if line.startswith(("code\t/", "worker\t/"))]
    return {
        "lines": [line for line in lines if not line.startswith(("file", "code\t"))],
        "code": [*executables, *stamps],
        "variables": entries,
        "libraries": {path: hashes.get(stamp + path, "?") for path, stamp in stamps.items()},
    }


def _hashes(
    stamps: dict[str, str], known: Path, hash_files: Callable[[list[str]], list[str]]
) -> dict[str, str]:
    hashes = {}
    with suppress(FileNotFoundError):
        for line in os.fsdecode(known.read_bytes()).split("\n")[:-1]:
            digest, _, file = line.partition("\t")
            hashes[file] = digest
    unknown = [path for path, stamp in stamps.items() if stamp + path not in hashes]
    new = {}
    for line in hash_files(unknown) if unknown else ():
        digest, _, path = line.partition("  ")
        if len(digest) == 64 and path in stamps:
            new[stamps[path] + path] = digest[:16]
    with suppress(OSError), known.open("ab") as out:
        out.write(os.fsencode("".join(f"{digest}\t{file}\n" for file, digest in new.items())))
    return hashes | new


def facts(
    description: dict[str, Any],
    namespaces: Sequence[str],
    user_key: bytes,
    harmless: Harmless,
    folder: Path,
) -> Iterator[str]:
    """Yield the lines of launch-facts.txt.

    A variable that may be a secret is replaced by its HMAC, which shows only whether two values are equal.
    The launch's `folder` is no difference, so a placeholder stands for it.
    """
    import hmac

    yield from description["lines"]
    # A namespace has a new number in each launch, so the job's own are given for comparison.
    yield from (f"job-namespace\t{namespace}" for namespace in namespaces)
    for given in description["variables"]:
        entry = given.replace(str(folder), "{workdir}")
        name, is_set, value = entry.partition("=")
        if not (is_set and name.isascii() and name.isidentifier()) or name.startswith(_LEFT_OUT):
            continue
        if harmless.allows(entry):
            shown = "=" + value.replace("\t", " ").replace("\n", " ")
        elif user_key:
            shown = "hmac:" + hmac.digest(b"hpcc-study", user_key + os.fsencode(entry), "sha256").hex()[:16]
        else:
            shown = "?"
        yield f"variable\t{name}\t{shown}"
    yield from (f"library\t{path}\t{digest}" for path, digest in description["libraries"].items())
