"""Gather all that a study's runtimes need: their tools, images, programs and mounts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Site
from hpcc_study.errors import StudyError
from hpcc_study.names import check_mountable
from hpcc_study.provision.cache import NotBuiltError, file_hash
from hpcc_study.provision.formats import unpack_command
from hpcc_study.provision.host_mpi import HostMpi, find_host_mpi
from hpcc_study.provision.images import PROGRAMS_IN_IMAGE, Image, build_image
from hpcc_study.provision.networks import build_joiner
from hpcc_study.provision.programs import build_library, build_programs, is_own_program
from hpcc_study.provision.system import advice, ensure_packages, known_needs
from hpcc_study.provision.toolchain import Toolchain, find_toolchain, output_of
from hpcc_study.provision.tools import Tool, find_tool
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.locating import site_program


@dataclass(frozen=True)
class BuiltRuntime:
    runtime: Runtime
    programs: str
    tool: Tool | None = None
    version: str = ""
    image: Image | None = None
    unpack: list[str] = field(default_factory=list)
    helpers: list[Path] = field(default_factory=list)  # folders for the end of PATH
    mounts: list[tuple[str, str]] = field(default_factory=list)
    preload: list[Path] = field(default_factory=list)
    host_mpi: HostMpi | None = None
    site_variables: list[str] = field(default_factory=list)  # names to pass into the container
    joiner: Path | None = None  # the program through which a rank enters its network


@dataclass(frozen=True)
class Built:
    toolchain: Toolchain
    programs: dict[str, str]  # the hash of each that the study runs
    runtimes: dict[str, BuiltRuntime]
    unavailable: dict[str, str]  # and why


def why_missing(runtime: Runtime) -> str:
    how = advice([runtime.tool]) if runtime.tool in known_needs() else runtime.spec.install
    return f"{runtime.tool} is not on PATH. {how or 'Install it, or load it with modules in the site file.'}"


def tool_version(tool: Tool, env: dict[str, str]) -> str:
    # Some tools will not even give their version without USER.
    said = output_of([tool.path, "--version"], {"USER": "nobody"} | tool.environment(env)).partition("\n")[0]
    return found[0] if (found := re.search(r"\d+\.\d[^\s,]*", said)) else ""


class Builder:
    """`embedded` says that the jobs run on this machine, so that installing a tool here is of use."""

    def __init__(self, site: LoadedSite, benchmarks: Iterable[Benchmark], embedded: bool) -> None:
        self.site: Site = site.spec
        self.embedded = embedded
        self.toolchain = find_toolchain(site)
        self.folder = build_programs(self.site, self.toolchain)
        self.programs = {b.program: self._find(b) for b in benchmarks}

    def _find(self, benchmark: Benchmark) -> Path:
        if is_own_program(benchmark.program):
            return self.folder / benchmark.program
        return site_program(benchmark, self.toolchain.env["PATH"])

    def build(self, runtimes: Sequence[Runtime], optional: bool = False, probed: Sequence[str] = ()) -> Built:
        """With `optional`, any runtime but the first may turn out to be unavailable."""
        built, unavailable = {}, {}
        for runtime in runtimes:
            try:
                built[runtime.name] = self._runtime(runtime, probed)
            except StudyError as error:
                if not optional or runtime is runtimes[0] or isinstance(error, NotBuiltError):
                    raise
                unavailable[runtime.name] = str(error)
        hashes = {Path(name).name: file_hash(path) for name, path in self.programs.items()}
        return Built(self.toolchain, hashes, built, unavailable)

    def _tool(self, runtime: Runtime) -> Tool | None:
        if not runtime.tool:
            return None
        if self.embedded and runtime.tool in known_needs():
            ensure_packages([runtime.tool], self.toolchain.env)
        if tool := find_tool(runtime.tool, self.site.cache, self.toolchain.env["PATH"]):
            return tool
        raise runtime.source.error(["command"], why_missing(runtime))

    def _library(self, name: str) -> Path:
        if "/" in name:
            return Path(name)
        if name in known_needs():
            ensure_packages([name], self.toolchain.env)
        return build_library(self.site, self.toolchain, name)

    def _runtime(self, runtime: Runtime, probed: Sequence[str]) -> BuiltRuntime:
        spec, env = runtime.spec, self.toolchain.env
        if spec.launcher not in (None, self.site.launcher):
            raise runtime.source.error(
                ["launcher"], f'it needs launcher = "{spec.launcher}" in the site file.'
            )
        tool = self._tool(runtime)
        image = build_image(runtime, self.site, self.toolchain)
        preload = [self._library(name) for name in spec.preload]
        unpack: list[str] = []
        unpacker = None
        if image and image.file and not spec.load and not spec.launcher_flags:
            unpack, unpacker = unpack_command(image.file, self.site.cache, env["PATH"])

        foreign = [path for path in self.programs.values() if path.parent != self.folder]
        folders = [path.parent for path in (*foreign, *preload)]
        host_mpi = None
        if spec.mpi == "host":
            folders.append(self.folder)
        if spec.mpi == "host" and image:
            loaded = sorted({self.folder / "hpcc", self.folder / "probe", *foreign, *preload})
            host_mpi = find_host_mpi(loaded, probed, self.toolchain, self.site.cache)
            folders.append(host_mpi.links)
        mounts = [*(host_mpi.mounts if host_mpi else []), *((str(folder),) * 2 for folder in folders)]
        mounts += [(mount.partition(":")[0], mount.rpartition(":")[2]) for mount in spec.mounts]
        return BuiltRuntime(
            runtime,
            programs=PROGRAMS_IN_IMAGE if spec.mpi == "image" else str(self.folder),
            tool=tool,
            version=tool_version(tool, env) if tool else "",
            image=image,
            unpack=unpack,
            helpers=list(dict.fromkeys(t.path.parent for t in (tool, unpacker) if t and t.private)),
            mounts=[(check_mountable(s), check_mountable(t)) for s, t in dict.fromkeys(mounts)],
            preload=preload,
            host_mpi=host_mpi,
            joiner=build_joiner(runtime.network, self.site, self.toolchain, self.embedded),
            site_variables=sorted(self.site.env.keys() - {"PATH", "LD_LIBRARY_PATH"}),
        )
