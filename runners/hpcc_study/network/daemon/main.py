"""Start the daemon. Its one argument is the folder that set-up wrote."""

import fcntl
import logging
import os
import sys
from pathlib import Path

from hpcc_study.network.daemon import gateway
from hpcc_study.network.daemon.devices import SWITCHES
from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.host import Host
from hpcc_study.network.daemon.loops import repeat
from hpcc_study.network.daemon.pod_files import PODS
from hpcc_study.network.daemon.server import Server
from hpcc_study.network.daemon.settings import ENTER, STATE, Settings


def _take_state(settings: Settings) -> None:
    """The lock lasts as long as this process."""
    os.umask(0o022)
    for folder, mode in ((STATE, 0o755), (STATE / "sys", 0o755), (PODS, 0o700), (SWITCHES, 0o700)):
        folder.mkdir(mode, exist_ok=True)
    try:
        fcntl.flock(os.open(SWITCHES, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise NetworkError("another daemon is running on this host") from None
    ENTER.unlink(missing_ok=True)
    ENTER.symlink_to(settings.folder / ENTER.name)


def _start_work(host: Host) -> None:
    repeat(host.changed.do_next, every=0)
    repeat(host.announce, every=60)
    repeat(host.guard, every=30)
    repeat(host.end_idle_logins, every=1 if host.is_login else 10)
    repeat(host.renew_leases, every=host.settings.lease / 3)
    if host.is_gateway:
        repeat(lambda: gateway.follow(host), every=0)
        repeat(lambda: gateway.free_ended(host), every=5)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    try:
        settings = Settings.read(Path(sys.argv[1]))
        _take_state(settings)
        host = Host(settings)
        host.start()
        server = Server(host)
    except (NetworkError, OSError) as error:
        sys.exit(f"The network's daemon cannot start: {error}.")
    _start_work(host)
    server.serve_forever(poll_interval=60)
