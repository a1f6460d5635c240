"""Find out what a Kubernetes cluster offers, and which pods it admits."""

import os
from contextlib import suppress
from dataclasses import replace

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.pods import HOST_POD, Kubernetes, Pod
from hpcc_study.config.site import QUEUE_KEYS, Cluster
from hpcc_study.errors import InputError
from hpcc_study.executors.embedded import embedded_cluster
from hpcc_study.executors.kubernetes.commands import Access, needing_an_answer
from hpcc_study.executors.kubernetes.manifests import trial_pod
from hpcc_study.job.nodes.pod_api import ApiError, RefusedError
from hpcc_study.provision.system import slurm_configuration

# definitions/services/kubernetes.sh sets these up.
_EMBEDDED = Kubernetes(registry="10.77.0.1:5000", kubeconfig="/run/cluster/kubernetes/admin.conf")
_OF_SLURM = (*QUEUE_KEYS, "gres", "sbatch", "launcher", "node_tmp", "max_jobs")


def refusal_of(access: Access, pod: Pod) -> RefusedError | None:
    """Return what the cluster's policies and quotas say against such a pod. It makes none."""
    with needing_an_answer():
        try:
            access.api.try_pod(trial_pod(pod, access.settings))
        except RefusedError as refusal:
            return refusal
    return None


def why_refused(access: Access, pod: Pod) -> str:
    """Return why the cluster never admits such a pod, or nothing.

    A full quota is no reason, since the pods that fill it may be those of a killed sweep, which the next removes.
    """
    refusal = refusal_of(access, pod)
    return str(refusal) if refusal and not refusal.is_by_quota else ""


def _nodes(access: Access) -> list[dict[str, str]]:
    """Return the capacity of each node that pods can use. An account with rights in one namespace sees none."""
    with suppress(ApiError):
        return [
            node["status"]["capacity"]
            for node in access.api.nodes(access.settings.node_selector)
            if all(taint["key"] in access.settings.tolerations for taint in node["spec"].get("taints", ()))
        ]
    return []


def _of_site(site: LoadedSite, settings: Kubernetes) -> Cluster:
    spec, access = site.spec, Access(settings, site.spec.cache)
    for key in (key for key in _OF_SLURM if key in spec.model_fields_set):
        raise site.source.error(
            [key], "this is for Slurm, and the file has [kubernetes]. Remove one of them."
        )
    if problem := why_refused(access, Pod()):
        raise site.source.error(
            ["kubernetes"],
            f"the cluster refuses an ordinary pod: {problem.rstrip('.')}. "
            "Check 'namespace', 'user', 'requests' and 'limits'.",
        )
    nodes, sockets, per_core = _nodes(access), spec.sockets or 1, spec.threads_per_core or 1
    sizes = {int(node["cpu"]) for node in nodes}
    if not (spec.cores_per_socket or len(sizes) == 1) or not (spec.max_nodes or nodes):
        cause = "the nodes differ in size" if nodes else "no usable node can be listed with this account"
        raise site.source.error(
            ["kubernetes"],
            f"{cause}. Give 'cores_per_socket' and 'max_nodes' at the top of the file, and choose like nodes with "
            "'node_selector'.",
        )
    cores = spec.cores_per_socket or max(1, min(sizes) // (sockets * per_core))
    memory = min((int(n["memory"][:-2]) << 10 for n in nodes if n["memory"].endswith("Ki")), default=None)
    allows_host_pods = not why_refused(access, HOST_POD)
    note = "The baseline is an ordinary pod, as the cluster admits none with the host's namespaces."
    return Cluster(
        spec,
        sockets,
        cores,
        per_core,
        spec.memory or memory,
        spec.max_nodes or len(nodes),
        spec.max_time,
        sockets * cores * per_core,
        "kubernetes",
        kubernetes=settings,
        allows_host_pods=allows_host_pods,
        nodes_note="" if allows_host_pods else note,
    )


def find_kubernetes(site: LoadedSite) -> Cluster:
    if site.spec.kubernetes:
        return _of_site(site, site.spec.kubernetes)
    if os.geteuid() or slurm_configuration():
        raise InputError(
            "This study runs in pods. Name a cluster under [kubernetes] in a site file "
            "(see docs/reference/clusters.md#kubernetes). "
            "The embedded Kubernetes needs root, on a machine that has no Slurm."
        )
    cluster = embedded_cluster(site, next((key for key in QUEUE_KEYS if getattr(site.spec, key)), None))
    return replace(cluster, kubernetes=_EMBEDDED)
