"""The administrator's check of one host, and of the cluster as that host sees it."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from hpcc_study.network.daemon.commands import run
from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.host import Host
from hpcc_study.network.daemon.settings import KEY_FILE


def _files(host: Host) -> str:
    folder = host.settings.folder
    for path in (*folder.parents, folder, *folder.iterdir()):
        status = path.stat()
        is_open = status.st_mode & 0o022 and not status.st_mode & stat.S_ISVTX
        if is_open or status.st_uid:
            raise NetworkError(f"{path} can be changed by others than root")
    if (folder / KEY_FILE).stat().st_mode & 0o077:
        raise NetworkError(f"{folder / KEY_FILE} can be read by others than root")
    if not (folder / "enter").stat().st_mode & stat.S_ISUID or os.statvfs(folder).f_flag & os.ST_NOSUID:
        raise NetworkError(f"{folder / 'enter'} does not run as set-user-ID root")
    return f"only root can change {folder}"


def _firewall(host: Host) -> str:
    host.guard()
    return "its rules and the route to the pods are loaded"


def _daemons(host: Host) -> str:
    hosts = host.registry.hosts()
    nodes = set(host.slurm.ask("sinfo", "--noheader", "--all", "--Node", "--format=%N").split())
    if missing := sorted(nodes - hosts.keys()):
        raise NetworkError(f"none has ever run on {len(missing)} node(s), such as {missing[0]}")
    return f"etcd knows those of {len(hosts)} host(s), with all of Slurm's nodes"


def _slurm(host: Host) -> str:
    said = host.slurm.ask("scontrol", "show", "config")
    config = dict(re.findall(r"^(\w+) *= *(.*)$", said, re.MULTILINE))
    if "Contain" not in config["PrologFlags"]:
        raise NetworkError("PrologFlags lacks Contain, so a node gets its pod only with its first step")
    if not any(config["SlurmUser"].endswith(f"({uid})") for uid in host.settings.trusted_uids):
        raise NetworkError(f"SlurmUser is {config['SlurmUser']}, which is not the settings' 'slurm_user'")
    stack = Path(config["SLURM_CONF"]).with_name("plugstack.conf")
    if config["PlugStackConfig"] != "(null)":
        stack = Path(config["PlugStackConfig"])
    text = stack.read_text() if stack.exists() else ""
    if not re.search(
        rf"^\s*include\s+{re.escape(str(host.settings.folder))}/plugstack.conf\s*$", text, re.MULTILINE
    ):
        raise NetworkError(f"{stack} does not include the plug-in, so jobs run on the shared network")
    return "it loads the plug-in, and gives each job an extern step"


def _sshd(host: Host) -> str:
    """The answer is for an ordinary account that every system has."""
    path = {"PATH": f"{os.environ.get('PATH', os.defpath)}:/usr/sbin"}
    said = run(["sshd", "-T", "-C", "user=nobody,host=localhost,addr=127.0.0.1"], variables=path)
    if not re.search(
        rf"^(?i:forcecommand) {re.escape(str(host.settings.folder))}/enter$", said, re.MULTILINE
    ):
        raise NetworkError("it has no ForceCommand of ours, so sessions are on the shared network")
    return "it starts sessions in their pods"


def _pod(host: Host) -> str:
    with host.login(0):
        return "a pod for root was made, and was told its name through the gateway"


_CHECKS: dict[str, tuple[Callable[[Host], str], str]] = {
    "files": (_files, "Copy the folder as root with 'cp -a', to a file system that allows set-user-ID."),
    "firewall": (_firewall, "Install nftables and iproute2."),
    "daemons": (_daemons, "Start hpcc-network@etcd on the gateway, and hpcc-network@daemon on every host."),
    "Slurm": (_slurm, "Make the changes that 'network set-up' printed, and restart Slurm's daemons."),
    "sshd": (_sshd, "Include the folder's sshd.conf at the end of sshd_config."),
    "pod": (_pod, "Start hpcc-network@etcd, hpcc-network@dns and hpcc-network@daemon on the gateway."),
}


def findings(host: Host) -> Iterator[tuple[str, str, str]]:
    """Yield each item with what was found, and a fix if it failed."""
    for item, (check, fix) in _CHECKS.items():
        try:
            yield item, check(host), ""
        except (NetworkError, OSError) as error:
            yield item, str(error), fix
