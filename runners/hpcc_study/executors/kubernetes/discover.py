"""Find out what a Kubernetes cluster offers, and which pods it admits."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.pods import HOST_POD, Kubernetes, Pod
from hpcc_study.config.site import QUEUE_KEYS, Cluster
from hpcc_study.errors import InputError
from hpcc_study.executors.embedded import embedded_cluster
from hpcc_study.executors.kubernetes.commands import Kubectl, KubernetesError
from hpcc_study.executors.kubernetes.manifests import trial_pod
from hpcc_study.provision.system import slurm_configuration

# definitions/services/kubernetes.sh sets these up.
_EMBEDDED = Kubernetes(registry="10.77.0.1:5000", kubeconfig="/run/cluster/kubernetes/admin.conf")
_OF_SLURM = (*QUEUE_KEYS, "gres", "sbatch", "launcher", "node_tmp", "max_jobs")
_REFUSAL = re.compile(r"(is forbidden|is invalid|denied the request): (.*)")


def why_refused(kubectl: Kubectl, pod: Pod) -> str:
    """What the cluster's policies and quotas say against such a pod. It makes none."""
    try:
        trial = trial_pod(pod, kubectl.settings)
        kubectl.run("create", "--dry-run=server", "--validate=false", "--filename=-", text=trial)
    except KubernetesError as error:
        if not (refusal := _REFUSAL.search(str(error))):
            raise KubernetesError(
                f"Kubernetes does not answer: {str(error).rstrip('.?')}. Check 'kubeconfig' and 'context' under "
                "[kubernetes] in the site file."
            ) from None
        return refusal[2]
    return ""


def _nodes(kubectl: Kubectl) -> list[dict[str, str]]:
    """The capacity of each node that pods can use. An account with rights in one namespace sees none."""
    labels = ",".join(f"{key}={value}" for key, value in kubectl.settings.node_selector.items())
    with suppress(KubernetesError):
        return [
            node["status"]["capacity"]
            for node in json.loads(kubectl.run("get", "nodes", f"--selector={labels}", "--output=json"))[
                "items"
            ]
            if all(taint["key"] in kubectl.settings.tolerations for taint in node["spec"].get("taints", ()))
        ]
    return []


def _of_site(site: LoadedSite, settings: Kubernetes) -> Cluster:
    spec, kubectl = site.spec, Kubectl(settings, site.spec.cache)
    for key in (key for key in _OF_SLURM if key in spec.model_fields_set):
        raise site.source.error(
            [key], "this is for Slurm, and the file has [kubernetes]. Remove one of them."
        )
    # A quota that a killed sweep's pods still fill must not stop the sweep that would remove them.
    if (problem := why_refused(kubectl, Pod())) and "exceeded quota" not in problem:
        raise site.source.error(
            ["kubernetes"],
            f"the cluster refuses an ordinary pod: {problem}. Check 'namespace', 'user', 'requests' and 'limits'.",
        )
    nodes, sockets, per_core = _nodes(kubectl), spec.sockets or 1, spec.threads_per_core or 1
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
    refusal = why_refused(kubectl, HOST_POD)
    is_ordinary = bool(refusal) and "exceeded quota" not in refusal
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
        allows_host_pods=not is_ordinary,
        nodes_note="The baseline is an ordinary pod, as the cluster admits none with the host's namespaces."
        * is_ordinary,
    )


def find_kubernetes(site: LoadedSite) -> Cluster:
    if site.spec.kubernetes:
        return _of_site(site, site.spec.kubernetes)
    if os.geteuid() or slurm_configuration():
        raise InputError(
            "This study runs in pods. Name a cluster under [kubernetes] in a site file (see docs/kubernetes.md). "
            "The embedded Kubernetes needs root, on a machine that has no Slurm."
        )
    cluster = embedded_cluster(site, next((key for key in QUEUE_KEYS if getattr(site.spec, key)), None))
    return replace(cluster, kubernetes=_EMBEDDED)
