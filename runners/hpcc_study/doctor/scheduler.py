"""What `doctor` says of Slurm, its limits, and whether the study fits them."""

from collections.abc import Iterator

from hpcc_study import invocation
from hpcc_study.collect.diagnosis import Finding
from hpcc_study.config.site import Cluster
from hpcc_study.executors.slurm.executor import SlurmExecutor
from hpcc_study.executors.slurm.refusals import RefusedError
from hpcc_study.plan.cells import Cells
from hpcc_study.plan.jobs import first_jobs, too_long_at_first
from hpcc_study.plan.sizing import in_bytes
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.store.folder import Results

_MOST_CAUTIONS = 8


def describe_nodes(cluster: Cluster) -> str:
    shape = f"{cluster.sockets} x {cluster.cores_per_socket} x {cluster.threads_per_core} CPUs"
    shape += f" in {cluster.numa_domains} NUMA domain(s)" * bool(cluster.numa_domains)
    memory = in_bytes(cluster.memory) if cluster.memory else "unknown memory"
    return f"a job can have {cluster.max_nodes} node(s) of {shape}, with {memory} on each"


def cluster_findings(cluster: Cluster) -> Iterator[Finding]:
    kinds = {"embedded": "none here, so an embedded one is used", "local": "none is used on the site 'local'"}
    kind = kinds.get(cluster.kind, "answers")
    yield Finding("ok", "Slurm", f"{kind}: {describe_nodes(cluster)}")
    yield from (Finding("warning", "nodes", note) for note in cluster.notes)
    if cluster.on_this_machine:
        return
    policy = cluster.policy
    limits = [
        f"{cluster.max_nodes} node(s)",
        f"{cluster.max_time // 60} minutes" if cluster.max_time else "any time",
    ]
    queued = f", and {cluster.max_jobs} job(s) may be in the queue" * bool(cluster.max_jobs)
    sources = " and ".join(["the partition", *policy.sources])
    yield Finding("ok", "limits", f"by {sources}, a job may have {' for '.join(limits)}{queued}")
    site = cluster.site
    if (
        not (site.request_memory or site.sets_memory or site.memory)
        and (cluster.memory or 0) < policy.node_memory
    ):
        whole = in_bytes(policy.node_memory)
        yield Finding(
            "ok", "limits", f"a job that asks for no memory gets Slurm's default, not a node's {whole}"
        )
    if policy.down:
        fix = "Choose another 'partition' in the site file, or wait until 'sinfo' shows it as up."
        yield Finding("FAILED", "partition", "it is down, so a job would wait in the queue", fix)
    if policy.unread:
        fix = "If your QOS or account has any, set 'max_time', 'max_nodes' and 'max_jobs' in the site file."
        yield Finding(
            "warning", "limits", f"those of your QOS and account were not read: {policy.unread}", fix
        )


def job_findings(study: LoadedStudy, cells: Cells, cluster: Cluster, results: Results) -> Iterator[Finding]:
    yield Finding("ok", f"study {study.name}", f"{len(cells.cells)} cells fit this site")
    cautions = [text for text in cells.cautions if text not in cluster.notes]
    if (more := len(cautions) - _MOST_CAUTIONS) > 0:
        cautions[_MOST_CAUTIONS:] = [f"there are {more:,} more. See: {invocation.on_study('plan', '--json')}"]
    yield from (Finding("warning", "cells", text) for text in cautions)
    if cluster.needs_sweep:
        return
    scripts = first_jobs(study.spec, [runtime.name for runtime in study.runtimes], cells, cluster)
    if warning := too_long_at_first(scripts, study.spec, cluster):
        yield Finding("warning", "time limit", warning)
    try:
        SlurmExecutor(results, cluster).try_jobs(scripts)
        yield Finding("ok", "submitting", "Slurm would take a job with each of the study's headers")
    except RefusedError as error:
        yield Finding("FAILED", "submitting", error.problem, error.fix)
