"""A user's image in each of its forms, made with the tools that users have, and a registry on loopback."""

import base64
import json
import os
import re
import socket
import subprocess
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from as_user import wait_for
from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import default_cache

LOGIN = "ada:analytical"
HTPASSWD = (
    "ada:$2b$04$5W/RIrnf7epvJDY5c0BfvODtZYaCOCsAWlb2cxsCvHnxudX.Fh6ua"  # The same, as the registry keeps it.
)


def run(*command, cwd=None, env=None):
    """Run a command that may name the private Apptainer's programs."""
    env = find_tool("apptainer", default_cache(), "").environment(env or os.environ)
    done = subprocess.run([*map(str, command)], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def script(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)


def add_libraries(root, program):
    """Copy in the host's libraries that a program needs."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for file in re.findall(r"\s(/(?:usr/)?lib\S+)", listing):
        run("install", "-D", file, f"{root}{file}")


def small_root(root):
    for name in ("bin", "usr/bin", "etc", "proc", "sys", "dev", "tmp", "var/tmp", "home", "root", "mnt"):
        (root / name).mkdir(parents=True)
    for name in ("passwd", "group", "resolv.conf", "hosts"):
        (root / "etc" / name).touch()
    run("cp", "/bin/busybox", root / "bin")
    add_libraries(root, "/bin/busybox")
    for name in ("sh", "env", "cat", "ls", "sleep", "true", "mkdir"):
        (root / "bin" / name).symlink_to("busybox")
    return root


class Registry:
    """It takes one login, which `env` holds as `docker login` leaves it."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        (folder / "docker").mkdir(parents=True)
        (folder / "htpasswd").write_text(HTPASSWD)
        auths = {self.address: {"auth": base64.b64encode(LOGIN.encode()).decode()}}
        self.logins, self.log = folder / "docker/config.json", folder / "log"
        self.logins.write_text(json.dumps({"auths": auths}))
        self.env = {**os.environ, "DOCKER_CONFIG": str(self.logins.parent)}
        self.config = folder / "config.yml"
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(folder / "store")}},
            "http": {"addr": self.address},
            "auth": {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}},
        }
        self.config.write_text(json.dumps(settings))

    def _answers(self):
        with suppress(OSError), socket.create_connection(self.address.split(":")):
            return True
        return False

    @contextmanager
    def serving(self):
        with self.log.open("a") as log:
            server = subprocess.Popen(["docker-registry", "serve", self.config], stdout=log, stderr=log)
        try:
            wait_for(self._answers)
            yield self
        finally:
            server.kill()
            server.wait()

    def was_quiet_during(self, results):
        """Whether it has had requests, and none since the first job's script was written."""
        first = min(file.stat().st_mtime_ns for file in results.glob("slurm_scripts/*.sh"))
        return "/manifests/" in self.log.read_text() and self.log.stat().st_mtime_ns < first


class Forms:
    """The files of `folder`/root, with one variable, and a PATH that only the entrypoint sets."""

    def __init__(self, folder, variable, programs, registry):
        self.folder, self.registry = folder, registry
        activate = f"export PATH={programs}:$PATH"
        script(folder / "root/etc/start.sh", f'{activate}\nexec "$@"')
        (folder / "Dockerfile").write_text(
            f'FROM scratch\nCOPY root /\nENV {variable}\nWORKDIR /etc\nENTRYPOINT ["./start.sh"]\n'
        )
        (folder / "env.def").write_text(
            f"Bootstrap: localimage\nFrom: root\n%environment\n  export {variable}\n"
            f'%runscript\n  {activate}\n  exec cat "$@"\n'
        )

    def podman(self, *arguments):
        store = ["--root", self.folder / "store", "--storage-driver=vfs", "--events-backend=none"]
        run("podman", *store, "--runtime=runc", "--cgroup-manager=cgroupfs", *arguments, cwd=self.folder)

    def _build(self, *arguments):
        run("unshare", "--map-root-user", "apptainer", "build", *arguments, cwd=self.folder)

    @cached_property
    def _tag(self):
        self.podman("build", "--isolation=chroot", "--layers=false", "--tag=localhost/env:1", ".")
        return "localhost/env:1"

    @cached_property
    def saved(self):
        self.podman("save", "--output=saved.tar", self._tag)
        return "saved.tar"

    @cached_property
    def saved_and_compressed(self):
        run("gzip", "--keep", "--fast", self.saved, cwd=self.folder)
        return "saved.tar.gz"

    @property
    def docker_archive(self):
        return f"docker-archive:{self.saved}"

    @cached_property
    def oci_archive(self):
        self.podman("save", "--format=oci-archive", "--output=layers.tar", self._tag)
        return "oci-archive:layers.tar"

    @cached_property
    def docker(self):
        reference = f"docker://{self.registry.address}/ada/env:1"
        self.podman("push", "--tls-verify=false", "--authfile", self.registry.logins, self._tag, reference)
        return reference

    @cached_property
    def sif(self):
        self._build("env.sif", "env.def")
        return "env.sif"

    @cached_property
    def oras(self):
        reference = f"oras://{self.registry.address}/ada/sif:1"
        run(
            "apptainer",
            "push",
            "-U",
            "--authfile",
            self.registry.logins,
            self.sif,
            reference,
            cwd=self.folder,
        )
        return reference

    @cached_property
    def sandbox(self):
        self._build("--sandbox", "sandbox", self.sif)
        return "sandbox"

    definition, dockerfile = "env.def", "Dockerfile"

    @cached_property
    def sqsh(self):
        """As Enroot leaves one: the variables in /etc/environment, and the entrypoint in /etc/rc."""
        copy = Path(self.folder, "for-enroot")
        run("cp", "-a", self.folder / "root", copy)
        variable = re.search("ENV (.*)", (self.folder / "Dockerfile").read_text())[1]
        (copy / "etc/environment").write_text(f"PATH=/usr/bin:/bin\n{variable}\n")
        (copy / "etc/rc").write_text('cd /etc\nexec ./start.sh "$@"\n')
        run("mksquashfs", copy, self.folder / "env.sqsh", "-all-root", "-quiet")
        return "env.sqsh"
