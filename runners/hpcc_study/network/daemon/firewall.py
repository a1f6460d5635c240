"""The nftables table of one host. It only refuses, and leaves the site's own tables in force."""

import threading
from collections.abc import Collection, Iterable

from hpcc_study.network.daemon.commands import run
from hpcc_study.network.daemon.devices import PREFIX
from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.registry import User
from hpcc_study.network.daemon.settings import Rule, Settings

_TABLE = "inet hpcc_network"
_PODS = f'"{PREFIX}*"'  # the gateway's devices, one for each user
_OPENS = "tcp flags & (syn | ack) == syn"
_FORGED = "fib saddr . iif oif missing drop"


def _any_of(items: Iterable[object]) -> str:
    return "{ " + ", ".join(map(str, items)) + " }"


def _allowed(rule: Rule) -> str:
    whose = _PODS if rule.uid is None else f'"{PREFIX}{rule.uid}"'
    ports = f"{rule.protocol} dport {_any_of(rule.ports)}" if rule.ports else f"meta l4proto {rule.protocol}"
    return f"iifname {whose} ip daddr {rule.to} {ports} accept"


def _host_chains(settings: Settings, owners: Collection[User]) -> dict[str, list[str]]:
    """These use no connection tracking, which would cost all of a compute node's traffic."""
    tunnel = f"udp dport {settings.vxlan_port}"
    return {
        "input": [
            "type filter hook input priority 0",
            f"{tunnel} udp sport >= 1024 drop",
            f"{tunnel} meta nfproto ipv6 drop",
            f"{tunnel} ip saddr != {_any_of(settings.hosts)} drop",
        ],
        "output": ["type filter hook output priority 0", f"ip daddr {settings.pods} jump to_pods"],
        "to_pods": [
            f"meta skuid {_any_of(settings.trusted_uids)} accept",
            *(
                f"ip daddr {settings.subnet(user.number)} meta skuid {user.uid} accept"
                for user in sorted(owners)
            ),
            f"{_OPENS} reject with tcp reset",
        ],
    }


def _gateway_chains(settings: Settings, guarded: Collection[str]) -> dict[str, list[str]]:
    """A host may call a pod only if it is `guarded`: its own table then says which of its users may."""
    hosts = _any_of(settings.hosts)
    return {
        "input": [
            f"udp dport {settings.vxlan_port} {_FORGED}",
            f"iifname {_PODS} jump from_pods",
            f'ip daddr {settings.router} iifname != "lo" drop',
        ],
        "output": [f"oifname {_PODS} jump to_pods"],
        "to_pods": ["ct state established,related accept", "reject"],
        "from_pods": [
            _FORGED,
            "ct state established,related accept",
            f"ip daddr {settings.router} meta l4proto {{ tcp, udp }} th dport 53 accept",
            f"tcp dport {_any_of([settings.etcd_port, settings.etcd_port + 1])} reject",
            f"ip daddr {hosts} accept",
            "reject",
        ],
        "forward": [
            "type filter hook forward priority 0; policy drop",
            _FORGED,
            f"ip saddr {hosts} ip daddr {hosts} accept",  # A bridge's traffic may pass this chain too.
            f"iifname {_PODS} ip daddr {settings.pods} reject",
            f"iifname {_PODS} udp dport {settings.vxlan_port} reject",
            "ct state established,related accept",
            f"iifname {_PODS} ip daddr {hosts} accept",
            *([f"oifname {_PODS} ip saddr {_any_of(sorted(guarded))} {_OPENS} accept"] if guarded else []),
            *map(_allowed, settings.allow),
            f"iifname {_PODS} reject",
        ],
        "outside": [
            "type nat hook postrouting priority 100",
            f"ip saddr {settings.pods} ip daddr != {settings.pods} ip daddr != {hosts} masquerade",
        ],
    }


class Firewall:
    def __init__(self, settings: Settings, is_gateway: bool) -> None:
        self._settings, self._is_gateway, self._lock = settings, is_gateway, threading.Lock()
        self.owners: set[User] = set()  # Their processes outside a pod may call their own pods.
        self.guarded: set[str] = set()
        self._loaded: list[str] = []

    def _lines(self) -> list[str]:
        chains = _host_chains(self._settings, self.owners.copy())
        if self._is_gateway:
            for name, rules in _gateway_chains(self._settings, self.guarded).items():
                chains[name] = chains.get(name, []) + rules
        lines = [f"table {_TABLE}", f"delete table {_TABLE}", f"table {_TABLE} {{"]
        for name, rules in chains.items():
            lines += [f"chain {name} {{", *rules, "}"]
        return [*lines, "}"]

    def load(self) -> None:
        """Replace the table in one step, if its rules have changed."""
        with self._lock:
            if (lines := self._lines()) != self._loaded:
                run(["nft", "--file", "-"], lines)
                self._loaded = lines

    def repair(self) -> None:
        """A site's own firewall may flush every table when it is reloaded."""
        try:
            run(["nft", f"list chain {_TABLE} to_pods"])
        except NetworkError:
            self._loaded = []
        self.load()
