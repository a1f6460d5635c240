"""Gather all that a study needs, for a site that has no network."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.mpi import default_mpi, load_mpi
from hpcc_study.config.packed import PACKED, PACKED_STUDY, RECORD, Pack, image_settings
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.runtime_keys import Mount
from hpcc_study.console import say, warn
from hpcc_study.errors import InputError, StudyError
from hpcc_study.executors.choose import needs_kubernetes
from hpcc_study.names import check_name
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.provision import conda, hpcc_source
from hpcc_study.provision.formats import builder_for
from hpcc_study.provision.gpus import gpu_tools
from hpcc_study.provision.image_settings import record_beside
from hpcc_study.provision.images import build_image
from hpcc_study.provision.interpreter import interpreter_files
from hpcc_study.provision.pack_file import write_pack
from hpcc_study.provision.pack_suite import python_files, source_files, toml_without_secrets
from hpcc_study.provision.programs import hpcc_tarball, is_users
from hpcc_study.provision.services import named_in
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.provision.tools import installable, unpacker_of
from hpcc_study.resources import default_cache
from hpcc_study.secrets.marks import names_in
from hpcc_study.store.definitions import Definition, copies_of, store_study
from hpcc_study.store.folder import Results
from hpcc_study.study.definitions import definitions_of, stored_programs
from hpcc_study.study.loading import load_study, site_of
from hpcc_study.workloads.catalog import load_benchmark

# The pack holds what these keys of [build] lead to, so its site file leaves them out.
_SOURCE_KEYS = ("hpcc_source", "base_image", "openmpi_source", "images")


@dataclass
class Images:
    files: dict[str, Path] = field(default_factory=dict)  # by the path under packed/
    shipped: dict[str, str] = field(default_factory=dict)  # that path, by the shipped definition
    settings: dict[str, str] = field(default_factory=dict)  # the text of each image's record, by its path
    runtimes: list[Runtime] = field(default_factory=list)  # those with another image now name the packed file


def _toolchain(site: LoadedSite) -> Toolchain:
    """The site's MPI as far as its file tells. Its modules and compilers are not on this machine."""
    mpi = load_mpi(site.spec.mpi) if site.spec.mpi else default_mpi()
    version = re.sub(
        r".*\D", "", mpi.name
    )  # An MPI file for one major version has it at the end of its name.
    if source := site.spec.build.openmpi_source:
        if not (found := re.search(r"\d+\.\d+\.\d+", Path(source).name)):
            raise site.source.error(
                ["build", "openmpi_source"],
                "the site's version cannot be asked from here. Name a tarball with the version in its name.",
            )
        version = found[0]
    return Toolchain(dict(os.environ), Path("cc"), "", mpi, version)


def gather_images(study: LoadedStudy, site: LoadedSite) -> Images:
    images, toolchain = Images(), _toolchain(site)
    here = site.spec.model_copy(update={"cache_dir": None})  # That folder is on the site's machine.
    names: dict[Path, str] = {}
    for runtime in study.runtimes:
        images.runtimes.append(runtime)
        try:
            image = build_image(runtime, here, toolchain)
        except StudyError as error:
            if not study.spec.skip_unavailable or runtime is study.runtimes[0]:
                raise
            warn(f"The image of {runtime.name} is left out: {error}")
            continue
        if not image:
            continue
        if not (file := Path(image.reference)).exists():
            warn(
                f"{runtime.name} pulls {image.reference} when it runs, which cannot be packed. "
                "If the site cannot reach it, give the runtime's 'image' as a file, or as docker://NAME."
            )
            continue
        name = names.setdefault(file, f"images/{len(names) + 1}/{file.name}")
        images.files[name] = file
        definition = Path(runtime.spec.image or "")
        builder = builder_for(definition)
        if (
            not runtime.has_own_image
            and not runtime.spec.image_args
            and builder
            and builder.suffix == file.suffix
        ):
            images.shipped[definition.name] = name
        else:
            images.settings[str(record_beside(Path(name)))] = image.settings.record(image.sha256)
            stored = {"image": f"../../../{PACKED.name}/{name}", "image_args": {}}
            images.runtimes[-1] = replace(runtime, spec=runtime.spec.model_copy(update=stored))
    return images


def _definitions(study: LoadedStudy, site: LoadedSite) -> Iterator[Definition]:
    for definition in definitions_of(study, site, load_mpi(site.spec.mpi) if site.spec.mpi else None, inf):
        if definition.kind != "sites" or isinstance(definition.content, str):
            yield definition
            continue
        # Its paths stay as they were typed, so that ~ is the home folder at the site.
        keys = site.source.table() | {key: value for key, value in definition.content.items() if key == "mpi"}
        if "build" in keys:
            keys["build"] = {key: value for key, value in keys["build"].items() if key not in _SOURCE_KEYS}
        yield definition._replace(content=keys, files=())


def study_files(study: LoadedStudy, site: LoadedSite, scratch: Path) -> dict[str, Path]:
    """The study's definitions and all their files, by their paths in the pack. The files are packed from where they are."""
    definitions = list(_definitions(study, site))
    store_study(
        Results(scratch), study.source.path, study.source.text, (d._replace(files=()) for d in definitions)
    )
    copies = {name: file for definition in definitions for name, file in copies_of(definition).items()}
    return {PACKED_STUDY.name: scratch} | {
        f"{PACKED_STUDY.name}/{name}": file for name, file in copies.items()
    }


