"""A site with Slurm and a Vault that the command under test did not start, and a user's secure jobs there."""

import re
import secrets
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path

from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.provision.images import build_image
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.resources import SLURM_SCRIPTS
from hpcc_study.secure.tools import Shell
from hpcc_study.secure.vault import fetch_client
from outside_slurm import COMMAND, PATIENCE, outside_slurm, toml, wait_for

NODES = "10.77.0.1,10.77.0.2"
ALL_NODES = f"{NODES},10.77.0.3,10.77.0.4"
TWO_TASKS = "#!/bin/sh\n#SBATCH --nodes=2 --ntasks=2\n"


def image_of(runtime):
    site = load_site(None)
    return build_image(load_runtime(runtime), site.spec, find_toolchain(site)).reference


def tiny_image(folder):
    """A shell and a few programs, which take a moment to encrypt."""
    root = folder / "root"
    for name in ("sh", "cat", "sleep", "touch", "grep"):
        program = Path("/bin", name)
        for file in (program, *re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True))):
            subprocess.run(["install", "-D", file, f"{root}{file}"], check=True)
    for name in ("etc", "proc", "sys", "dev", "tmp", "var/tmp"):
        (root / name).mkdir(parents=True)
    for name in ("passwd", "group", "resolv.conf"):
        (root / "etc" / name).touch()
    return root


class SecureSite:
    """The partition `secure` has node1 and node2. In `open`, a job does the prolog's steps itself.

    The default partition overlaps both.
    """

    def __init__(self, cluster, folder, shell):
        self.cluster, self.folder, self.shell, self.admin = cluster, folder, shell, folder / "admin"
        cluster.env |= {"XDG_CONFIG_HOME": str(folder / "config")}
        self.server = cluster.start(*shell.command("serve_vault"), env={"PATH": shell.env["PATH"]})
        self.vault, self.authority, self.root_token = self.server.stdout.readline().split()
        (folder / "vault.pem").write_bytes(b64decode(self.authority))
        self.set_up()
        self.let_read(ALL_NODES)
        self.before_installing = self.check(status=1)
        self.install()
        user = self.call("POST", "auth/token/create", '{"policies": ["hpcc-study-user"]}')
        cluster.env["VAULT_TOKEN"] = re.search('"client_token":"(.*?)"', user)[1]
        self.image, self.marker = tiny_image(folder), secrets.token_hex(12)
        (folder / "data").mkdir()
        (folder / f"data/{self.marker}.txt").write_text(f"patient {self.marker}\n")
        self.signer = self.admin / "signers/root.gpg"
        self.signer.write_bytes(Path(self.command("key").stdout.strip()).read_bytes())

    def set_up(self):
        env = {
            "VAULT_ADDR": self.vault,
            "VAULT_TOKEN": self.root_token,
            "VAULT_CACERT": str(self.folder / "vault.pem"),
            "PATH": self.shell.env["PATH"],
        }
        self.cluster.run("bash", SLURM_SCRIPTS / "secure/set-up.sh", self.admin, "secure", NODES, env=env)

    def let_read(self, addresses):
        self.bash('configure_vault "$token" "$1"', addresses)

    def install(self):
        """What docs/reference/secure.md asks of an administrator. The firewall is raised in the nodes' own namespaces."""
        for node in ("node1", "node2"):
            self.on(node, self.admin / "firewall.sh")
        configure = (
            'echo "Include $1/slurm.conf" >>"$SLURM_CONF"; ln -s "$1/job_submit.lua" "${SLURM_CONF%/*}"'
        )
        self.cluster.shell(f"{configure}; scontrol reconfigure", self.admin)

    def on(self, node, *command, **options):
        """Run a command in the network namespace of one of this cluster's nodes."""
        return self.cluster.run("nsenter", f"--net=/run/netns/{node}", *command, **options)

    def check(self, status=0):
        """The parts that the site's check finds at fault. This machine's swap is not the test's to change."""
        checking = self.cluster.start("nsenter", "--net=/run/netns/node1", self.admin / "check.sh")
        said = "".join(checking.communicate(timeout=PATIENCE))
        assert checking.returncode == ("FAILED" in said), said
        failed = set(re.findall("(?m)^FAILED +(.*)", said)) - {"swap"}
        assert bool(failed) == status, said
        return failed

    def bash(self, script, *arguments, **options):
        env = {"vault": self.vault, "vault_ca": self.authority, "token": self.root_token}
        return self.cluster.run(*self.shell.command(script, *arguments), env=env, **options).stdout

    def call(self, *request):
        return self.bash('vault_call "$token" "$@"; echo "$answer"', *request)

    def stored_keys(self):
        paths = re.findall('"([0-9a-f]{32})"', self.call("LIST", "hpcc-study"))
        return {
            path: re.search('"keys":"(.*?)"', self.call("GET", f"hpcc-study/{path}"))[1] for path in paths
        }

    def command(self, *arguments, status=0):
        return self.cluster.run(*COMMAND, "secure", *arguments, cwd=self.folder, status=status)

    def submit(self, name, body="touch ran-$SLURM_PROCID", *options, prolog=True, own_vault=False, status=0):
        keys = {"partition": "secure" if prolog else "open", "env.FROM_THE_SITE": "its value"}
        if prolog:
            keys |= {"secure.nodes_key": "admin/nodes.gpg", "secure.launcher": str(self.admin / "launch")}
        keys |= {} if own_vault else {"secure.vault": self.vault, "secure.vault_ca": "vault.pem"}
        (self.folder / "site.toml").write_text(toml(keys))
        (self.folder / "job.sh").write_text(f"{TWO_TASKS}{body}\n")
        given = "--image", self.image, "--input", "data", "--site", "site.toml", "--out", f"shared/{name}"
        self.said = self.command("submit", "job.sh", *given, *options, status=status).said
        return self.folder / "shared" / name

    def job_id(self, job):
        return (job / "job-id.txt").read_text().strip()

    def sbatch(self, job, *options, env=None):
        said = self.cluster.run("sbatch", "--parsable", *options, "job.sbatch", cwd=job, env=env)
        self.cluster.shell('scontrol release "$1" || true', said.stdout.strip())

    def outcome(self, job):
        self.cluster.wait_until_idle()
        return (job / "outcome.txt").read_text().splitlines()[-1].partition(" ")[2]

    def fetch(self, job, status=0):
        self.said = " ".join(self.command("fetch", job, status=status).said.split())
        return self.folder / f"{job.name}-output"

    def await_tasks(self):
        wait_for(lambda: self.cluster.shell("pgrep -cx sleep || true").strip() == "2")


@contextmanager
def secure_site(folder):
    shell = Shell.at(
        site := load_site(None), submits=True
    )  # The cluster has no network to fetch the tools from.
    fetch_client(site.spec.cache)
    conf = "PartitionName=secure Nodes=node[1-2]\nPartitionName=open Nodes=node[3-4]"
    with outside_slurm(4, conf) as cluster:
        yield SecureSite(cluster, folder, shell)
