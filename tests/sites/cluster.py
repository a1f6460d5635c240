"""A cluster like a site's: Slurm with accounting and control groups, and a user with no privilege at all."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from shlex import join

from hpcc_study.resources import ROOT, default_cache
from outside_slurm import Outside
from sites.root import HERE, site_root

USER, HOME = 4242, "/home/researcher"
PROFILES = sorted(file.stem for file in (HERE / "profiles").iterdir())

# These let the user's tools reach the package registries as ours do, and OpenBLAS choose its kernels as ours does.
_INHERITED = ("SSL_CERT_FILE", "PIP_CERT", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_CHECKOUT = ("Makefile", "README.md", "pyproject.toml", "definitions", "figures", "hpcc_configs")
_CHECKOUT += ("report", "runners", "slurm_scripts", "stats")


class Site(Outside):
    """`run` and `shell` act as the administrator."""

    def __init__(self, enter, home):
        super().__init__(enter, {"PATH": "/usr/sbin:/usr/bin", "LANG": "C.UTF-8"})
        self.home = home

    def login(self, script):
        """The command that runs `script` in a login shell of the user's."""
        env = [
            f"HOME={HOME}",
            "USER=researcher",
            *(f"{k}={os.environ[k]}" for k in _INHERITED if k in os.environ),
        ]
        become = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups", "env", *env]
        return [*become, "bash", "-lc", f"cd && PATH=$PATH:~/hpcc-study/.venv/bin && {script}"]

    def user(self, script, status=0):
        done = subprocess.run(
            [*self.enter, *self.login(script)],
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
        )
        assert status in (None, done.returncode) and "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def suite(self, folder, *arguments, status=0):
        return self.user(f"mkdir -p {folder} && cd {folder} && hpcc-study {join(arguments)}", status)


def copy_checkout(home):
    (checkout := home / "hpcc-study").mkdir(parents=True, exist_ok=True)
    subprocess.run(["rm", "-rf", *_CHECKOUT], cwd=checkout, check=True)
    subprocess.run(["cp", "-a", *_CHECKOUT, checkout], cwd=ROOT, check=True)
    subprocess.run(["chown", "-R", f"{USER}:{USER}", checkout], check=True)
    shutil.chown(home, USER, USER)


def _remove_cgroups(name):
    for _ in range(50):
        groups = [path for path, _, _ in os.walk("/sys/fs/cgroup", topdown=False) if f"/{name}-" in path]
        if not groups:
            return
        for group in groups:
            with suppress(OSError):  # Its last process may still be ending.
                Path(group).rmdir()
        time.sleep(0.1)


@contextmanager
def site_cluster(home, *profiles, online=True):
    """Only the login node can reach the package registries, and only with `online`."""
    root = site_root()
    with ExitStack() as stack:
        state = stack.enter_context(tempfile.TemporaryDirectory(prefix="site-"))
        stack.callback(_remove_cgroups, cgroup := f"hpcc-study-{Path(state).name}")
        namespaces = ["--net", "--uts", "--ipc", "--mount"]
        command = ["unshare", *namespaces, "--pid", "--fork", "--kill-child", "bash", HERE / "cluster.sh"]
        log = stack.enter_context(tempfile.TemporaryFile("w+"))
        process = stack.enter_context(
            subprocess.Popen(
                [*command, root, state, home, *profiles],
                env={"PATH": "/usr/sbin:/usr/bin", "CGROUP": cgroup},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        )
        stack.callback(process.stdin.close)
        assert process.stdout.readline() == b"ready\n", (log.seek(0), log.read())[1]
        if online:
            # It gives the login node a way out without touching the machine's own network.
            way_out = ["slirp4netns", "--configure", "--disable-host-loopback", "--mtu=65520", "--ready-fd=1"]
            relay = subprocess.Popen(
                [*way_out, str(process.pid), "tap0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
            stack.enter_context(relay)
            stack.callback(relay.kill)
            assert relay.stdout.read(1), "slirp4netns did not start"
        enter = [
            "nsenter",
            f"--target={process.pid}",
            *namespaces,
            f"--pid=/proc/{process.pid}/ns/pid_for_children",
        ]
        stack.callback((site := Site(enter, home)).stop)
        yield site


@contextmanager
def user_home():
    """The user's home folder, with the suite set up. It is kept, so that tools and images are fetched once."""
    (folder := default_cache() / "tests" / "site-home").mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for old in [folder / ".cache/hpcc-study/probes", *folder.glob("work-*")]:
            shutil.rmtree(old, ignore_errors=True)
        copy_checkout(folder)
        with site_cluster(folder) as site:
            site.user("make -C hpcc-study setup")
        yield folder
