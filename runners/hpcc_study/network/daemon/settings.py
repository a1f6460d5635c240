"""The administrator's settings as set-up has checked them, and the addresses that follow from them."""

import json
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import NamedTuple, Self

STATE = Path("/run/hpcc-network")  # runners/native/network/pod.h names it too.
SOCKET = STATE / "socket"
ENTER = STATE / "enter"  # a link to the program, by which users find it
SETTINGS_FILE = "settings.json"
CERTIFICATE_FILE = "etcd.crt"
KEY_FILE = "etcd.key"


class Rule(NamedTuple):
    """What pods may reach beyond the cluster."""

    to: str
    protocol: str
    ports: list[int]
    uid: int | None  # None stands for every user.


@dataclass(frozen=True)
class Settings:
    folder: Path
    domain: str
    gateway: str
    hosts: list[str]
    login_nodes: list[str]
    pods: str
    user_prefix: int
    mtu: int
    vxlan_port: int
    etcd_port: int
    lease: int
    resolvers: list[str]
    search: list[str]
    trusted_uids: list[int]
    slurm_path: str
    allow: list[Rule]

    @classmethod
    def read(cls, folder: Path) -> Self:
        keys = json.loads((folder / SETTINGS_FILE).read_bytes())
        return cls(folder=folder, **keys | {"allow": [Rule(**rule) for rule in keys["allow"]]})

    @property
    def subnet_count(self) -> int:
        return 1 << (self.user_prefix - IPv4Network(self.pods).prefixlen)

    def subnet(self, number: int) -> IPv4Network:
        """Users have the numbers from 1. Subnet 0 holds only the router's address."""
        first = IPv4Network(self.pods).network_address + (number << (32 - self.user_prefix))
        return IPv4Network((first, self.user_prefix))

    @property
    def router(self) -> str:
        """The gateway's address in every user's network, where it also serves the names."""
        return str(self.subnet(0)[1])


def mac_of(address: str) -> str:
    return f"02:68:{IPv4Address(address).packed.hex(':')}"
