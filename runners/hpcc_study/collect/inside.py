"""Judge whether every process of a launch ran in the runtime's image."""

from typing import NamedTuple

from hpcc_study.collect.record import Record
from hpcc_study.model.inside import Inside, Root

_UNKNOWN, _NO_FILE, _UNDER_A_MOUNT = "?", "-", "+"


class Doubt(NamedTuple):
    problem: str
    fix: str


def find_doubt(expected: Inside, record: Record) -> Doubt | None:
    """Return the first thing that keeps the record from proving that the launch ran in its image."""
    if len(record.roots) != len(record.ranks):
        return Doubt(
            "nothing shows that it ran in its image, as the suite's programs there are from an earlier release",
            "Build the image again",
        )
    for rank, root in enumerate(record.roots):
        if doubt := _wrong_root(expected, rank, root) or _wrong_files(expected, rank, root):
            return doubt
    return None


def why_outside(expected: Inside | None, record: Record) -> str:
    """Give the reason for which the launch is invalid. It is empty if no proof is missing."""
    doubt = find_doubt(expected, record) if expected else None
    return f"{doubt.problem}. {doubt.fix}" if doubt else ""


def _wrong_root(expected: Inside, rank: int, root: Root) -> Doubt | None:
    if expected.has_own_root and root.own == root.of_node:
        return Doubt(
            f"rank {rank} ran on bare metal, and not in its image: it saw the node's own root folder",
            "Check that the runtime starts the image. Slurm ignores --container where the site has no oci.conf",
        )
    if (expected.has_own_root and root.of_node == _UNKNOWN) or len(root.stamps) != len(expected.witnesses):
        return Doubt(
            f"rank {rank} could not show that it ran in its image",
            "The runtime must pass on the variables that begin with HPCC_STUDY_",
        )
    return None


def _wrong_files(expected: Inside, rank: int, root: Root) -> Doubt | None:
    """A site or a tool may mount its own files over some of the image's, but not over all of them."""
    seen = dict(zip(sorted(expected.witnesses), root.stamps, strict=True))
    wrong = [path for path in seen if seen[path].removesuffix(_UNDER_A_MOUNT) != expected.witnesses[path]]
    if len(wrong) < len(seen):
        wrong = [path for path in wrong if not seen[path].endswith(_UNDER_A_MOUNT)]
    if not wrong:
        return None
    how = "is missing" if seen[wrong[0]].startswith(_NO_FILE) else "has other contents"
    return Doubt(
        f"rank {rank} ran in another image than its own: the image's {wrong[0]} {how} there",
        "Check which image the runtime starts",
    )
