"""Tell an image file's format by its contents, and convert it to another. Each result is kept in the cache."""

import os
import re
import tarfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from hpcc_study.errors import InputError, StudyError
from hpcc_study.provision.bundles import Bundle
from hpcc_study.provision.cache import cached, digest, file_hash, run_logged, scratch
from hpcc_study.provision.formats import build_environment, sif_build, sif_unpacker
from hpcc_study.provision.registries import logged_in, registry_of
from hpcc_study.provision.toolchain import output_of
from hpcc_study.provision.tools import Tool

_NO_ROOM = "If the disk is full, set TMPDIR to a folder with room for the unpacked image."
# Under Apptainer a user can read all of an image. Under Docker the files are root's, and the rank is the user's.
_TAR_FLAGS = ("--owner=0", "--group=0", "--numeric-owner", "--mode=u+rwX,go+rX", "--sort=name")
_NO_DEVICES = ("--anchored", "--exclude=./dev/*", "--exclude=dev/*")


class Hashed(NamedTuple):
    path: Path
    sha256: str


@cache
def _hash(path: Path, _modified: int) -> str:
    return file_hash(path)


def hashed(path: Path) -> Hashed:
    return Hashed(path, _hash(path, path.stat().st_mtime_ns))


@cache
def members(file: Hashed) -> frozenset[str]:
    """The names in the first two levels of a tar file."""
    with tarfile.open(file.path) as archive:
        names = (os.path.normpath(member.name).lstrip("/") for member in archive)
        return frozenset("/".join(name.split("/")[:2]) for name in names)


def format_of(file: Hashed) -> str:
    """One of "sif", "sqsh", "docker-archive", "oci-archive", and "tar" for a root file system."""
    with file.path.open("rb") as opened:
        start = opened.read(64)
    if b"SIF_MAGIC" in start:
        return "sif"
    if start.startswith(b"hsqs"):
        return "sqsh"
    with suppress(tarfile.TarError, EOFError, OSError):
        names = members(file)
        if names & {"bin", "usr"} or any(name.startswith(("bin/", "usr/")) for name in names):
            return "tar"
        if "manifest.json" in names:
            return "docker-archive"
        if "oci-layout" in names:
            return "oci-archive"
    if start.startswith(b"\x28\xb5\x2f\xfd"):  # Python cannot look into zstd, and tar can.
        return "tar"
    raise InputError(
        f"{file.path} is no image, or it is cut off. Give a .sif, a .sqsh, a file from 'docker save', "
        "an OCI archive, a root file system as a .tar or a folder, a definition file or a Dockerfile."
    )


@cache
def folder_hash(folder: Path) -> str:
    def entries() -> Iterator[str]:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            if path.is_symlink():
                yield f"{name} -> {path.readlink()}"
            # Runtimes add empty files as mount points, and a root file system has files that only root may read.
            elif path.is_file() and path.stat().st_size and os.access(path, os.R_OK):
                yield f"{name} {path.stat().st_mode} {file_hash(path)}"

    return digest(entries())


