"""Who has which address and name. It is all in etcd, where a pod's one key is also its record for CoreDNS."""

import pwd
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.etcd import Entry, Etcd, Snapshot
from hpcc_study.network.daemon.names import LOGIN, free_label, label_of
from hpcc_study.network.daemon.settings import Settings
from hpcc_study.network.daemon.slurm import Job, Slurm

ROOT = "/hpcc-network/"
NAMES = f"{ROOT}names"
_USERS = f"{ROOT}users/"
_HOSTS = f"{ROOT}hosts/"
_DNS_SECONDS = 5


class User(NamedTuple):
    """A user keeps the number for good, so a pod on a node that was cut off never meets another user's."""

    uid: int
    label: str
    number: int  # of the subnet, and the VXLAN identifier


class Pod(NamedTuple):
    name: str  # in DNS, in full
    address: str
    uid: int
    node: str
    underlay: str  # the node's address
    job: int = 0  # 0 for a login's
    restarts: int = 0  # of the job

    @property
    def folder(self) -> str:
        """Its name on its node."""
        return f"job-{self.job}" if self.job else f"login-{self.uid}"


def _key(name: str) -> str:
    return "/".join([NAMES, *reversed(name.split("."))])


def _entry(pod: Pod, lease: str = "") -> Entry:
    return Entry({"host": pod.address, "ttl": _DNS_SECONDS, "pod": pod._asdict()}, lease)


def _pods(seen: Snapshot) -> list[Pod]:
    return [Pod(**entry.value["pod"]) for entry in seen.entries.values()]


def _account_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return ""


class Registry:
    def __init__(self, settings: Settings, etcd: Etcd) -> None:
        self._settings, self._etcd = settings, etcd

    def announce(self, node: str, underlay: str) -> None:
        self._etcd.put(f"{_HOSTS}{node}", underlay)

    def hosts(self) -> dict[str, str]:
        """Return the address of each host whose daemon has loaded its firewall."""
        return {
            key.removeprefix(_HOSTS): value for key, (value, _) in self._etcd.read(_HOSTS).entries.items()
        }

    def users(self) -> list[User]:
        return [User(**entry.value) for entry in self._etcd.read(_USERS).entries.values()]

    def known_user(self, uid: int) -> User | None:
        return next(
            (User(**entry.value) for entry in self._etcd.read(f"{_USERS}{uid}/").entries.values()), None
        )

    def user(self, uid: int) -> User:
        """A new user is given the next number."""
        if known := self.known_user(uid):
            return known
        while True:
            seen = self._etcd.read(_USERS)
            if entry := seen.entries.get(f"{_USERS}{uid}/"):
                return User(**entry.value)
            others = [User(**entry.value) for entry in seen.entries.values()]
            number = max((other.number for other in others), default=0) + 1
            if number >= self._settings.subnet_count:
                raise NetworkError(f"all {number - 1} subnets of {self._settings.pods} have their users")
            label = free_label(_account_name(uid), "user", uid, {other.label for other in others})
            user = User(uid, label, number)
            if self._etcd.change(seen, {f"{_USERS}{uid}/": Entry(user._asdict(), "")}):
                return user

    def zone(self, user: User) -> str:
        return f"{user.label}.{self._settings.domain}"

    def prefix(self, user: User | None) -> str:
        """Return what the keys of a user's pods, or of everyone's, begin with."""
        return _key(self.zone(user) if user else self._settings.domain) + "/"

    def label_in(self, key: str) -> str:
        """Return the label of the user whose pod has this key, or nothing for a key that is no pod's."""
        everyone = self.prefix(None)
        return key.removeprefix(everyone).partition("/")[0] if key.startswith(everyone) else ""

    def pods(self, user: User | None) -> list[Pod]:
        return _pods(self._etcd.read(self.prefix(user)))

    def _free(self, user: User, pods: Iterable[Pod], *, from_top: bool = False) -> Iterator[str]:
        subnet, used = self._settings.subnet(user.number), {pod.address for pod in pods}
        places = range(1, subnet.num_addresses - 1)
        addresses = (str(subnet[place]) for place in (reversed(places) if from_top else places))
        return (address for address in addresses if address not in used)

    def _too_many(self, user: User) -> NetworkError:
        return NetworkError(
            f"{user.label}'s subnet, {self._settings.subnet(user.number)}, has too few free addresses"
        )

    def reserve_job(self, user: User, job: Job, slurm: Slurm) -> None:
        """Reserve the pods of all of a job's nodes in one request, unless another node has done so."""
        nodes: Sequence[str] = ()
        while True:
            seen = self._etcd.read(self.prefix(user))
            earlier = [pod for pod in _pods(seen) if pod.job == job.id]
            if earlier and earlier[0].restarts == job.restarts:
                return
            if not nodes:
                nodes, name, hosts = slurm.nodes(job.node_list), slurm.name(job), self.hosts()
            if strangers := [node for node in nodes if node not in hosts]:
                raise NetworkError(f"no network daemon has ever run on {strangers[0]}")
            others = [pod for pod in _pods(seen) if pod.job != job.id]
            label = free_label(name, "job", job.id, {LOGIN, *(pod.name.split(".")[1] for pod in others)})
            addresses = list(islice(self._free(user, others), len(nodes)))
            if len(addresses) < len(nodes):
                raise self._too_many(user)
            pods = [
                Pod(
                    f"pod{n}.{label}.{self.zone(user)}",
                    addresses[n],
                    user.uid,
                    node,
                    hosts[node],
                    job.id,
                    job.restarts,
                )
                for n, node in enumerate(nodes)
            ]
            new = {_key(pod.name): _entry(pod) for pod in pods}
            if self._etcd.change(seen, new, [_key(pod.name) for pod in earlier]):
                return

    def lease_login(self, user: User, node: str, underlay: str, address: str = "") -> None:
        """Reserve a login's pod, or renew its lease. After a lapse it gets `address` back, if that is still free."""
        name = f"{label_of(node)}.{LOGIN}.{self.zone(user)}"
        while True:
            seen = self._etcd.read(self.prefix(user))
            if entry := seen.entries.get(_key(name)):
                self._etcd.renew_lease(entry.lease)
                return
            if address in {pod.address for pod in _pods(seen)}:
                return
            # Jobs fill the subnet from below, so they seldom take an address whose lease has lapsed.
            if not (chosen := address or next(self._free(user, _pods(seen), from_top=True), "")):
                raise self._too_many(user)
            entry = _entry(
                Pod(name, chosen, user.uid, node, underlay), self._etcd.grant_lease(self._settings.lease)
            )
            if self._etcd.change(seen, {_key(name): entry}):
                return

    def release(self, user: User | None, ended: Collection[Pod]) -> None:
        """A name that has since gone to another pod stays."""
        while True:
            seen = self._etcd.read(self.prefix(user))
            keys = [_key(pod.name) for pod in _pods(seen) if pod in ended]
            if not keys or self._etcd.change(seen, delete=keys):
                return
