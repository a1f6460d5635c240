"""The administrator's file for the per-user network."""

import re
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hpcc_study.config.source import KeyProblem, Model
from hpcc_study.config.values import Counts, Line, OneOrMore, Seconds, one_of

_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_LONGEST_DOMAIN = 100  # A name has at most 253 characters, with the labels of the user, the job and the pod.


def _address(text: str) -> str:
    try:
        return str(IPv4Address(text.strip()))
    except ValueError:
        raise ValueError(f'{text!r} is no IPv4 address. Write it like "10.1.0.254".') from None


def _network(text: str) -> str:
    try:
        return str(IPv4Network(text.strip()))
    except ValueError:
        raise ValueError(
            f'{text!r} is no IPv4 network. Write its first address, like "10.1.0.0/16".'
        ) from None


def _domain(text: str) -> str:
    domain = text.strip().lower().removesuffix(".")
    if not re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", domain) or len(domain) > _LONGEST_DOMAIN:
        raise ValueError(
            f'{text!r} is no domain of up to {_LONGEST_DOMAIN} characters. Write it like "hpc.internal".'
        )
    return domain


def _ports(ports: list[int]) -> list[int]:
    if max(ports) > 65535:
        raise ValueError(f"{max(ports)} is no port. The highest is 65535.")
    return ports


Address = Annotated[Line, AfterValidator(_address)]
Network = Annotated[Line, AfterValidator(_network)]
Domain = Annotated[Line, AfterValidator(_domain)]


class Allow(Model):
    """What pods may reach beyond `hosts`. The gateway translates their addresses, and refuses all else."""

    to: Network
    """An address or a network. "0.0.0.0/0" is everywhere, but never another user's pods."""
    protocol: Annotated[Literal["tcp", "udp"], one_of("tcp", "udp")] = "tcp"
    """The transport."""
    ports: Annotated[Counts, AfterValidator(_ports)] = []
    """The ports there: a number, a list, or a range like "8000-8010". Default: all."""
    user: Line | None = None
    """The account whose pods may. Default: everyone's."""


class PrivateNetwork(Model):
    """The per-user network of one cluster."""

    domain: Domain
    """What the pods' names end with, as in `pod0.JOB.USER.DOMAIN`. Nothing else may have a name in it."""
    gateway: Address
    """The address, in `hosts`, of the host that runs etcd and CoreDNS. It forwards nothing but the pods' traffic."""
    hosts: Annotated[list[Network], OneOrMore, Field(min_length=1)]
    """The networks of the compute nodes, the login nodes and Slurm's controller. Pods reach them without NAT."""
    login_nodes: Annotated[list[Line], OneOrMore] = []
    """The short host names, or patterns such as "login*", where a session gets a pod of its own."""
    pods: Network = "10.128.0.0/9"
    """The pods' addresses. The site must use none of them."""
    user_prefix: Annotated[int, Field(ge=16, le=29)] = 20
    """The size of each user's subnet of `pods`, which stays that user's for good."""
    mtu: Annotated[int, Field(ge=576, le=65000)] = 1450
    """The pods' MTU: at most that of the hosts' interfaces, less 50."""
    vxlan_port: Annotated[int, Field(ge=1, le=65535)] = 4789
    """The tunnels' UDP port. No other VXLAN on these hosts may use it."""
    etcd_port: Annotated[int, Field(ge=1, le=65534)] = 2379
    """etcd's port on the gateway. It also takes the next one."""
    etcd_data: Line = "/var/lib/hpcc-network"
    """The folder on the gateway in which etcd keeps its data."""
    lease: Seconds = 60
    """How long a login's name and address outlive a login node, or its daemon. Default: "60s"."""
    resolvers: Annotated[list[Address], OneOrMore] | None = None
    """The servers that answer all other names. Default: those of the gateway's `/etc/resolv.conf`."""
    search: Annotated[list[Domain], OneOrMore] = []
    """Domains that a pod searches after its own, such as that of the nodes."""
    slurm_user: Line = "slurm"
    """Slurm's `SlurmUser`. Like root, it may call any pod."""
    shared_steps: bool = False
    """Whether a step with `HPCC_NETWORK=shared` may stay on its node's network, as the study's baselines do."""
    python: Line = "/usr/bin/python3"
    """A Python 3.11 or newer that every host has."""
    allow: list[Allow] = []
    """The gateway's rules."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        pods, hosts = IPv4Network(self.pods), [IPv4Network(each) for each in self.hosts]
        if not any(IPv4Address(self.gateway) in each for each in hosts):
            raise KeyProblem("gateway", "this is in none of 'hosts'. Give its address on the nodes' network.")
        if clash := next((each for each in hosts if each.overlaps(pods)), None):
            key = "pods" if "pods" in self.model_fields_set else "hosts"
            raise KeyProblem(
                key, f"the pods' {pods} overlaps the hosts' {clash}. Set 'pods' to a free range."
            )
        if not pods.prefixlen < self.user_prefix < pods.prefixlen + 24:
            key = "pods" if "pods" in self.model_fields_set else "user_prefix"
            raise KeyProblem(
                key, f"{pods} must hold from 2 to 2^23 subnets of /{self.user_prefix}. Change its size."
            )
        if self.lease < 3:
            raise KeyProblem("lease", 'this is too short to be renewed in time. Give at least "3s".')
        return self
