"""Say which network a runtime's pods use, from what one of them shows."""

import sys
from collections.abc import Iterable
from ipaddress import ip_address, ip_network
from typing import NamedTuple

# It prints the MTU of each interface, and then the routes.
SHOW_NETWORK = "grep -s . /sys/class/net/*/mtu; cat /proc/net/route"

# The pods' annotations name some network plug-ins, and the interfaces of a pod on the host's network name others.
_SIGNS = {
    "projectcalico": "Calico",
    "net/cali": "Calico",
    "wireguard.cali": "WireGuard",
    "antrea-": "Antrea",
    "antrea-wg": "WireGuard",
    "flannel": "flannel",
    "cilium_": "Cilium",
    "cilium_wg": "WireGuard",
    "k8s.ovn.org": "OVN",
    "k8s.v1.cni.cncf.io": "Multus",
    "net/cni0": "a bridge",
}


class Interface(NamedTuple):
    name: str
    mtu: str


def _address(hexadecimal: str) -> str:
    return str(ip_address(int(hexadecimal, 16).to_bytes(4, sys.byteorder)))


def interface_to(address: str, shown: str) -> Interface:
    """Return the interface that leads to `address`. `shown` is the output of SHOW_NETWORK."""
    mtus, routes = {}, [(-1, "lo")]
    for line in shown.splitlines():
        if line.startswith("/"):
            file, _, mtu = line.rpartition(":")
            mtus[file.split("/")[-2]] = mtu
        elif len(row := line.split()) > 7 and row[0] != "Iface":
            network = ip_network(f"{_address(row[1])}/{_address(row[7])}", strict=False)
            if ip_address(address) in network:
                routes.append((network.prefixlen, row[0]))
    name = max(routes, key=lambda route: route[0])[1]
    return Interface(name, mtus.get(name, "unknown"))


def plug_ins(evidence: Iterable[str]) -> str:
    """Name the plug-ins that the pods' annotations and interfaces show."""
    text = " ".join(evidence)
    names = dict.fromkeys(name for sign, name in _SIGNS.items() if sign in text)
    return " and ".join(names) or "a plug-in that does not show its name"
