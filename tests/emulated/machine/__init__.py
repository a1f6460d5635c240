"""An emulated machine, for kernel features that the host lacks. It shows that a thing works; its timings mean nothing.

It has 2 sockets x 2 cores x 2 threads, a NUMA node for each socket, cgroup v2, and no network device. Its root is the
test site's with a kernel added. Whatever a script changes there is discarded, except in the user's home folder.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from sites.root import site_root

HERE = Path(__file__).parent

# The kernel's package demands a maker of initial RAM disks. None is used, so this is the quickest one.
_PACKAGES = ("qemu-system-x86", "virtiofsd", "linux-image-amd64", "tiny-initramfs", "kmod")
_PACKAGES += ("nfs-kernel-server", "docker.io", "docker-cli", "uidmap", "hostname")
_PACKAGES += ("cryptsetup-bin", "e2fsprogs", "ecryptfs-utils", "keyutils")
_PACKAGES += ("libslurm-dev", "nftables")


class EmulatedMachine:
    """Runs bash scripts as root. They see `home` as /home/researcher, and the folder of all tests as /mnt."""

    def __init__(self, home):
        self.root, self.home = site_root(_PACKAGES), home

    def run(self, script, timeout=1800):
        """Boot, run the script and power off. Returns what the console showed."""
        return self._enter(["--net"], ["bash", "/mnt/emulated/machine/boot.sh", script], {}, timeout)

    def run_natively(self, script, timeout=1800):
        """Run the script at full speed in the same root, on the host's kernel and network, to download and compile."""
        certificates = {
            name: os.environ[name] for name in ("SSL_CERT_FILE", "PIP_CERT") if name in os.environ
        }
        return self._enter([], ["bash", "-ec", script], certificates, timeout)

    def _enter(self, namespaces, command, env, timeout):
        unshare = ["unshare", *namespaces, "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]
        with tempfile.TemporaryDirectory(prefix="emulated-") as state:
            log = Path(state, "output.log")
            with log.open("w") as output:
                try:
                    status = subprocess.run(
                        [*unshare, "bash", HERE / "enter.sh", self.root, state, self.home, *command],
                        env={"PATH": "/usr/sbin:/usr/bin", "LANG": "C.UTF-8", **env},
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                        timeout=timeout,
                    ).returncode
                    problem = f"The script ended with status {status}." if status else ""
                except subprocess.TimeoutExpired:
                    problem = f"The script had not ended after {timeout} s."
            said = log.read_text(errors="replace")
        assert not problem, f"{problem}\n{said}"
        return said