def tools_of(study: LoadedStudy, site: LoadedSite, images: Images) -> list[str]:
    """Return the installable tools that the study uses, whether or not this machine has its own."""
    benchmarks = [*study.benchmarks.values()]
    benchmarks += [load_benchmark(b.otherwise, study.source.path.parent) for b in benchmarks if b.otherwise]
    scripts = [f"{benchmark.build}/build.sh" for benchmark in benchmarks if benchmark.build]
    sources = {benchmark.cold_start.source for benchmark in benchmarks if benchmark.cold_start}
    routes = [runtime.route(source) for runtime in study.runtimes for source in sources]
    used = [
        *named_in(
            [*scripts, *(file for runtime in study.runtimes for file in runtime.spec.fixtures)], "Tools"
        ),
        *(runtime.tool for runtime in study.runtimes),
        *(tool for route in routes if route for tool in route.tools),
        *map(unpacker_of, images.files.values()),
        "Rscript",
    ]
    if study.uses_gpu:
        used += gpu_tools(site.spec)
    if needs_kubernetes(site, study.runtimes):
        used += ["kubectl", "crane"]
    return [name for name in installable() if name in used]


def left_to_site(study: LoadedStudy) -> list[str]:
    """The programs that the study names, and that no pack can hold."""
    tools = [runtime.tool for runtime in study.runtimes if runtime.tool not in installable()]
    needed = {name for name in tools if name and not ("/" in name and Path(name).is_file())}
    for benchmark in (b for b in study.benchmarks.values() if is_users(b) and not b.otherwise):
        packed = [path for path in stored_programs(study, benchmark) if Path(path).is_file()]
        on_host = (runtime.file_name for runtime in study.runtimes if runtime.spec.mpi == "host")
        needed |= {benchmark.programs.get(name, benchmark.program) for name in on_host}.difference(
            packed, [""]
        )
    return sorted(needed)


def _check_out(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"--out: {out} is a folder. Name a file, such as {out / 'study.pack'}.")
    if not os.access(out.parent, os.W_OK) or not out.parent.is_dir():
        raise InputError(f"--out: {out.parent} is no folder that you may write to. Choose another.")
    if out.exists():
        with out.open("rb") as file:
            if out.stat().st_size and b"\nsha256=" not in file.read(32):
                raise InputError(f"--out: {out} exists, and is no pack. Choose another name.")


def pack_study(study_name: str, site_name: str | None, out: Path | None) -> tuple[Path, list[str]]:
    """Write the pack. Return its file, and what the site must have."""
    study = load_study(study_name)
    site = site_of(study, site_name)
    check_name(study.name, f"The name of {study.source.path}")
    _check_out(out := out or Path(f"{study.name}.pack"))

    images = gather_images(study, site)
    files = images.files | {hpcc_source.NAME: hpcc_tarball(site.spec.model_copy(update={"cache_dir": None}))}
    hybrid = any(runtime.spec.mpi == "image" for runtime in study.runtimes)
    toolchain = _toolchain(site)
    mpi = toolchain.mpi or default_mpi()
    downloads = default_cache() / "downloads"
    libraries = ["kubernetes"] if needs_kubernetes(site, study.runtimes) else []
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as folder:
        scratch, tools = Path(folder), {}
        for number, (name, text) in enumerate(images.settings.items()):
            files[name] = scratch / f"settings-{number}"
            files[name].write_text(text)
        try:
            for name in tools_of(study, site, images):
                say(f"Downloading {name} ...")
                packages = {f"tools/{p.name}": p for p in conda.download(installable()[name], downloads)}
                files, tools[name] = files | packages, list(packages)
            say("Downloading Python and the suite's dependencies ...")
            files |= python_files(downloads, scratch, libraries) | interpreter_files(default_cache())
        except conda.FetchError as error:
            raise StudyError(
                f"Cannot download that: {error}. Pack on a machine that reaches conda-forge, "
                "and leave out any runtime whose tool it does not offer."
            ) from None
        record = Pack(
            study=study.name,
            tools=tools,
            libraries=libraries,
            images=images.shipped,
            image_settings=image_settings(site.spec.model_copy(update={"mpi": str(mpi.path)}), hybrid),
            sizes={name: file.stat().st_size for name, file in files.items()},
        )
        (scratch / RECORD).write_text(record.model_dump_json(indent=1))
        of_study = study_files(replace(study, runtimes=images.runtimes), site, scratch / "study")
        suite = source_files()
        suite |= toml_without_secrets(suite, scratch / "marked")
        members = {
            f"{PACKED.name}/{name}": file for name, file in (files | {RECORD: scratch / RECORD}).items()
        }
        say(f"Writing {out} ...")
        write_pack(out, study.name, suite | of_study | members)

    needs = ["a C compiler"] if site.spec.scheduler == "local" else ["Slurm", "a C compiler"]
    if site.spec.kubernetes:
        needs = ["Kubernetes", "the pods' image", "a C compiler"]
    if study.uses_mpi:
        inside = f"{mpi.label} {toolchain.mpi_version}".strip()
        needs += ["make", "a BLAS", f"{inside} (as in the hybrid images)" if hybrid else "an MPI"]
    mounts = {Mount.parse(mount).source for runtime in study.runtimes for mount in runtime.spec.mounts}
    needs += left_to_site(study) + sorted(mounts)
    secrets = names_in(site.spec, [runtime.spec for runtime in images.runtimes], study.benchmarks)
    return out, needs + [f"the variable {name}" for name in secrets]
