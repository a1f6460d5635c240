"""Images, each a single file in the cache under the hash of its inputs."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from shlex import quote

from hpcc_study.config.mpi import default_mpi
from hpcc_study.config.runtime import Runtime, is_hybrid_definition
from hpcc_study.config.site import Site
from hpcc_study.provision.base_image import DEFAULT_BASE, bootstrapped_base, registry_base
from hpcc_study.provision.cache import cached, digest, file_hash
from hpcc_study.provision.definition_files import copied_files
from hpcc_study.provision.formats import builder_for
from hpcc_study.provision.programs import SOURCES, hpcc_tarball
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.resources import DEFINITIONS

PROGRAMS_IN_IMAGE = "/opt/hpcc-study/bin"

_HYBRID_SOURCES = [DEFINITIONS / "image", *SOURCES]


@dataclass(frozen=True)
class Image:
    reference: str  # a path, or what the runtime's tool is to pull
    sha256: str = ""  # of a file
    contents: str = ""  # the hash of a folder

    @property
    def file(self) -> Path | None:
        return Path(self.reference) if self.sha256 else None


@cache
def _ready(reference: str) -> Image:
    path = Path(reference)
    if not path.is_dir():
        return Image(reference, file_hash(path) if path.is_file() else "")
    # Runtimes add empty files as mount points, and a root file system has files that only root may read.
    files = (file for file in sorted(path.rglob("*")) if not file.is_symlink() and file.is_file())
    readable = (file for file in files if file.stat().st_size and os.access(file, os.R_OK))
    return Image(
        reference, contents=digest(f"{file.relative_to(path)} {file_hash(file)}" for file in readable)
    )


def build_image(runtime: Runtime, site: Site, toolchain: Toolchain) -> Image | None:
    if not runtime.spec.image:
        return None
    definition = Path(runtime.spec.image)
    if not runtime.spec.image_args and definition.name in site.build.images:
        return _ready(site.build.images[definition.name])
    if not definition.is_file() or not (builder_type := builder_for(definition)):
        return _ready(runtime.spec.image)

    text, build = definition.read_text(errors="replace"), site.build
    hybrid = is_hybrid_definition(definition)
    settings = dict(runtime.spec.image_args)
    sources: dict[str, Path] = {}
    if hybrid:
        settings.setdefault("CFLAGS", build.cflags)
        mpi = toolchain.mpi or default_mpi()
        if not mpi.spec.image_packages:
            raise runtime.source.error(
                ["image"],
                f"no hybrid image can be built with {mpi.label}. Use a bind runtime, or name an image of your "
                "own under [build.images] in the site file.",
            )
        settings["MPI_PACKAGES"] = " ".join(mpi.spec.image_packages)
        settings["MPI_BUILD_PACKAGES"] = " ".join(mpi.spec.image_build_packages)
        if build.openmpi_source and toolchain.mpi and mpi.spec.source_build:
            settings.setdefault("OPENMPI_VERSION", toolchain.mpi_version)
            sources |= {} if build.openmpi_source == "host" else {"openmpi.tar": Path(build.openmpi_source)}
    chosen: str | Path | None = build.base_image
    if build.base_image and Path(build.base_image).is_file():
        chosen = Path(build.base_image)

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="hpcc-study-", ignore_cleanup_errors=True) as scratch:
            work, context = Path(scratch), definition.parent
            if hybrid:
                context = work / "context"
                _fill_context(context, settings, sources | {"hpcc.tar.gz": hpcc_tarball(site)})
            builder = builder_type(site.cache, toolchain.env, work, folder / "build.log")
            base = chosen or registry_base()
            if not chosen and DEFAULT_BASE in text and not builder.can_pull(registry_base()):
                base = bootstrapped_base(site.cache, hybrid, settings)
            builder.build(text, context, base, image := folder / name)
        (folder / "sha256").write_text(file_hash(image))

    name = definition.stem + builder_type.suffix
    files = [*_HYBRID_SOURCES, *sources.values()] if hybrid else copied_files(definition)
    places = [] if hybrid else [os.path.relpath(file, definition.parent) for file in files]
    key = digest([text, chosen or registry_base(), repr(sorted(settings.items())), *files, *places])
    folder = cached(
        site.cache / "images" / f"{definition.stem}-{key}", f"Building the image of {definition.name}", make
    )
    return Image(str(folder / name), (folder / "sha256").read_text())


def _fill_context(context: Path, settings: dict[str, str], sources: dict[str, Path]) -> None:
    for folder in _HYBRID_SOURCES:
        shutil.copytree(folder, context / folder.name)
    for name, file in sources.items():
        shutil.copyfile(file, context / "image" / name)
    (context / "image" / "settings").write_text("".join(f"{k}={quote(v)}\n" for k, v in settings.items()))
