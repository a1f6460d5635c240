"""The limits of the user's association and QOS, from Slurm's accounting database."""

import getpass
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hpcc_study.config.site import Site
from hpcc_study.executors.slurm.commands import Slurm, SlurmError, in_bytes, in_seconds

Row = dict[str, str]

_SHARED = ("MaxWall", "MaxTRES", "MaxTRESPerNode", "MaxTRESMins", "GrpTRES", "GrpSubmit", "GrpJobs")
_ASSOCIATION = ("Account", "Partition", "DefaultQOS", "QOS", "MaxSubmit", "MaxJobs", *_SHARED)
_BY_OWNER = [f"Max{what}{owner}" for what in ("Submit", "Jobs", "TRES") for owner in ("PU", "PA")]
_QOS = ("Name", "Flags", "MinTRES", *_BY_OWNER, *_SHARED)

# A limit on all of a user's or an account's jobs together also bounds each one.
_OF_A_JOB = {"node": "nodes", "cpu": "cpus", "mem": "memory"}
_KINDS = {
    **dict.fromkeys(("MaxTRES", "MaxTRESPU", "MaxTRESPA", "GrpTRES"), _OF_A_JOB),
    "MaxTRESPerNode": {"cpu": "node_cpus", "mem": "node_memory"},
    "MaxTRESMins": {"cpu": "cpu_minutes", "node": "node_minutes"},
    "MinTRES": {"node": "min_nodes", "cpu": "min_cpus", "mem": "min_memory"},
}


class Limit(NamedTuple):
    value: int
    source: str = "the partition"
    key: str = "partition"  # of the site file, which chooses that source


@dataclass
class ClosedError(Exception):
    """A limit is zero, so that Slurm would refuse a job or hold it for ever."""

    limit: Limit
    column: str


@dataclass(frozen=True)
class Accounting:
    accounts: tuple[str, ...] = ()  # The user's default comes first.
    qos_names: tuple[str, ...] = ()  # those that the job's account may use
    limits: Mapping[str, Limit] = field(default_factory=dict)  # by kind, such as "nodes" or "seconds"
    unread: str = ""  # why the limits are not known
    account: str = ""  # the one that a job gets, and its QOS
    qos: str = ""
    barred_accounts: tuple[str, ...] = ()  # those that no partition of the job's admits
    barred_qos: tuple[str, ...] = ()

    def __getitem__(self, kind: str) -> int:
        """0 where there is no such limit."""
        return self.limits[kind].value if kind in self.limits else 0


def _query(columns: Sequence[str], *what: str) -> tuple[str, ...]:
    return ("sacctmgr", "-nP", "show", *what, f"format={','.join(columns)}")


def _mine(config: Row) -> tuple[str, str]:
    return f"user={getpass.getuser()}", f"cluster={config.get('ClusterName', '')}"


def accounting_queries(config: Row) -> list[tuple[str, ...]]:
    return [_query(_ASSOCIATION, "associations", *_mine(config)), _query(_QOS, "qos")]


def _show(slurm: Slurm, columns: Sequence[str], *what: str) -> list[Row]:
    said = slurm.run(*_query(columns, *what), timeout=60)
    rows = (line.split("|") for line in said.splitlines())
    return [dict(zip(columns, row, strict=True)) for row in rows if len(row) == len(columns)]


def _limits_in(row: Row) -> Iterator[tuple[str, str, int]]:
    """The column, the kind and the value of each limit that is set."""
    if seconds := in_seconds(row["MaxWall"]):
        yield "MaxWall", "seconds", seconds
    for word, kind in (("Submit", "jobs"), ("Jobs", "running")):
        for column in (f"Max{word}", f"Max{word}PU", f"Max{word}PA", f"Grp{word}"):
            if row.get(column, "").isdecimal():
                yield column.removesuffix("PU"), kind, int(row[column])
    # With the flag Relative, these are percentages of the cluster or of the partition.
    for column, kinds in _KINDS.items() if "Relative" not in row.get("Flags", "") else ():
        for resource, amount in re.findall(r"(?:^|,)(\w+)=([\d.]+[KMGTP]?)", row.get(column, "")):
            if resource in kinds:
                yield column, kinds[resource], in_bytes(amount) if resource == "mem" else _count(amount)


def _count(amount: str) -> int:
    return int(amount) if amount.isdecimal() else in_bytes(amount)


def _holding(rows: Sequence[tuple[str, str, Row]]) -> dict[tuple[str, str], Limit]:
    """Of several records that set one limit, Slurm applies the first, even if a later one is lower."""
    return {
        (column, kind): Limit(value, source, key)
        for source, key, row in reversed(rows)
        for column, kind, value in _limits_in(row)
    }


