"""The images of cold starts: a runtime's image with a benchmark's files added, in the form that a source has.

Each is a file of its own in the cache, since the job drops its pages, which no other process may be using.
"""

import gzip
import json
import platform
import shutil
import tarfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.errors import InputError
from hpcc_study.job.cold_registry import MANIFEST, MANIFEST_TYPE
from hpcc_study.provision.cache import cached, digest, file_hash
from hpcc_study.provision.image_files import Converter, Hashed

ADDED_IN_IMAGE = "/cold-start"

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_MEDIA = "application/vnd.oci.image"


def _for_everyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """The ranks may run under any id, and an ordinary user can unpack only files of one owner."""
    mode = member.mode | (0o755 if member.isdir() or member.mode & 0o100 else 0o644)
    member.uid, member.gid, member.uname, member.gname, member.mode = 0, 0, "", "", mode
    member.pax_headers = {}  # They would overrule these. Long names get new ones.
    return member


@dataclass(frozen=True)
class ColdImage:
    converter: Converter
    base: Hashed
    added: Path | None  # a folder in the cache, whose parent is named after what it was made from

    def _entry(self, form: str, make: Callable[[Path], None], *inputs: str) -> Path:
        key = digest([self.base.sha256, self.added.parent.name if self.added else "", form, *inputs])
        what = f"Making the image of a cold start ({form})"
        return cached(self.converter.cache / "images" / f"cold-{key}", what, make)

    def _tar(self) -> Hashed:
        base = self.converter.to("tar", self.base)

        def make(folder: Path) -> None:
            if not tarfile.is_tarfile(base.path):
                raise InputError(
                    f"A cold start cannot read {base.path}. Decompress it, and name the plain .tar."
                )
            with tarfile.open(base.path) as old, tarfile.open(folder / "image.tar", "w") as new:
                for member in (member for member in old if not member.isdev()):
                    contents = old.extractfile(member) if member.isfile() else None
                    member.type = (
                        tarfile.REGTYPE if contents else member.type
                    )  # A sparse file is written whole.
                    new.addfile(_for_everyone(member), contents)
                if self.added:
                    new.add(self.added, f".{ADDED_IN_IMAGE}", filter=_for_everyone)
            (folder / "sha256").write_text(file_hash(folder / "image.tar"))

        folder = self._entry("tar", make)
        return Hashed(folder / "image.tar", (folder / "sha256").read_text())

    def file(self, form: str) -> Path:
        """Return it as a "tar", a "tar.gz", or any other form that the converter makes."""
        if form == "tar":
            return self._tar().path
        if form != "tar.gz" and self.added:
            return self.converter.to(form, self._tar()).path
        # A user's own file keeps its compression, which decides much of the time.
        source = self._tar() if form == "tar.gz" else self.converter.to(form, self.base)

        def make(folder: Path) -> None:
            if form != "tar.gz":
                shutil.copyfile(source.path, folder / f"image.{form}")
                return
            with source.path.open("rb") as plain, gzip.open(folder / "image.tar.gz", "wb", 6) as packed:
                shutil.copyfileobj(plain, packed)

        return self._entry(form, make) / f"image.{form}"

    def in_registry(self, variables: Mapping[str, str]) -> tuple[Path, int]:
        """Return a folder from which job/cold_registry.py serves it as one layer, and that layer's bytes."""
        tar, layer = self._tar(), self.file("tar.gz")
        config = {
            "architecture": _ARCHITECTURES.get(platform.machine(), platform.machine()),
            "os": "linux",
            "config": {"Env": [f"{name}={value}" for name, value in {"PATH": _PATH, **variables}.items()]},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{tar.sha256}"]},
            "history": [{"created_by": "hpcc-study"}],
        }

        def make(folder: Path) -> None:
            (store := folder / "store").mkdir()
            (store / "config").write_text(json.dumps(config))
            shutil.copyfile(layer, store / "layer")
            manifest = {
                "schemaVersion": 2,
                "mediaType": MANIFEST_TYPE,
                "config": _as_blob(store / "config", "config.v1+json"),
                "layers": [_as_blob(store / "layer", "layer.v1.tar+gzip")],
            }
            (store / MANIFEST).write_text(json.dumps(manifest))

        return self._entry("blobs", make, json.dumps(config)) / "store", layer.stat().st_size


def _as_blob(file: Path, kind: str) -> dict[str, object]:
    """Name the file after its hash, and return how a manifest lists it."""
    blob = file.rename(file.with_name(file_hash(file)))
    return {"mediaType": f"{_MEDIA}.{kind}", "digest": f"sha256:{blob.name}", "size": blob.stat().st_size}