@dataclass
class Converter:
    cache: Path
    env: Mapping[str, str]

    @cached_property
    def tool(self) -> Tool:
        return sif_unpacker(self.cache, self.env)

    def _made(self, entry: Path, name: str, what: str, write: Callable[[Path, Path], None]) -> Hashed:
        """`write` gets a scratch folder, and the file to write."""

        def make(folder: Path) -> None:
            with scratch() as work:
                write(work, folder / name)
            (folder / "sha256").write_text(file_hash(folder / name))

        folder = cached(entry, what, make)
        return Hashed(folder / name, (folder / "sha256").read_text())

    def _converted(self, source: Path, key: str, kind: str, write: Callable[[Path, Path], None]) -> Hashed:
        entry = self.cache / "images" / f"converted-{digest([key, kind])}"
        return self._made(entry, f"image.{kind}", f"Converting {source} to a .{kind} file", write)

    def _run(self, command: Sequence[str | Path], out: Path) -> None:
        run_logged(command, out.with_name("build.log"), fix=_NO_ROOM, env=self.env)

    def _build(
        self,
        work: Path,
        out: Path,
        *arguments: str | Path,
        fix: str = _NO_ROOM,
        env: Mapping[str, str] | None = None,
    ) -> None:
        environment = build_environment(self.tool, env or self.env, work)
        command = [*sif_build(self.tool, quiet=False), *arguments]
        run_logged(command, out.with_name("build.log"), fix=fix, env=environment, cwd=work)

    def _pack(self, root: Path, out: Path) -> None:
        self._run(
            ["tar", *_TAR_FLAGS, *_NO_DEVICES, "--ignore-failed-read", "-cf", out, "-C", root, "."], out
        )

    def from_folder(self, folder: Path, tag: str = "") -> Hashed:
        if (folder / "oci-layout").is_file():

            def write(work: Path, out: Path) -> None:
                (work / "layout").symlink_to(folder)
                self._build(work, out, "--fix-perms", out, f"oci:layout{tag}")

            return self._converted(folder, folder_hash(folder) + tag, "sif", write)
        if not any(os.path.lexists(folder / name) for name in ("bin", "usr")):
            raise InputError(
                f"The folder {folder} is no image: it has no bin or usr. To build one, name its definition file "
                "or Dockerfile."
            )
        return self._converted(folder, folder_hash(folder), "tar", lambda _, out: self._pack(folder, out))

    def from_bundle(
        self, bundle: Bundle, add_settings: Callable[[Path, Mapping[str, object]], object]
    ) -> Hashed:
        """An OCI bundle becomes a tar of its root folder, with its variables."""

        def write(_: Path, out: Path) -> None:
            self._pack(bundle.root, out)
            add_settings(out, {"Env": bundle.variables})

        return self._converted(
            bundle.root, digest([folder_hash(bundle.root), *bundle.variables]), "tar", write
        )

    def from_file(self, path: Path, tag: str = "") -> Hashed:
        """An archive of layers becomes a SIF. Any other image stays as it is."""
        file = hashed(path)
        if not (kind := format_of(file)).endswith("-archive"):
            return file

        def write(work: Path, out: Path) -> None:
            # The tool reads no compressed archive, and would take a colon in the path for the start of a tag.
            (layers := work / "layers").mkdir()
            self._run(["tar", "--no-same-owner", "-xf", path, "-C", layers], out)
            source = f"oci:layers{tag}"
            if kind == "docker-archive":
                names = [member.name for member in layers.iterdir()]
                self._run(
                    ["tar", "-cf", work / "saved.tar", "-C", layers, "--remove-files", "--", *names], out
                )
                source = "docker-archive:saved.tar"
            fix = f"An archive must hold one image. {_NO_ROOM}"
            self._build(work, out, "--fix-perms", out, source, fix=fix)

        return self._converted(path, file.sha256 + tag, "sif", write)

    def _pulls(self, reference: str) -> Path:
        return self.cache / "images" / f"pulled-{digest([reference])}"

    def pulled_versions(self, reference: str) -> list[str]:
        """The versions of a reference that the cache holds, the newest first."""
        marks = sorted(self._pulls(reference).glob("*/.done"), key=lambda mark: -mark.stat().st_mtime_ns)
        return [mark.parent.name for mark in marks]

    def from_registry(self, reference: str, version: str) -> Hashed:
        def write(work: Path, out: Path) -> None:
            fix = (
                f"Check the name {reference}. If the image is private, log in to {registry_of(reference)} with "
                f"'apptainer registry login', 'docker login' or 'podman login'. {_NO_ROOM}"
            )
            with logged_in(reference, self.env) as env:
                if reference.startswith("docker"):
                    self._build(work, out, "--fix-perms", out, reference, fix=fix, env=env)
                else:  # It is a SIF already, and a build would change it.
                    pull: list[str | Path] = [self.tool.path, "pull", "--disable-cache", out, reference]
                    env = build_environment(self.tool, env, work)
                    run_logged(pull, out.with_name("build.log"), fix=fix, env=env)

        return self._made(self._pulls(reference) / version, "image.sif", f"Fetching {reference}", write)

    def to(self, kind: str, file: Hashed) -> Hashed:
        """Give the image as a "sif", a "tar" or a "sqsh". What runs it goes by the name's suffix."""
        given = format_of(file)
        if given == kind and (
            f".{kind}" in file.path.suffixes[-2 if kind == "tar" else -1 :] or file.path.suffix == ".tgz"
        ):
            return file
        source = file if given == kind or kind == "sif" else self.to("sif", file)

        def write(work: Path, out: Path) -> None:
            root = work / "root"
            if given == kind:
                self._run(["cp", "--dereference", source.path, out], out)
            elif kind == "tar":
                self._build(work, out, "--sandbox", "--fix-perms", root, source.path)
                self._pack(root, out)
            elif kind == "sqsh":
                dump = '"$0" sif dump "$1" "$2" >"$3"'
                self._run(["sh", "-c", dump, self.tool.path, self._root_part(source), source.path, out], out)
            elif given == "sqsh":
                self._build(work, out, "--fix-perms", out, source.path)
            else:
                root.mkdir()
                self._run(["tar", "--no-same-owner", *_NO_DEVICES, "-xf", source.path, "-C", root], out)
                self._run(["chmod", "-R", "u+rwX,go+rX", root], out)
                self._build(work, out, out, root)

        return self._converted(source.path, source.sha256, kind, write)

    def parts(self, sif: Hashed, kind: str) -> list[str]:
        """The numbers of those parts of a SIF whose type matches the pattern `kind`."""
        listing = output_of([self.tool.path, "sif", "list", sif.path], self.tool.environment(self.env))
        return re.findall(rf"(?m)^(\d+) .*\|{kind}", listing)

    def _root_part(self, sif: Hashed) -> str:
        if not (found := self.parts(sif, r"FS \(Squashfs/\*System")):
            raise StudyError(f"{sif.path} holds no plain squashfs. Give an image that is not encrypted.")
        return found[0]