def _chosen(site: Site, slurm: Slurm, key: str) -> str:
    name = getattr(site, key) or site.option(key) or slurm.env.get(f"SBATCH_{key.upper()}", "")
    return name.lower()


def _admits(partition: Row, what: str, names: Sequence[str]) -> bool:
    """`what` is "Accounts" or "Qos". An account's `names` include its parents', as those stand for it too."""
    allowed, denied = (partition.get(f"{word}{what}", "").lower().split(",") for word in ("Allow", "Deny"))
    if allowed not in (["all"], [""]):  # Slurm then ignores the other list.
        return any(name in allowed for name in names)
    return not any(name in denied for name in names)


def _with_parents(slurm: Slurm, config: Row, account: str) -> list[str]:
    """The list is empty where the site keeps the parents private."""
    names = [account]
    while names[-1] != "root":
        rows = _show(slurm, ["ParentName"], "associations", f"account={names[-1]}", _mine(config)[1])
        if not (parents := {row["ParentName"] for row in rows} - {"", *names}):
            return []
        names.append(parents.pop())
    return names


def _is_barred(slurm: Slurm, config: Row, partitions: Collection[Row], account: str) -> bool:
    if any(row.get("AllowAccounts", "ALL") == "ALL" and not row.get("DenyAccounts") for row in partitions):
        return False
    if names := _with_parents(slurm, config, account):
        return not any(_admits(row, "Accounts", names) for row in partitions)
    return all(account in row.get("DenyAccounts", "").lower().split(",") for row in partitions)


def _ask(slurm: Slurm, site: Site, config: Row, partitions: Mapping[str, Row]) -> Accounting:
    where = _mine(config)
    associations = _show(slurm, _ASSOCIATION, "associations", *where)
    defaults = [row["DefaultAccount"] for row in _show(slurm, ["DefaultAccount"], "user", *where)]
    accounts = tuple(dict.fromkeys(filter(None, [*defaults, *(row["Account"] for row in associations)])))
    account = _chosen(site, slurm, "account") or next(iter(accounts), "")
    barred = tuple(name for name in accounts if _is_barred(slurm, config, partitions.values(), name))
    known = Accounting(accounts, account=account, barred_accounts=barred)
    if not re.search("limits|safe", config["AccountingStorageEnforce"]):
        return known

    every_qos = {row["Name"]: row for row in _show(slurm, _QOS, "qos")}
    found: list[tuple[str, Limit]] = []
    allowed: list[str] = []
    job_qos = ""
    for name, partition in partitions.items():
        own = {row["Partition"]: row for row in associations if row["Account"] == account}
        if not (association := own.get(name) or own.get("")):
            return replace(known, unread=f"sacctmgr shows no association with the account '{account}'")
        allowed = [*filter(None, association["QOS"].split(","))]
        default = association["DefaultQOS"] or (allowed[0] if len(allowed) == 1 else "normal")
        names = [partition.get("QoS", ""), job_qos := _chosen(site, slurm, "qos") or default]
        if "OverPartQOS" in every_qos.get(job_qos, {}).get("Flags", ""):
            names.reverse()
        rows = [(f"the QOS '{qos}'", "qos", every_qos[qos]) for qos in names if qos in every_qos]
        holding = _holding([*rows, (f"the account '{account}'", "account", association)])
        for (column, kind), limit in holding.items():
            if limit.value:
                found.append((kind, limit))
            elif not kind.startswith("min"):  # This is how a site closes an account or a QOS.
                raise ClosedError(limit, column)
    found.sort(key=lambda each: each[1].value * (1 if each[0].startswith("min") else -1))
    barred = tuple(
        qos for qos in allowed if not any(_admits(row, "Qos", [qos]) for row in partitions.values())
    )
    # The strictest limit of each kind comes last.
    return replace(known, qos_names=tuple(allowed), limits=dict(found), qos=job_qos, barred_qos=barred)


def ask_accounting(slurm: Slurm, site: Site, config: Row, partitions: Mapping[str, Row]) -> Accounting:
    """`config` and `partitions` are what `scontrol show` says."""
    if "AccountingStorageEnforce" not in config:
        return Accounting(unread="scontrol does not show whether there are any")
    if "slurmdbd" not in config.get("AccountingStorageType", ""):
        return Accounting()
    try:
        return _ask(slurm, site, config, partitions)
    except SlurmError as error:
        return Accounting(unread=" ".join(str(error).split()))
