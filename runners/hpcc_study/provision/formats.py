"""The builders of image formats: a definition file gives a SIF, a Dockerfile a root file system tarball."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.base_image import DEFAULT_BASE, NO_SUBUID
from hpcc_study.provision.cache import run_logged
from hpcc_study.provision.system import ensure_packages
from hpcc_study.provision.toolchain import output_of
from hpcc_study.provision.tools import Tool, find_tool

_CAP_SYS_RESOURCE = 1 << 24


def sif_tool(cache: Path, path: str) -> Tool:
    own = next((name for name in ("apptainer", "singularity") if shutil.which(name, path=path)), "apptainer")
    tool = find_tool(own, cache, path)
    assert tool
    return tool


def _full_root() -> bool:
    bounds = re.search(r"CapBnd:\s*(\w+)", Path("/proc/self/status").read_text())
    return bool(bounds and int(bounds[1], 16) & _CAP_SYS_RESOURCE)


class SifBuilder:
    suffix = ".sif"

    def __init__(self, cache: Path, env: dict[str, str], work: Path, log: Path) -> None:
        self.tool, self.work, self.log = sif_tool(cache, env["PATH"]), work, log
        scratch = {
            f"{name}_{kind}DIR": str(work)
            for name in ("APPTAINER", "SINGULARITY")
            for kind in ("TMP", "CACHE")
        }
        self.env = self.tool.environment(env) | scratch

    def _build(self, *arguments: str | Path, cwd: Path | None = None) -> None:
        command: list[str | Path] = [self.tool.path, "build", "--force"]
        if os.geteuid():
            command.append("--fakeroot")
        elif not _full_root():  # Root in a container lacks capabilities that it has in a user namespace.
            command = ["unshare", "--map-root-user", *command]
        run_logged([*command, *arguments], self.log, fix=NO_SUBUID, cwd=cwd, env=self.env)

    def can_pull(self, reference: str) -> bool:
        pull: list[str | Path] = [self.tool.path, "pull", self.work / "pulled.sif", f"docker://{reference}"]
        return subprocess.run(pull, env=self.env, capture_output=True).returncode == 0

    def build(self, text: str, context: Path, base: str | Path, out: Path) -> None:
        header = f"Bootstrap: docker\nFrom: {base}"
        if isinstance(base, Path):
            (root := self.work / "base").mkdir()
            run_logged(["tar", "--no-same-owner", "--exclude=./dev/*", "-xf", base, "-C", root], self.log)
            header = f"Bootstrap: localimage\nFrom: {root}"
        definition = self.work / "image.def"
        definition.write_text(text.replace(f"Bootstrap: docker\nFrom: {DEFAULT_BASE}", header))
        quick = "--mksquashfs-args" in output_of([self.tool.path, "build", "--help"], self.env)
        self._build(
            *["--mksquashfs-args=-comp gzip -Xcompression-level 1"] * quick, out, definition, cwd=context
        )


class TarBuilder:
    suffix = ".tar"

    def __init__(self, cache: Path, env: dict[str, str], work: Path, log: Path) -> None:
        self.env, self.work, self.log = env, work, log
        self.has_daemon = bool(output_of(["docker", "version"], env))
        self.tool: list[str | Path] = ["docker"]
        if not self.has_daemon:  # Podman needs no daemon, and keeps all that it makes in `work`.
            ensure_packages(["podman"], env)
            self.tool = ["podman", "--root", work / "store", "--storage-driver=vfs", "--events-backend=none"]
            self.tool += ["--runtime=runc", "--cgroup-manager=cgroupfs"]
        self.name = f"localhost/hpcc-study-build-{os.getpid()}"

    def _run(self, *arguments: str | Path) -> None:
        run_logged([*self.tool, *arguments], self.log, fix=NO_SUBUID, env=self.env)

    def can_pull(self, reference: str) -> bool:
        return (
            subprocess.run([*self.tool, "pull", reference], env=self.env, capture_output=True).returncode == 0
        )

    @contextmanager
    def _removing(self, *leftovers: list[str]) -> Iterator[None]:
        try:
            yield
        finally:
            for arguments in leftovers:
                subprocess.run([*self.tool, *arguments], env=self.env, capture_output=True)

    def build(self, text: str, context: Path, base: str | Path, out: Path) -> None:
        container = Path(self.name).name
        images = [f"{self.name}:image", f"{self.name}:base"] if self.has_daemon else ["--all"]
        with self._removing(["rm", "--force", container], ["rmi", "--force", *images]):
            if isinstance(base, Path):
                self._run("import", base, f"{self.name}:base")
                base = f"{self.name}:base"
            (file := self.work / "Dockerfile").write_text(
                text.replace(f"FROM {DEFAULT_BASE}", f"FROM {base}")
            )
            plain = [] if self.has_daemon else ["--isolation=chroot", "--layers=false"]
            self._run(
                "build", *plain, "--network=host", "--tag", f"{self.name}:image", "--file", file, context
            )
            self._run("create", "--network=none", "--name", container, f"{self.name}:image", "true")
            self._run("export", "--output", out, container)


def builder_for(definition: Path) -> type[SifBuilder] | type[TarBuilder] | None:
    if definition.suffix == ".def":
        return SifBuilder
    return TarBuilder if re.search("Dockerfile|Containerfile", definition.name) else None


def unpack_command(image: Path, cache: Path, path: str) -> tuple[list[str], Tool | None]:
    """The command that unpacks {image} into {folder}, and the tool that it needs."""
    if image.suffix == ".sif":
        tool = sif_tool(cache, path)
        either = ["sh", "-c", '"$0" "$@" || unshare --map-root-user "$0" "$@"']  # see SifBuilder._build
        return [
            *either,
            str(tool.path),
            "--quiet",
            "build",
            "--force",
            "--sandbox",
            "{folder}",
            "{image}",
        ], tool
    if ".tar" in image.suffixes or image.suffix == ".tgz":
        script = 'mkdir -p "$1/dev" && tar --no-same-owner --exclude="./dev/*" -xf "$0" -C "$1"'
        return ["sh", "-c", script, "{image}", "{folder}"], None
    raise StudyError(f"{image} cannot be unpacked. Give a .sif, a root file system .tar, or a folder.")
