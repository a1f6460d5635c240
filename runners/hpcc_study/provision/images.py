"""Images, each a single file in the cache under the hash of its inputs."""

import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote

from hpcc_study.config.image_names import is_shipped
from hpcc_study.config.mpi import default_mpi
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.runtime_checks import is_hybrid_definition
from hpcc_study.config.site import Site
from hpcc_study.errors import StudyError
from hpcc_study.provision.base_image import DEFAULT_BASE, bootstrapped_base, has_base
from hpcc_study.provision.base_packages import NO_ARCHIVE, why_unreachable
from hpcc_study.provision.base_release import Release, release_for_host, release_for_mpi
from hpcc_study.provision.cache import NotBuiltError, cached, digest, file_hash, frozen, scratch
from hpcc_study.provision.definition_files import copied_files
from hpcc_study.provision.formats import SifBuilder, TarBuilder, builder_for
from hpcc_study.provision.image_files import Hashed, folder_hash, hashed
from hpcc_study.provision.image_settings import Settings, add_docker_settings, record_beside
from hpcc_study.provision.own_base import base_of, installs_packages, release_of
from hpcc_study.provision.own_image import OwnImage
from hpcc_study.provision.programs import SOURCES, hpcc_tarball
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.resources import DEFINITIONS
from hpcc_study.secrets.marks import filled

PROGRAMS_IN_IMAGE = "/opt/hpcc-study/bin"

_HYBRID_SOURCES = [DEFINITIONS / "image", *SOURCES]


@dataclass(frozen=True)
class Image:
    reference: str  # a path, or what the runtime's tool is to pull
    sha256: str = ""  # of a file
    contents: str = ""  # the hash of a folder that a tool takes as it is
    settings: Settings = field(default_factory=Settings, repr=False, compare=False)

    @property
    def file(self) -> Path | None:
        return Path(self.reference) if self.sha256 else None


@dataclass(frozen=True)
class _Recipe:
    """All that goes into an image that is built here."""

    definition: Path
    builder: type[SifBuilder] | type[TarBuilder]
    text: str
    hybrid: bool
    settings: dict[str, str]
    sources: dict[str, Path]
    chosen_base: str | Path | None  # the site's
    release: Release
    reference: str  # of that release in a registry; empty if the definition starts from something else

    @property
    def needs_base(self) -> bool:
        return not self.chosen_base and bool(self.reference)

    @property
    def is_own_dockerfile(self) -> bool:
        return self.builder is TarBuilder and not is_shipped(str(self.definition))

    def folder(self, site: Site) -> Path:
        files = [*_HYBRID_SOURCES, *self.sources.values()] if self.hybrid else copied_files(self.definition)
        places = [] if self.hybrid else [os.path.relpath(file, self.definition.parent) for file in files]
        base = self.chosen_base or self.release.reference
        marks = ["with ENV and ENTRYPOINT"] if self.is_own_dockerfile else []
        key = digest([self.text, base, repr(sorted(self.settings.items())), *files, *places, *marks])
        return site.cache / "images" / f"{self.definition.stem}-{key}"


def _recipe(runtime: Runtime, site: Site, toolchain: Toolchain) -> _Recipe | str | None:
    """How to build the runtime's image, or the reference of one that is ready."""
    if not runtime.spec.image:
        return None
    definition, build = Path(runtime.spec.image), site.build
    if not runtime.spec.image_args and definition.name in build.images:
        return build.images[definition.name]
    if not definition.is_file() or not (builder := builder_for(definition)):
        return runtime.spec.image

    hybrid, release = is_hybrid_definition(definition), release_for_host()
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
        if "OPENMPI_VERSION" not in settings:
            release = release_for_mpi(mpi.spec.image_packages, toolchain.mpi_version)
    chosen: str | Path | None = build.base_image
    if build.base_image and Path(build.base_image).is_file():
        chosen = Path(build.base_image)
    text = definition.read_text(errors="replace")
    reference = release.reference
    if base_of(text) != DEFAULT_BASE:  # A user's own choice of release is kept.
        chosen, reference = None, base_of(text) if (own := release_of(text)) else ""
        release = own or release
    return _Recipe(definition, builder, text, hybrid, settings, sources, chosen, release, reference)


