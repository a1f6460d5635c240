"""Choose between Slurm, Kubernetes and the local machine."""

from collections.abc import Sequence

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster
from hpcc_study.executors.base import Executor
from hpcc_study.executors.embedded_trial import why_cannot_start
from hpcc_study.executors.kubernetes.discover import find_kubernetes
from hpcc_study.executors.kubernetes.executor import KubernetesExecutor
from hpcc_study.executors.local.discover import key_of_a_cluster, local_cluster
from hpcc_study.executors.local.executor import LocalExecutor
from hpcc_study.executors.slurm.discover import find_cluster
from hpcc_study.executors.slurm.executor import SlurmExecutor
from hpcc_study.store.folder import Results


def needs_kubernetes(site: LoadedSite, runtimes: Sequence[Runtime]) -> bool:
    return bool(site.spec.kubernetes) or any(runtime.spec.pod for runtime in runtimes)


def _local_may_stand_in(site: LoadedSite) -> bool:
    return "scheduler" not in site.spec.model_fields_set and not key_of_a_cluster(site)


def cluster_for(site: LoadedSite, runtimes: Sequence[Runtime], *, planning_only: bool = False) -> Cluster:
    if site.spec.scheduler == "local":
        return local_cluster(site)
    if needs_kubernetes(site, runtimes):
        return find_kubernetes(site)
    cluster = find_cluster(site, planning_only=planning_only)
    if cluster.embedded and _local_may_stand_in(site) and (problem := why_cannot_start()):
        note = "The embedded Slurm cannot start, so only the cells of one node run, on the site 'local'."
        return local_cluster(site, f"{note} {problem}")
    return cluster


def executor_for(results: Results, cluster: Cluster, runtimes: Sequence[Runtime]) -> Executor:
    if cluster.local:
        return LocalExecutor(results, cluster)
    if cluster.kubernetes:
        return KubernetesExecutor(results, cluster, runtimes)
    return SlurmExecutor(results, cluster)
