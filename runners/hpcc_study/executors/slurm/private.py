"""What some sites keep private: their nodes from users (PrivateData), and /tmp from other jobs (job_container/tmpfs)."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import Cluster
from hpcc_study.executors.slurm.commands import Slurm, in_seconds
from hpcc_study.executors.slurm.nodes import PRIVATE_NODES, Node, expand

_USUAL_FOLDERS = ("/tmp", "/dev/shm")


def described_nodes(site: LoadedSite, slurm: Slurm) -> list[Node]:
    """Return the nodes of the site file's partition, with the shape that the file gives them."""
    spec = site.spec
    if not (spec.sockets and spec.cores_per_socket):
        raise site.source.error(["sockets"], PRIVATE_NODES)
    shape = spec.sockets, spec.cores_per_socket, spec.threads_per_core or 1
    features = frozenset(re.split("[&|]", spec.constraint or ""))
    like = Node("", "", shape, shape[0] * shape[1] * shape[2], spec.memory or 0, features, None)
    if partitions := slurm.show_each("partition"):
        return [
            like._replace(
                partition=row["PartitionName"] + ("*" if row.get("Default") == "YES" else ""),
                name=name,
                max_time=in_seconds(row.get("MaxTime", "")),
            )
            for row in partitions
            for name in expand(slurm, row.get("Nodes", "").replace("(null)", ""))
        ]
    if not spec.max_nodes:
        raise site.source.error(
            ["max_nodes"], "Slurm keeps its nodes and partitions private here (PrivateData). Give this key."
        )
    partition = (spec.partition or "*").split(",")[0]
    names = expand(slurm, spec.option("nodelist")) or [f"unknown{n}" for n in range(spec.max_nodes)]
    return [like._replace(partition=partition, name=name) for name in names]


def private_folders(config: Mapping[str, str]) -> tuple[str, ...]:
    """Return the folders of which each job gets empty ones of its own. Slurm 25.11 has renamed the setting."""
    if not re.search("tmpfs|linux", config.get("JobContainerType", "") + config.get("NamespaceType", "")):
        return ()
    with suppress(KeyError, OSError):
        text = (Path(config["SLURM_CONF"]).parent / "job_container.conf").read_text(errors="replace")
        if lists := re.findall(r"(?im)^[^#\n]*\bDirs=(\S+)", text):
            return tuple(dict.fromkeys(",".join(lists).split(",")))
    return _USUAL_FOLDERS


def private_folder_of(path: Path, cluster: Cluster) -> str:
    """Return the private folder that holds this path, or "" if there is none."""
    holding = (folder for folder in cluster.policy.private_folders if path.resolve().is_relative_to(folder))
    return next(holding, "")
