"""Judge whether a cold start has shown that nothing of its image was cached."""

from hpcc_study.collect.extra import rows_of
from hpcc_study.job.plan import ColdStart
from hpcc_study.model.launch import LaunchSpec

_ELSEWHERE = "set 'cache_dir' in the site file to a folder on another file system"


def why_not_cold(spec: LaunchSpec, extra: str) -> str:
    """Give the reason for which the launch is invalid, or nothing. `extra` is the text of the job's counts."""
    counts = {
        int(row[0]): [int(field) for field in row[1:]]
        for row in rows_of(extra, "cold")
        if len(row) == 4 and all(field.isdecimal() and len(field) <= 20 for field in row)
    }
    if not (spec.start and spec.start.cold_start) or counts.keys() != set(range(1, spec.cell.nodes + 1)):
        return "nothing shows that it started cold, as its nodes' counts are missing; see the job's log"
    if rows_of(extra, "cold_unseen"):
        return (
            f"its files' file system has a cache of its own, which cannot be shown to be empty: {_ELSEWHERE}"
        )
    plan = ColdStart(**spec.start.cold_start)
    for node, (before, after, pulled) in counts.items():
        if before:
            return (
                f"node {node} still had {before:,} bytes of its files cached. Another process is using them, "
                f"or they are in memory or not yours: {_ELSEWHERE}"
            )
        if node > 1 and plan.on_first_node:
            continue
        if pulled < plan.layer_bytes:
            return (
                f"node {node} pulled only {pulled:,} of the image's {plan.layer_bytes:,} bytes, so the tool had "
                "it cached. Put its cache in {local}, or empty its store with 'clear'"
            )
        if plan.source and not after and (plan.image or plan.counts_run):
            return f"node {node} read nothing of {plan.source}, so what it ran came from elsewhere"
    return ""
