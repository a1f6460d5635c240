"""Make and remove this host's pods, and keep its switches in step with etcd."""

import logging
import socket
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from hpcc_study.network.daemon import dns, pod_files
from hpcc_study.network.daemon.devices import (
    NAMESPACES,
    SWITCHES,
    Switch,
    namespace_of,
    remove_namespace,
    route_to_pods,
)
from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.etcd import Etcd
from hpcc_study.network.daemon.firewall import Firewall
from hpcc_study.network.daemon.loops import Backlog, attempt, repeat
from hpcc_study.network.daemon.registry import Pod, Registry, User
from hpcc_study.network.daemon.settings import Settings
from hpcc_study.network.daemon.slurm import Slurm

log = logging.getLogger(__name__)


def _own_address(settings: Settings) -> str:
    """Return the address from which this host reaches the gateway. Nothing is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((settings.gateway, settings.vxlan_port))
        address: str = probe.getsockname()[0]
    if not any(IPv4Address(address) in IPv4Network(hosts) for hosts in settings.hosts):
        raise NetworkError(f"this host's address, {address}, is not in 'hosts'. Add it, and run set-up again")
    return address


class Host:
    """Whatever concerns one user happens under that user's lock, from reading etcd to changing the devices."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.name = settings, socket.gethostname().partition(".")[0]
        self.underlay = _own_address(settings)
        self.is_gateway = self.underlay == settings.gateway
        self.is_login = any(fnmatch(self.name, pattern) for pattern in settings.login_nodes)
        self.etcd, self.slurm = Etcd(settings), Slurm(settings.slurm_path)
        self.registry, self.firewall = Registry(settings, self.etcd), Firewall(settings, self.is_gateway)
        self.switches: dict[int, Switch] = {}
        self.changed = Backlog(self.catch_up)  # the users whose pods have changed
        self._locks: dict[int, threading.RLock] = defaultdict(threading.RLock)
        self._entering: Counter[int] = Counter()  # each user's sessions that are not yet in their pod

    def start(self) -> None:
        """Take over what an earlier daemon finished, and remove what it did not."""
        if int(Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").read_text()) < 1024:
            raise NetworkError(
                "any user could forge a tunnel's packets. Set net.ipv4.ip_unprivileged_port_start to 1024"
            )
        adopted = [Switch.adopt(self.settings, file) for file in SWITCHES.glob("[0-9]*.json")]
        pods = {pod.folder for pod in pod_files.ready()}
        for name in {folder.name for folder in pod_files.PODS.iterdir()} - pods:
            pod_files.remove(name)
        kept = {*map(namespace_of, pods), *(switch.namespace for switch in adopted)}
        for namespace in set(NAMESPACES.glob(namespace_of("*").name)) - kept:
            remove_namespace(namespace)
        for switch in adopted:
            self._keep(switch)
        self.guard()

    def guard(self) -> None:
        """The route comes only after the rules that say who may use it."""
        self.firewall.repair()
        route_to_pods(self.settings, self.underlay)

    def announce(self) -> None:
        if self.registry.hosts().get(self.name) != self.underlay:
            self.registry.announce(self.name, self.underlay)
            log.info("%s is known to etcd, at %s", self.name, self.underlay)

    def _keep(self, switch: Switch) -> None:
        """The gateway watches all users at once. Another host watches only those who have a switch on it."""
        user = switch.user
        self.switches[user.uid] = switch
        self.firewall.owners.add(user)

        def watch() -> None:
            for _ in self.etcd.watch(self.registry.prefix(user)):
                if is_gone():
                    return
                self.changed.add(user.uid)

        def is_gone() -> bool:
            return self.switches.get(user.uid) is not switch

        if not self.is_gateway:
            repeat(watch, every=0.5, until=is_gone)

    def _drop_switch(self, uid: int) -> None:
        if switch := self.switches.pop(uid, None):
            switch.remove()
            self.firewall.owners.discard(switch.user)
            self.firewall.load()

    def _local(self, uid: int) -> list[Pod]:
        return [pod for pod in pod_files.ready() if pod.uid == uid]

    def _remove(self, pod: Pod) -> None:
        """This needs no etcd."""
        pod_files.remove(pod.folder)
        log.info("removed %s", pod.name)
        if not self.is_gateway and not self._local(pod.uid):
            self._drop_switch(pod.uid)

    def _remove_ended(self, user: User) -> list[Pod]:
        """Remove the user's pods that etcd no longer has, and return those that it has, on any host."""
        pods = self.registry.pods(user)
        for pod in self._local(user.uid):
            if not pod.job and pod not in pods:  # Its lease has lapsed while this daemon was down.
                self.registry.lease_login(user, self.name, self.underlay, pod.address)
                pods = self.registry.pods(user)
            if pod not in pods:
                self._remove(pod)
        return pods

    def _connect(self, user: User, pods: list[Pod]) -> Switch:
        if user.uid not in self.switches:
            self._keep(Switch.make(self.settings, user, self.underlay))
        switch = self.switches[user.uid]
        switch.connect(
            {pod.address: pod.underlay for pod in pods if pod.underlay != self.underlay} | self._router()
        )
        if self.is_gateway:
            switch.serve({pod.address for pod in pods})
        self.firewall.load()
        return switch

    def _router(self) -> dict[str, str]:
        return {} if self.is_gateway else {self.settings.router: self.settings.gateway}

    def _user(self, uid: int) -> User:
        """If etcd has lost its data, the number that a switch carries may now be another user's."""
        user = self.registry.user(uid)
        if uid in self.switches and self.switches[uid].user != user:
            for pod in self._local(uid):
                self._remove(pod)
            self._drop_switch(uid)
        return user

    def catch_up(self, uid: int) -> None:
        with self._locks[uid]:
            user = self._user(uid)
            pods = self._remove_ended(user)
            if self._local(uid) or (self.is_gateway and pods):
                self._connect(user, pods)
            else:
                self._drop_switch(uid)

    def _make(self, user: User, folder: str, began: float) -> None:
        """Make a pod that is reserved. Nobody can enter it until it has been shown to work."""
        pods = self._remove_ended(user)
        pod = next((pod for pod in pods if (pod.node, pod.folder) == (self.name, folder)), None)
        if not pod:
            raise NetworkError(
                f"{folder} has no pod on {self.name}. A node's host name must be its name in Slurm"
            )
        if pod in self._local(user.uid):
            return
        try:
            self._connect(user, pods).plug_in(namespace_of(folder), pod.address)
            dns.prove(self.settings, pod, namespace_of(folder))
            pod_files.publish(self.settings, pod, time.monotonic() - began)
        except (NetworkError, OSError):
            self._remove(pod)
            raise
        log.info("made %s at %s", pod.name, pod.address)

    def start_job(self, number: int) -> str:
        began = time.monotonic()
        job = self.slurm.job(number)
        with self._locks[job.uid]:
            if not any((pod.job, pod.restarts) == (job.id, job.restarts) for pod in self._local(job.uid)):
                user = self._user(job.uid)
                self.registry.reserve_job(user, job, self.slurm)
                self._make(user, f"job-{number}", began)
        return f"job-{number}"

    def stop_job(self, number: int) -> str:
        for pod in pod_files.ready():
            if pod.job == number:
                self._end(pod)
        return f"job-{number}"

    def _end(self, pod: Pod) -> None:
        """If etcd is down, the gateway or the lease frees the address later."""
        with self._locks[pod.uid]:
            if pod in self._local(pod.uid):
                user = self.switches[pod.uid].user
                pod_files.end_processes(pod)
                self._remove(pod)
                attempt(lambda: self.registry.release(user, [pod]))

    @contextmanager
    def login(self, uid: int) -> Iterator[str]:
        """Yield the user's login pod. Afterwards it lasts while a process is in it."""
        began, folder = time.monotonic(), f"login-{uid}"
        with self._locks[uid]:
            if not any(pod.folder == folder for pod in self._local(uid)):
                user = self._user(uid)
                self.registry.lease_login(user, self.name, self.underlay)
                self._make(user, folder, began)
            self._entering[uid] += 1
        try:
            yield folder
        finally:
            with self._locks[uid]:
                self._entering[uid] -= 1

    def latest_job(self, uid: int) -> str:
        if jobs := [pod for pod in self._local(uid) if pod.job]:
            return jobs[-1].folder
        raise NetworkError(f"you have no job on {self.name}")

    def end_idle_logins(self) -> None:
        logins = [pod for pod in pod_files.ready() if not pod.job]
        in_use = {namespace for _, namespace in pod_files.processes()} if logins else set()
        for pod in logins:
            if pod_files.inode_of(pod) in in_use:
                continue
            with self._locks[pod.uid]:  # A session may have entered since.
                inode = pod_files.inode_of(pod)
                if not self._entering[pod.uid] and all(
                    inode != namespace for _, namespace in pod_files.processes()
                ):
                    self._end(pod)

    def renew_leases(self) -> None:
        for uid in {pod.uid for pod in pod_files.ready() if not pod.job}:
            with self._locks[uid]:
                for pod in self._local(uid):
                    if not pod.job:
                        self.registry.lease_login(
                            self.switches[uid].user, self.name, self.underlay, pod.address
                        )
