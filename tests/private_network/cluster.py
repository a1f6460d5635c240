"""The embedded cluster with the per-user network, two ordinary users and sshd. All of it is in its own namespaces."""

import json
import os
import subprocess
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from hpcc_study.config.site import Cluster, Site
from hpcc_study.executors import embedded
from hpcc_study.provision.services import provide_for
from hpcc_study.provision.tools import install_prefix
from hpcc_study.resources import DEFINITIONS, ROOT, default_cache
from outside_slurm import COMMAND, Outside, _python_for, wait_for

HERE = Path(__file__).parent
SERVICE = DEFINITIONS / "services/private-network.sh"
FOLDER = "/run/cluster/network"
UIDS = {"alice": 5001, "bob": 5002}
OUTSIDE = "192.0.2.2"  # a namespace behind the gateway
KEYS = f"""
lease = "6s"
[[allow]]
to = "{OUTSIDE}"
ports = 8001
[[allow]]
to = "0.0.0.0/0"
ports = [8000, 8002]
user = "alice"
"""

# Usage: SERVE PORT TEXT. It tells each caller the text and the caller's address.
SERVE = """/usr/bin/python3 -c 'import socket, sys
server = socket.create_server(("", int(sys.argv[1])))
while True:
    caller, (address, _) = server.accept()
    caller.sendall(f"{sys.argv[2]} {address}".encode())
    caller.close()'"""


def call(host, port):
    """Return the shell line that prints what that server says, or `nothing`."""
    return f"timeout 3 bash -c 'cat </dev/tcp/{host}/{port}' 2>/dev/null || echo nothing"


def openssh():
    """Debian's package would start a server on this machine."""
    return install_prefix(default_cache() / "tests/openssh", ["openssh"], "openssh")


def _become(user):
    return ["setpriv", f"--reuid={UIDS[user]}", f"--regid={UIDS[user]}", "--clear-groups"]


class Network(Outside):
    """`run` and `shell` act as root on the controller, which is the gateway and the login node."""

    def on(self, host):
        """Return the words that run a command on a host, outside any pod."""
        if host == "controller":
            return []
        slurmd = self.shell('cat "/run/cluster/$1/slurmd.pid"', host).strip()
        return ["nsenter", f"--target={slurmd}", "--net", "--uts", "--mount"]

    def as_user(self, user, script, host="controller"):
        home = f"/run/cluster/home/{user}"
        variables = [f"HOME={home}", "PATH=/usr/bin:/usr/sbin", f"SLURM_CONF={self.env['SLURM_CONF']}"]
        variables.append("PYTHONPATH=/run/cluster/checkout/runners:/run/cluster/libraries")
        suite = f'hpcc-study() {{ {_python_for(_become(user))} -m hpcc_study "$@"; }}'
        shell = ["bash", "-ec", f"{suite}\n{script}"]
        return [*self.on(host), *_become(user), "env", "-i", "-C", home, *variables, *shell]

    def user(self, user, script, host="controller", status=0):
        return self.run(*self.as_user(user, script, host), status=status).said.strip()

    def ssh(self, user, host, *words):
        options = ["-F", "none", "-i", "/run/cluster/user-key", "-o", "StrictHostKeyChecking=no"]
        options += ["-o", "UserKnownHostsFile=/dev/null", "-o", "LogLevel=error", "-o", "IdentityAgent=none"]
        return [openssh() / "bin/ssh", *options, f"{user}@{host}", *words]

    def login(self, user, script, host="controller", status=0):
        return self.run(*self.ssh(user, host, script), status=status).said.strip()

    def submit(self, user, name, script, *options):
        """Return the job's id once its script has begun."""
        batch = f'#!/bin/bash\ntouch "began-$SLURM_JOB_ID"\n{script}\n'
        process = self.start(
            *self.as_user(user, 'sbatch --parsable "$@"'),
            "-",
            f"--job-name={name}",
            *options,
            stdin=subprocess.PIPE,
        )
        job, problem = map(str.strip, process.communicate(batch))
        assert job, problem
        wait_for(lambda: self.user(user, f"ls began-{job} 2>/dev/null || true"))
        return job

    def step(self, user, job, script):
        """Run the script in a job's first pod."""
        command = self.as_user(user, f'srun --jobid={job} --overlap --nodes=1 --ntasks=1 bash -c "$0"')
        return self.run(*command, script).said.strip()

    def pods(self):
        return {
            pod["name"]: pod for pod in json.loads(self.run(*COMMAND, "network", "status", "--json").stdout)
        }

    def leftovers(self, hosts=("controller", "node1", "node2")):
        """Return every namespace, device, folder and key of a pod."""
        here = "ls /run/netns | grep ^hpn; ip -oneline link | grep hpn; find /run/hpcc-network/{pods,switches} -mindepth 1"
        found = [self.run(*self.on(host), "bash", "-c", here).stdout for host in hosts]
        return [*"".join(found).splitlines(), *self.pods()]

    def wait_until_clean(self, **options):
        wait_for(lambda: not self.leftovers(**options))

    def kill(self, part, host="controller"):
        """End one part with SIGKILL. Only this cluster's processes are in sight."""
        program = {"daemon": "daemon.pyz", "etcd": "^./etcd --name=gateway", "dns": "^./coredns"}[part]
        script = 'pid=$(pgrep --ns $$ --nslist net -f "$PROGRAM"); kill -KILL $pid\n'
        script += "while [[ -e /proc/$pid/fd/0 ]]; do sleep 0.05; done"
        self.run(*self.on(host), "bash", "-ec", script, env={"PROGRAM": program})

    def revive(self, part, host="controller"):
        script = f'setsid -f {FOLDER}/run {part} >>"/run/cluster/$HOSTNAME-{part}.log" 2>&1'
        self.run(*self.on(host), "bash", "-c", script)
        status = [
            *self.on(host),
            "bash",
            "-c",
            '"$@" &>/dev/null && echo up; :',
            "-",
            *COMMAND,
            "network",
            "status",
        ]
        wait_for(lambda: self.run(*status).stdout)


@contextmanager
def network_cluster(nodes=2):
    """Jobs do not take the cluster's licence here, so several share a node."""
    extra = {"CHECKOUT": str(ROOT), "LIBRARIES": sysconfig.get_path("purelib"), "NETWORK_KEYS": KEYS}
    extra |= {"OPENSSH": str(openssh()), "EXTRA_CONF": "DefMemPerCPU=100"}
    extra["PATH"] = ":".join(
        [f"{openssh()}/bin", os.environ["PATH"], *provide_for([SERVICE], default_cache())]
    )
    services = [str(HERE / "accounts.sh"), str(SERVICE), str(HERE / "sshd.sh")]
    cluster = Cluster(Site(), 1, 8, 1, 2 << 30, nodes, None, 8, "embedded")
    with embedded.running(cluster, services, extra) as slurm:
        assert not slurm.failed_services()
        network = Network(slurm.enter, slurm.env | extra)
        try:
            yield network
        finally:
            network.stop()
