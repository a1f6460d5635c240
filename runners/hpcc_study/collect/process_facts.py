"""Read what the kernel and the loader said about a launch's first process."""

import re
from collections.abc import Iterator

Facts = dict[tuple[str, str], str]  # by kind and name

UNKNOWN = "?"
_FILE_SYSTEMS = {
    "ef53": "ext4", "58465342": "xfs", "9123683e": "btrfs", "2fc12fc1": "zfs", "1021994": "tmpfs", "6969": "nfs",
    "794c7630": "overlay", "65735546": "fuse", "73717368": "squashfs", "bd00bd0": "lustre", "47504653": "gpfs",
    "19830326": "beegfs", "c36400": "ceph", "1021997": "9p",
}  # fmt: skip
_NO_LIMIT = re.compile(r"max.*|-1|9223372036854\d+|")


def library_name(path: str) -> str:
    """Two versions of a library have one name."""
    return re.sub(r"\.so[.\d]*$", ".so", path.rpartition("/")[2])


def _rows(text: str) -> Iterator[tuple[str, str, str]]:
    for line in text.split("\n")[:-1]:
        kind, _, rest = line.partition("\t")
        name, _, value = rest.partition("\t")
        if kind == "status":
            name, value = name.rstrip(":"), " ".join(value.split())
        elif (
            kind == "limit"
        ):  # The kernel's table has columns of fixed widths. The soft limit is the one that holds.
            name, value = rest[:26].strip(), rest[26:47].strip()
        yield kind, name, value


def read_facts(text: str) -> Facts:
    rows, facts = list(_rows(text)), Facts()
    of_job = {name for kind, name, _ in rows if kind == "job-namespace"}
    for kind, name, value in rows:
        if kind == "namespace":
            facts[kind, name] = "the job's" if value in of_job else "its own"
        elif kind == "filesystem":
            facts[kind, name] = _FILE_SYSTEMS.get(value, f"type {value}")
        elif kind == "cgroup":  # The nearest group that has a limit comes first.
            if facts.get((kind, name), "none") == "none":
                facts[kind, name] = "none" if _NO_LIMIT.fullmatch(value) else value
        elif kind == "library":
            facts[kind, library_name(name)] = value if value == UNKNOWN else f"sha256:{value}"
        elif kind == "variable":
            facts[kind, name] = value.removeprefix("=") if value != "=" else '""'
        elif kind != "job-namespace":
            facts[kind, name] = value
    return facts
