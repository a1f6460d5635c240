"""What only the gateway's daemon does: it joins every user's network, configures CoreDNS, and frees what is left."""

import logging

from hpcc_study.network.daemon import dns
from hpcc_study.network.daemon.host import Host
from hpcc_study.network.daemon.registry import ROOT

log = logging.getLogger(__name__)


def _read_members(host: Host) -> dict[str, int]:
    """Admit the hosts and users that etcd knows. Returns each user's id by their label."""
    users = host.registry.users()
    dns.configure(host.settings, users)
    host.firewall.guarded = set(host.registry.hosts().values())
    host.firewall.load()
    return {user.label: user.uid for user in users}


def follow(host: Host) -> None:
    uids: dict[str, int] = {}
    for keys in host.etcd.watch(ROOT):
        labels = {host.registry.label_in(key) for key in keys}
        if not keys or not labels <= uids.keys():
            uids = _read_members(host)
        if keys:
            changed = {uids[label] for label in labels & uids.keys()}
        else:  # The watch has just begun, so anything may have changed.
            changed = {pod.uid for pod in host.registry.pods(None)} | set(host.switches)
        for uid in changed:
            host.changed.add(uid)


def free_ended(host: Host) -> None:
    """Free the pods that no epilog did, as their node or its daemon was down. While Slurm is down, all stay."""
    pods = [pod for pod in host.registry.pods(None) if pod.job]
    if not pods:
        return
    jobs, ended = host.slurm.jobs(), set()
    for pod in pods:
        job = jobs.get(pod.job)
        if not job or job.restarts != pod.restarts or pod.node not in host.slurm.nodes(job.node_list):
            ended.add(pod)
    if ended:
        host.registry.release(None, ended)
        log.info("freed %d pod(s) of jobs that have ended", len(ended))
