"""The Slurm that the tests share, their child processes' signals, and their order."""

import os
import signal
import sys

import pytest

from outside_slurm import outside_slurm


@pytest.fixture(scope="session")
def shared_slurm():
    """Two nodes. A test that damages its cluster, or needs another slurm.conf, starts its own."""
    with outside_slurm(2, "PartitionName=other Nodes=ALL") as cluster:
        yield cluster


@pytest.fixture
def slurm(shared_slurm):
    """The shared cluster, whose queue is empty before and after the test."""
    shared_slurm.earlier_jobs = set(shared_slurm.jobs("--states=all"))
    yield shared_slurm
    shared_slurm.stop()
    shared_slurm.run("scancel", "--partition=embedded")
    shared_slurm.run("scancel", "--partition=other")
    shared_slurm.wait_until_idle()


def pytest_configure():
    # Without byte code, each of the thousand commands that the tests start would compile the suite first.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # A shell starts a background job with SIGINT and SIGQUIT ignored, and nohup does so with SIGHUP. Children
    # inherit an ignored signal, but a signal that has a handler goes back to its default in them.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a whole file. The files that use the site cluster go to one, since they cannot run together."""

    def uses_site(item):
        return item.path.parent.name in ("sites", "emulated") or item.path.name == "test_offline_site.py"

    for item in items:
        item.add_marker(
            pytest.mark.xdist_group(
                "site" if uses_site(item) else f"{item.path.parent.name}-{item.path.stem}"
            )
        )
    # Those that take longest start first, so that no worker is left alone with one at the end.
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(
        key=lambda item: (
            not uses_site(item),
            item.path.name not in ("test_r.py", "test_stats.py"),
            item.path not in slow_files,
            item.path.parent.name != "sweeps",
        )
    )