def build_image(
    runtime: Runtime, site: Site, toolchain: Toolchain, measured: Collection[str] = ()
) -> Image | None:
    """Build, fetch or convert the runtime's image. `measured` has the hashes of those that a study began with."""
    if not (recipe := _recipe(runtime, site, toolchain)):
        return None
    own = OwnImage(runtime, site, toolchain, measured)
    if isinstance(recipe, _Recipe):
        file = _build(recipe, site, toolchain)
    elif runtime.keeps_reference:
        return Image(recipe, settings=own.settings_in_store(recipe))
    elif runtime.image_format == "as-is" or not runtime.has_own_image:
        if Path(recipe).is_dir():
            return Image(recipe, contents=folder_hash(Path(recipe)))
        if not Path(recipe).is_file():
            return Image(recipe)
        file = hashed(Path(recipe))
    else:
        file = own.fetch(recipe)

    # The suite's images have no settings, and a node unpacks one for a tool that cannot start the file.
    fits = runtime.image_format in (None, "sif", file.path.suffix[1:])
    if runtime.image_format == "as-is" or (fits and not runtime.has_own_image):
        return Image(str(file.path), file.sha256)
    converted = own.for_runtime(file)
    settings = own.settings(file) if runtime.has_own_image else Settings()
    return Image(str(converted.path), converted.sha256, settings=settings)


def _build(recipe: _Recipe, site: Site, toolchain: Toolchain) -> Hashed:
    name = recipe.definition.stem + recipe.builder.suffix

    def make(folder: Path) -> None:
        with scratch() as work:
            context = recipe.definition.parent
            if recipe.hybrid:
                context = work / "context"
                _fill_context(context, recipe.settings, recipe.sources | {"hpcc.tar.gz": hpcc_tarball(site)})
            builder = recipe.builder(site.cache, toolchain.env, work, folder / "build.log")
            base = recipe.chosen_base or recipe.reference
            if recipe.needs_base and not builder.can_pull(recipe.reference):
                base = bootstrapped_base(
                    site.cache,
                    recipe.release,
                    recipe.hybrid,
                    recipe.settings,
                    with_apt=installs_packages(recipe.text),
                )
            builder.build(recipe.text, context, base, image := folder / name)
        settings = None
        if isinstance(builder, TarBuilder) and recipe.is_own_dockerfile:
            settings = add_docker_settings(image, builder.config)
        (folder / "sha256").write_text(sha256 := file_hash(image))
        if settings:
            record_beside(image).write_text(settings.record(sha256))

    folder = cached(recipe.folder(site), f"Building the image of {recipe.definition.name}", make)
    return Hashed(folder / name, (folder / "sha256").read_text())


def why_unbuildable(runtime: Runtime, site: Site, toolchain: Toolchain) -> str:
    """What would stop the build of the runtime's image, and the fix. It is empty if nothing would, or if it exists.

    It tries to act as root and to reach the packages. It installs nothing, and leaves the cache as it is.
    """
    try:
        recipe = _recipe(runtime, site, toolchain)
        if isinstance(recipe, _Recipe):
            with frozen():
                try:
                    _build(recipe, site, toolchain)
                except NotBuiltError:
                    _try_prerequisites(recipe, site, toolchain)
    except NotBuiltError:  # A damaged private tool is installed again by the build.
        return ""
    except StudyError as error:
        return str(error)
    return ""


def _try_prerequisites(recipe: _Recipe, site: Site, toolchain: Toolchain) -> None:
    with scratch() as work:
        builder = recipe.builder.ready(site.cache, toolchain.env, work)
        if not recipe.needs_base or (not recipe.hybrid and has_base(site.cache, recipe.release)):
            return
        problem = why_unreachable(recipe.release, work / "apt")
        # A hybrid image takes packages from the archive even where its base comes from a registry.
        if problem and (recipe.hybrid or not builder or not builder.can_pull(recipe.reference)):
            raise StudyError(f"The package archive does not answer ({problem}). {NO_ARCHIVE}")


def _fill_context(context: Path, settings: dict[str, str], sources: dict[str, Path]) -> None:
    for folder in _HYBRID_SOURCES:
        shutil.copytree(folder, context / folder.name)
    for name, file in sources.items():
        shutil.copyfile(file, context / "image" / name)
    (context / "image" / "settings").write_text(
        "".join(f"{k}={quote(filled(v))}\n" for k, v in settings.items())
    )
