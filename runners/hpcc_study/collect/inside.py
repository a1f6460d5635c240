"""Judge whether every process of a launch ran in the runtime's image."""

from hpcc_study.collect.record import Record
from hpcc_study.model.inside import Inside, Root

_UNKNOWN, _NO_FILE, _UNDER_A_MOUNT = "?", "-", "+"


def why_outside(expected: Inside | None, record: Record) -> str:
    """Say why the record does not prove that the launch ran in its image. It is empty if no proof is missing."""
    if expected is None:
        return ""
    if len(record.roots) != len(record.ranks):
        return (
            "nothing shows that it ran in its image, since the suite's programs in that image are from an "
            "earlier release. Build the image again"
        )
    for rank, root in enumerate(record.roots):
        if problem := _wrong_root(expected, root) or _wrong_files(expected, root):
            return f"rank {rank} {problem}"
    return ""


def _wrong_root(expected: Inside, root: Root) -> str:
    if expected.has_own_root and root.own == root.of_node:
        return (
            "ran on bare metal, and not in its image: it saw the node's own root folder. Check that the runtime's "
            "command starts the image. Slurm ignores --container where the site has no oci.conf"
        )
    if (expected.has_own_root and root.of_node == _UNKNOWN) or len(root.stamps) != len(expected.witnesses):
        return "could not show that it ran in its image. The runtime must pass on the variables HPCC_STUDY_*"
    return ""


def _wrong_files(expected: Inside, root: Root) -> str:
    """A file under a mount may differ, since a site or a tool may mount its own files over the image's."""
    seen = dict(zip(sorted(expected.witnesses), root.stamps, strict=True))
    wrong = [path for path in seen if seen[path].removesuffix(_UNDER_A_MOUNT) != expected.witnesses[path]]
    if len(wrong) < len(seen):
        wrong = [path for path in wrong if not seen[path].endswith(_UNDER_A_MOUNT)]
    if not wrong:
        return ""
    how = "is missing" if seen[wrong[0]].startswith(_NO_FILE) else "has other contents"
    return (
        f"ran in another image than its own: the image's {wrong[0]} {how} there. "
        "Check which image the runtime's command starts"
    )
