"""Make a user's image, in whichever form it is given, into the one file that a runtime takes."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hpcc_study.config.image_names import split_local, with_transport
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Site
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.provision.bundles import read_bundle
from hpcc_study.provision.cache import NotBuiltError, digest, frozen, may_build
from hpcc_study.provision.image_files import Converter, Hashed, format_of
from hpcc_study.provision.image_settings import (
    ProbeError,
    Settings,
    add_docker_settings,
    known_settings,
    probed_settings,
)
from hpcc_study.provision.programs import build_entry
from hpcc_study.provision.registries import current_version, find_entrypoint
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.secrets.marks import Marker

# A sweep builds again between its jobs. Each registry is asked once, before the first of them.
_versions: dict[tuple[Path, str], str] = {}
_entrypoints: dict[str, tuple[str, list[str]] | None] = {}


@dataclass
class OwnImage:
    runtime: Runtime
    site: Site
    toolchain: Toolchain
    measured: Collection[str] = ()  # the hashes of the images with which the study has begun to measure

    @cached_property
    def _converter(self) -> Converter:
        return Converter(self.site.cache, self.toolchain.env)

    def fetch(self, image: str) -> Hashed:
        """Bring a file, folder, archive or reference into a SIF, a squashfs or a tar of the root file system."""
        _, path, tag = split_local(image)
        if not path:
            return self._pull(with_transport(image))
        try:
            if bundle := read_bundle(Path(path)):
                return self._converter.from_bundle(bundle, add_docker_settings)
            if Path(path).is_dir():
                return self._converter.from_folder(Path(path), tag)
            return self._converter.from_file(Path(path), tag)
        except InputError as error:
            raise self.runtime.source.error(["image"], str(error)) from None
        except OSError as error:
            raise self.runtime.source.error(["image"], f"{error.filename}: {error.strerror}.") from None

    def _pull(self, reference: str) -> Hashed:
        """A new study gets what a tag stands for now. One that has begun keeps the image that it measures."""
        converter = self._converter
        held = converter.pulled_versions(reference)
        for version in held if self.measured else ():
            with frozen(), suppress(NotBuiltError):
                if (
                    self.for_runtime(file := converter.from_registry(reference, version)).sha256
                    in self.measured
                ):
                    return file
        if (key := (self.site.cache, reference)) not in _versions:
            if not held:
                may_build(f"Fetching {reference}")
            now = current_version(reference, self.site.cache, self.toolchain.env)
            if held and not now and "@sha256:" not in reference:
                warn(f"Whether {reference} has changed cannot be asked, so the copy in the cache is used.")
            _versions[key] = held[0] if held and not now else digest([now])
        return converter.from_registry(reference, _versions[key])

    def for_runtime(self, file: Hashed) -> Hashed:
        wanted = self.runtime.image_format
        if not wanted:  # A node can unpack either.
            wanted = "tar" if format_of(file) == "tar" else "sif"
        return self._converter.to(wanted, file)

    def settings(self, file: Hashed) -> Settings:
        if known := known_settings(file):
            return known
        name = Path(self.runtime.spec.image or "").name
        try:
            return probed_settings(file, self._converter, build_entry(self.site, self.toolchain), name)
        except ProbeError as error:
            raise self.runtime.source.error(
                ["image"],
                f"{name} does not start on this machine, so its variables cannot be read:\n{error}\n"
                "It needs /bin/sh, and this machine's architecture. If it starts only on the compute nodes, run "
                "'hpcc-study build STUDY' on one. Or set image_format = \"as-is\", and give its PATH under 'env'.",
            ) from None

    def settings_in_store(self, name: str) -> Settings:
        """A tool sets the ENV of an image in its own store. Docker, pods and plug-ins skip its entrypoint."""
        spec = self.runtime.spec
        if spec.image_format or "PATH" in spec.env or not (spec.pull or spec.pod or spec.launcher_flags):
            return Settings()
        name = re.sub("^docker:(//|(?=.*[:/]))", "", name)  # Some tools put the registry's type first.
        if name not in _entrypoints:
            _entrypoints[name] = find_entrypoint(name, self.site.cache, self.toolchain.env)
            if not _entrypoints[name]:
                warn(
                    f"{name} cannot be read from this machine. If only its ENTRYPOINT sets its PATH, give that "
                    f"under 'env' in {self.runtime.source.path}."
                )
        reference, entrypoint = _entrypoints[name] or ("", [])
        return Settings(added=self.settings(self._pull(reference)).added) if entrypoint else Settings()


def variables_to_set(runtime: Runtime, settings: Settings, site: Site) -> list[str]:
    """Choose those variables of the image that the runtime's tool does not set, and is not told to replace.

    Each is given as NAME=VALUE, with a mark in place of a secret.
    """
    spec = runtime.spec
    words = spec.starting_words + spec.flags + spec.launcher_flags
    told = {part for word in words for part in word.split("=")[:2]}
    told |= {"TMPDIR", *site.env} - {"PATH", "LD_LIBRARY_PATH"}
    variables = settings.added if runtime.image_format == "sif" else settings.own | settings.added
    marker = Marker(f"image_{runtime.name}", runtime.name)
    return [f"{name}={marker.setting(name, value)}" for name, value in variables.items() if name not in told]
