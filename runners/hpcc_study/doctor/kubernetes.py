"""What `doctor` says of a Kubernetes cluster: the account's rights, the quotas, and the registry."""

import json
from collections.abc import Iterator

from hpcc_study.collect.diagnosis import Finding
from hpcc_study.config.pods import Pod
from hpcc_study.config.site import Cluster
from hpcc_study.doctor.scheduler import describe_nodes
from hpcc_study.executors.kubernetes.commands import Kubectl, KubernetesError
from hpcc_study.executors.kubernetes.discover import why_refused

_RIGHTS = (
    *(f"{verb} jobs.batch" for verb in ("create", "get", "list", "watch", "delete")),
    *(f"{verb} pods" for verb in ("create", "get", "list")),
    "create pods --subresource=exec",
    "list events",
)
_ASK = "Ask the cluster's administrator for"


def _may(kubectl: Kubectl, right: str) -> bool:
    try:
        return kubectl.run("auth", "can-i", *right.split()).strip() == "yes"
    except KubernetesError:
        return False


def _rights(kubectl: Kubectl) -> Finding:
    if lacking := [right.replace(" --subresource=", "/") for right in _RIGHTS if not _may(kubectl, right)]:
        fix = f"{_ASK} the role 'edit' in the namespace."
        return Finding("FAILED", "rights", f"the account may not {', '.join(lacking)}", fix)
    return Finding("ok", "rights", "the account may run Jobs, and commands in their pods")


def _quotas(kubectl: Kubectl, runtimes: int, nodes: int) -> Iterator[Finding]:
    if problem := why_refused(kubectl, Pod()):
        yield Finding(
            "FAILED", "quota", problem, "Lower 'requests' and 'limits', or wait for other pods to end."
        )
        return
    try:
        quotas = json.loads(kubectl.run("get", "resourcequotas", "--output=json"))["items"]
    except KubernetesError as error:
        yield Finding("warning", "quota", f"it was not read: {error}")
        return
    needs = {"pods": runtimes * nodes, "count/pods": runtimes * nodes, "count/jobs.batch": runtimes}
    short = [
        f"{quota['metadata']['name']} leaves {left} for '{kind}', and a job needs {needs[kind]}"
        for quota in quotas
        for kind, most in quota["status"].get("hard", {}).items()
        if kind in needs
        and most.isdecimal()
        and (left := int(most) - int(quota["status"]["used"][kind])) < needs[kind]
    ]
    yield from (
        Finding("FAILED", "quota", text, f"{_ASK} more, or use fewer runtimes or nodes.") for text in short
    )
    yield from [Finding("ok", "quota", f"there is room for {needs['pods']} pods")] * (not short)


def _registry(kubectl: Kubectl) -> Finding:
    registry = kubectl.settings.registry
    try:
        kubectl.crane("ls", f"{registry}/hpcc-study")
    except KubernetesError as error:
        if "NAME_UNKNOWN" not in str(error) and "NOT_FOUND" not in str(error):
            fix = "Check 'registry' under [kubernetes] in the site file, and log in with 'crane auth login'."
            return Finding("FAILED", "registry", f"{registry} does not answer us: {error}", fix)
    return Finding(
        "ok", "registry", f"{registry} answers. 'doctor --probe' shows whether the nodes can pull from it"
    )


def kubernetes_findings(cluster: Cluster, runtimes: int, nodes: int) -> Iterator[Finding]:
    kind = "none is named, so an embedded one is used" if cluster.embedded else "answers"
    yield Finding("ok", "Kubernetes", f"{kind}: {describe_nodes(cluster)}")
    yield from (Finding("warning", "baseline", note) for note in cluster.notes)
    if cluster.kubernetes and not cluster.embedded:
        yield _rights(kubectl := Kubectl(cluster.kubernetes, cluster.site.cache))
        yield from _quotas(kubectl, runtimes, nodes)
        yield _registry(kubectl)
