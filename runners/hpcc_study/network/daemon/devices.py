"""The namespaces and devices of one host.

A user who has a pod here has a switch: a namespace that holds a VXLAN device with the user's identifier. Each pod's
interface is a macvlan on that device, so the host's own namespace has no device of theirs. Every peer is known, so
nothing is flooded or learnt. The namespaces belong to root, so users cannot change them, and they outlive the daemon.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from hpcc_study.network.daemon.commands import run, write_whole
from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.registry import User
from hpcc_study.network.daemon.settings import STATE, Settings, mac_of

PREFIX = "hpn"  # of our namespaces, and of the gateway's devices
NAMESPACES = Path("/run/netns")
SWITCHES = STATE / "switches"
_TUNNEL = "vxlan0"
_SOURCE_PORTS = (
    "960 1023"  # Only root can send from these, which is how the firewall tells a tunnel's packets.
)


def namespace_of(name: str) -> Path:
    return NAMESPACES / f"{PREFIX}-{name}"


def _batch(tool: str, lines: Sequence[str], inside: Path | None = None) -> None:
    if lines:
        run([*(["nsenter", f"--net={inside}"] if inside else []), tool, "-batch", "-"], lines)


def _raise(device: str) -> list[str]:
    """An IPv6 address would be a way in that the firewall does not know of."""
    no_address = [f"link set {device} addrgenmode none"] if Path("/proc/sys/net/ipv6").exists() else []
    return [*no_address, f"link set {device} up"]


def remove_namespace(namespace: Path) -> None:
    """A namespace lives on while a process is in it, so its devices are deleted first."""
    if not namespace.exists():
        return
    with suppress(NetworkError):  # It may be half made.
        _batch("ip", [f"link delete {_TUNNEL if '-switch-' in namespace.name else 'eth0'}"], namespace)
    _batch("ip", [f"netns delete {namespace.name}"])


class Switch:
    """`peers` has the address of each pod on another host, with that host's."""

    def __init__(
        self, settings: Settings, user: User, peers: Mapping[str, str], served: Sequence[str]
    ) -> None:
        self._settings, self.user, self._peers, self._served = settings, user, dict(peers), set(served)
        self.namespace, self._file = namespace_of(f"switch-{user.uid}"), SWITCHES / f"{user.uid}.json"
        self._port = f"{PREFIX}{user.uid}"  # on the gateway

    @classmethod
    def adopt(cls, settings: Settings, file: Path) -> Self:
        """Take over a switch that an earlier daemon made."""
        saved = json.loads(file.read_bytes())
        return cls(settings, User(*saved["user"]), saved["peers"], saved["served"])

    @classmethod
    def make(cls, settings: Settings, user: User, underlay: str) -> Self:
        switch = cls(settings, user, {}, ())
        name = switch.namespace.name
        tunnel = (
            f"vxlan id {user.number} local {underlay} dstport {settings.vxlan_port} srcport {_SOURCE_PORTS}"
        )
        try:
            # The device is made inside, but its UDP socket stays in the host's namespace.
            add = f"link add {_TUNNEL} mtu {settings.mtu} netns {name} type {tunnel} nolearning proxy"
            _batch("ip", [f"netns add {name}", add])
            _batch("ip", _raise(_TUNNEL), switch.namespace)
            if underlay == settings.gateway:
                switch._plug_host_in()
        except NetworkError:
            switch.remove()
            raise
        switch._save()
        return switch

    def _save(self) -> None:
        write_whole(
            self._file, json.dumps({"user": self.user, "peers": self._peers, "served": [*self._served]})
        )

    def _add_interface(self, device: str, address: str, namespace: str) -> None:
        link = f"link add link {_TUNNEL} name {device} address {mac_of(address)} netns {namespace}"
        _batch("ip", [f"{link} type macvlan mode bridge"], self.namespace)

    def _plug_host_in(self) -> None:
        router, subnet = self._settings.router, self._settings.subnet(self.user.number)
        self._add_interface(self._port, router, str(os.getpid()))
        _batch("ip", [*_raise(self._port), f"route replace {subnet} dev {self._port} src {router}"])

    def plug_in(self, namespace: Path, address: str) -> None:
        """Make a pod's namespace, with its one interface."""
        router = self._settings.router
        _batch("ip", [f"netns add {namespace.name}"])
        self._add_interface("eth0", address, namespace.name)
        lines = [
            "link set lo up",
            f"address add {address}/{self._settings.user_prefix} dev eth0",
            *_raise("eth0"),
            f"neighbour add {router} lladdr {mac_of(router)} dev eth0 nud permanent",
            f"route add default via {router} dev eth0 onlink",
        ]
        _batch("ip", lines, namespace)

    def connect(self, peers: Mapping[str, str]) -> None:
        """The tunnel answers the pods' ARP from its table of neighbours."""
        if peers == self._peers:
            return
        new = {address: host for address, host in peers.items() if self._peers.get(address) != host}
        gone = self._peers.keys() - peers.keys()
        # Each entry is written before it is deleted, so that this can be repeated after a crash.
        forwarding = [
            f"fdb replace {mac_of(a)} dev {_TUNNEL} dst {host} self permanent" for a, host in new.items()
        ]
        for address in gone:
            entry = f"{mac_of(address)} dev {_TUNNEL} dst {self._peers[address]} self"
            forwarding += [f"fdb replace {entry} permanent", f"fdb delete {entry}"]
        _batch("bridge", forwarding, self.namespace)
        _batch("ip", _neighbours(_TUNNEL, [*new], [*gone]), self.namespace)
        self._peers = dict(peers)
        self._save()

    def serve(self, addresses: set[str]) -> None:
        """Give the gateway permanent neighbours. The kernel keeps only 1,024 of those that ARP finds."""
        if addresses != self._served:
            _batch("ip", _neighbours(self._port, [*addresses - self._served], [*self._served - addresses]))
            self._served = addresses
            self._save()

    def remove(self) -> None:
        """The macvlans go with the tunnel."""
        self._file.unlink(missing_ok=True)
        remove_namespace(self.namespace)


def _neighbours(device: str, new: Sequence[str], gone: Sequence[str]) -> list[str]:
    lines = [f"neighbour replace {a} lladdr {mac_of(a)} dev {device} nud permanent" for a in (*new, *gone)]
    return lines + [f"neighbour delete {address} dev {device}" for address in gone]


def route_to_pods(settings: Settings, underlay: str) -> None:
    """Slurm's daemons call srun back at its pod's own address, through the gateway."""
    if underlay == settings.gateway:
        _batch(
            "ip",
            [f"address replace {settings.router}/32 dev lo", f"route replace unreachable {settings.pods}"],
        )
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    else:
        hop = json.loads(run(["ip", "-json", "route", "get", settings.gateway]))[0].get(
            "gateway", settings.gateway
        )
        _batch("ip", [f"route replace {settings.pods} via {hop}"])
