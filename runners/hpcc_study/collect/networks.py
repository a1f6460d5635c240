"""What each runtime's network turned out to be on the nodes."""

from collections import defaultdict

from hpcc_study.collect.launch import read_text
from hpcc_study.store.folder import Results


def network_reports(results: Results) -> dict[str, dict[str, str]]:
    """For each runtime that had a network, what to add to its entry in the manifest."""
    found = defaultdict(set)
    for file in (results / "logs").glob("*.networks"):
        for kind, *row in (line.split("\t", 2) for line in read_text(str(file)).splitlines()):
            if kind == "network" and len(row) == 2:
                found[row[0]].add(row[1])
    return {runtime: {"network": " or ".join(sorted(texts))} for runtime, texts in found.items()}
