"""Find a site file, and resolve the paths in it."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from math import prod
from pathlib import Path

from hpcc_study.config.mpi import load_mpi
from hpcc_study.config.packed import unpacked
from hpcc_study.config.site import SHAPE_KEYS, Site
from hpcc_study.config.source import Source, find_file, is_path, locate
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_THREADS
from hpcc_study.names import check_mountable
from hpcc_study.resources import SLURM_SCRIPTS

_VARIABLE = re.compile(r"\$\{?\w")


@dataclass(frozen=True)
class LoadedSite:
    source: Source
    spec: Site


def locate_site(reference: str, beside: Path = Path()) -> Path:
    path = locate(reference, "site", [Path("slurm_scripts/sites"), SLURM_SCRIPTS / "sites", Path()], beside)
    if not is_path(reference) and (own := find_file(f"{reference}.toml", Path())) and not own.samefile(path):
        warn(f"The site '{reference}' is {path}. For the file in this folder, write {own}.")
    return path


def load_site(reference: str | None, own_definitions: Collection[str] = ()) -> LoadedSite:
    """A pack's images stand in for the shipped definitions, but not for the user's own of the same names."""
    site = _read_site(reference)
    if not (pack := unpacked()):
        return site
    build = site.spec.build
    taken = {*own_definitions, *build.images}
    images = {name: str(pack.file(file)) for name, file in pack.images.items() if name not in taken}
    build = build.model_copy(update={"images": images | build.images})
    return LoadedSite(site.source, site.spec.model_copy(update={"build": build}))


def _read_site(reference: str | None) -> LoadedSite:
    if not reference:
        return LoadedSite(Source(Path("site file (none given: see --site)")), Site())
    source = Source.definition(locate_site(reference), "site")
    site = source.parse(Site)
    shape = {key: getattr(site, key) or 1 for key in SHAPE_KEYS}
    if (threads := prod(shape.values())) > MAX_THREADS:
        raise source.error(
            [max(shape, key=lambda key: shape[key])],
            f"a node would have {threads:,} hardware threads, and the limit is {MAX_THREADS:,}. Describe one node.",
        )
    return LoadedSite(source, _with_absolute_paths(source, site))


def _with_absolute_paths(source: Source, site: Site) -> Site:
    def absolute(name: str) -> str:
        return os.path.abspath(source.path.parent / os.path.expanduser(name))  # noqa: PTH100, PTH111

    def existing(key: str, name: str) -> str:
        if not find_file(absolute(name), Path()):
            raise source.error(["build", key], f"there is no file {absolute(name)}. Check the path.")
        return absolute(name)

    old = site.build
    build: dict[str, object] = {
        "images": {name: existing("images", file) for name, file in old.images.items()}
    }
    if "/" in old.mpicc:
        build["mpicc"] = absolute(old.mpicc)
    if old.hpcc_source:
        build["hpcc_source"] = existing("hpcc_source", old.hpcc_source)
    if old.openmpi_source and old.openmpi_source != "host":
        build["openmpi_source"] = existing("openmpi_source", old.openmpi_source)
    if old.base_image and ".tar" in old.base_image:
        build["base_image"] = existing("base_image", old.base_image)
    paths: dict[str, object] = {"build": old.model_copy(update=build)}
    if site.mpi:
        with source.blaming(["mpi"]):
            paths["mpi"] = str(load_mpi(site.mpi, source.path.parent).path.absolute())
    if site.kubernetes and site.kubernetes.kubeconfig:
        file = absolute(site.kubernetes.kubeconfig)
        if not find_file(file, Path()):
            raise source.error(["kubernetes", "kubeconfig"], f"there is no file {file}. Check the path.")
        paths["kubernetes"] = site.kubernetes.model_copy(update={"kubeconfig": file})
    files = site.secure.model_dump(include={"vault_ca", "nodes_key"}, exclude_none=True)
    for key, name in files.items():
        if not site.secure.vault:
            raise source.error(["secure", key], "this goes with the site's own Vault. Add 'vault'.")
        if not find_file(absolute(name), Path()):
            raise source.error(["secure", key], f"there is no file {absolute(name)}. Check the path.")
    if site.secure.vault and site.secure.nodes:
        raise source.error(
            ["secure", "nodes"], "the site's own Vault decides who may read keys. Remove this."
        )
    paths |= (
        {"secure": site.secure.model_copy(update={k: absolute(v) for k, v in files.items()})} if files else {}
    )
    if site.cache_dir:
        with source.blaming(["cache_dir"]):
            if _VARIABLE.search(site.cache_dir):
                raise InputError(
                    "variables are not expanded. Write the path out; ~ stands for your home folder."
                )
            paths["cache_dir"] = check_mountable(absolute(site.cache_dir))
    if site.node_tmp:
        with source.blaming(["node_tmp"]):
            if not check_mountable(site.node_tmp).startswith("/") or _VARIABLE.search(site.node_tmp):
                raise InputError("give an absolute path. Variables are not expanded; the default is $TMPDIR.")
    return site.model_copy(update=paths)
