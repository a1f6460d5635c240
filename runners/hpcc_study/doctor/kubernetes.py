"""What `doctor` says of a Kubernetes cluster: the account's rights, the quotas, and the registry."""

from collections.abc import Iterator

from hpcc_study.collect.diagnosis import Finding
from hpcc_study.config.pods import Pod
from hpcc_study.config.site import Cluster
from hpcc_study.doctor.scheduler import describe_nodes
from hpcc_study.executors.kubernetes.commands import Access, KubernetesError, needing_an_answer
from hpcc_study.executors.kubernetes.discover import refusal_of
from hpcc_study.job.nodes.pod_api import ApiError

# The verb, the resource, its group and its subresource.
_RIGHTS = (
    *((verb, "jobs", "batch", "") for verb in ("create", "list", "patch", "delete")),
    *((verb, "pods", "", "") for verb in ("create", "get", "list")),
    ("create", "pods", "", "exec"),
    ("list", "events", "", ""),
)
_ASK = "Ask the cluster's administrator for"


def _rights(access: Access) -> Finding:
    with needing_an_answer():
        lacking = [
            f"{verb} {resource}/{part}".rstrip("/")
            for verb, resource, group, part in _RIGHTS
            if not access.api.may(verb, resource, group, part)
        ]
    if lacking:
        fix = f"{_ASK} the role 'edit' in the namespace."
        return Finding("FAILED", "rights", f"the account may not {', '.join(lacking)}", fix)
    return Finding("ok", "rights", "the account may run Jobs, and commands in their pods")


def _quotas(access: Access, runtimes: int, nodes: int) -> Iterator[Finding]:
    if refusal := refusal_of(access, Pod()):
        yield Finding(
            "FAILED", "quota", str(refusal), "Lower 'requests' and 'limits', or wait for other pods to end."
        )
        return
    try:
        quotas = access.api.quotas()
    except ApiError as error:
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
    for text in short:
        yield Finding("FAILED", "quota", text, f"{_ASK} more, or use fewer runtimes or nodes.")
    if not short:
        yield Finding("ok", "quota", f"there is room for {needs['pods']} pods")


def _registry(access: Access) -> Finding:
    registry = access.settings.registry
    try:
        access.crane("ls", f"{registry}/hpcc-study")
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
        yield _rights(access := Access(cluster.kubernetes, cluster.site.cache))
        yield from _quotas(access, runtimes, nodes)
        yield _registry(access)
