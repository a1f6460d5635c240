"""Choose between Slurm and Kubernetes."""

from collections.abc import Sequence

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster
from hpcc_study.executors.base import Executor
from hpcc_study.executors.kubernetes.discover import find_kubernetes
from hpcc_study.executors.kubernetes.executor import KubernetesExecutor
from hpcc_study.executors.slurm.discover import find_cluster
from hpcc_study.executors.slurm.executor import SlurmExecutor
from hpcc_study.store.folder import Results


def needs_kubernetes(site: LoadedSite, runtimes: Sequence[Runtime]) -> bool:
    return bool(site.spec.kubernetes) or any(runtime.spec.pod for runtime in runtimes)


def cluster_for(site: LoadedSite, runtimes: Sequence[Runtime], *, planning_only: bool = False) -> Cluster:
    if needs_kubernetes(site, runtimes):
        return find_kubernetes(site)
    return find_cluster(site, planning_only=planning_only)


def executor_for(results: Results, cluster: Cluster, runtimes: Sequence[Runtime]) -> Executor:
    return (
        KubernetesExecutor(results, cluster, runtimes)
        if cluster.kubernetes
        else SlurmExecutor(results, cluster)
    )
