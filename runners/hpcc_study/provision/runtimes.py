"""Gather all that a study's runtimes need: their tools, images, programs and mounts."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hpcc_study.config.runtime import Mount, Runtime
from hpcc_study.config.site import Site
from hpcc_study.errors import InputError, StudyError
from hpcc_study.model.build import BuildFacts, Program, RuntimeFacts
from hpcc_study.names import check_mountable
from hpcc_study.provision.cache import NotBuiltError, file_hash
from hpcc_study.provision.formats import unpack_command
from hpcc_study.provision.host_mpi import HostMpi, find_host_mpi
from hpcc_study.provision.images import PROGRAMS_IN_IMAGE, Image, build_image
from hpcc_study.provision.networks import build_joiner
from hpcc_study.provision.programs import (
    build_library,
    build_programs,
    build_relay,
    build_timer,
    is_own_program,
)
from hpcc_study.provision.sif_tools import runtime_tool, version_line
from hpcc_study.provision.site_programs import site_program
from hpcc_study.provision.system import advice, ensure_packages, known_needs
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.provision.tools import Tool
from hpcc_study.workloads.base import Benchmark


@dataclass(frozen=True)
class BuiltRuntime:
    runtime: Runtime
    programs: str
    tool: Tool | None = None
    version: str = ""
    image: Image | None = None
    unpack: list[str] = field(default_factory=list)
    helpers: list[Path] = field(default_factory=list)  # folders for the end of PATH
    mounts: list[Mount] = field(default_factory=list)
    preload: list[Path] = field(default_factory=list)
    host_mpi: HostMpi | None = None
    site_variables: list[str] = field(default_factory=list)  # names to pass into the container
    joiner: Path | None = None  # the program through which a rank enters its network
    timer: Path | None = None  # the program that starts one that has no MPI

    def facts(self) -> RuntimeFacts:
        files = [*self.runtime.own_files, *self.preload]
        # A script on PATH has no version by which to notice a change.
        if self.tool and not self.tool.private:
            with suppress(OSError), self.tool.path.open("rb") as tool:
                files += [self.tool.path] * (tool.read(2) == b"#!")
        hashes: dict[str, str] = {}
        for file in dict.fromkeys(files):
            hashes[f"{file.name} ({len(hashes) + 1})" if file.name in hashes else file.name] = file_hash(file)
        image = (self.image.sha256 or self.image.contents or self.image.reference) if self.image else None
        return RuntimeFacts(image, self.version, hashes, tuple(file.resolve().name for file in self.preload))


@dataclass(frozen=True)
class Built:
    toolchain: Toolchain
    facts: BuildFacts
    runtimes: dict[str, BuiltRuntime]
    unavailable: dict[str, str]  # the reason, by runtime


def why_missing(runtime: Runtime) -> str:
    how = advice([runtime.tool]) if runtime.tool in known_needs() else runtime.spec.install
    return f"{runtime.tool} is not on PATH. {how or 'Install it, or load it with modules in the site file.'}"


def tool_version(tool: Tool, env: dict[str, str]) -> str:
    return found[0] if (found := re.search(r"\d+\.\d[^\s,]*", version_line(tool, env))) else ""


def wrong_tool(runtime: Runtime, tool: Tool, env: dict[str, str]) -> str:
    """Why the program of that name is not the runtime's tool. It is empty if it is."""
    wanted = runtime.spec.version_says
    if not wanted or not (said := version_line(tool, env)) or wanted.lower() in said.lower():
        return ""
    return (
        f"{tool.path} is another tool: it says '{said[:60]}'. Use that tool's own runtime, "
        f"or put the real {runtime.tool} first on PATH."
    )


class Builder:
    """`embedded` says that the jobs run on this machine, so that installing a tool here helps."""

    def __init__(
        self, site: Site, toolchain: Toolchain, benchmarks: Iterable[Benchmark], embedded: bool
    ) -> None:
        self.site, self.toolchain, self.embedded = site, toolchain, embedded
        benchmarks = list(benchmarks)
        self.timer = None if all(b.mpi for b in benchmarks) else build_timer(site, toolchain)
        self.relay = build_relay(site, toolchain) if any(b.has_rounds for b in benchmarks) else None
        self.folder = (
            self.timer.parent if self.timer and not toolchain.mpi else build_programs(site, toolchain)
        )
        self.programs = {benchmark.name: self._find(benchmark) for benchmark in benchmarks}
        self.site_programs = sorted({path for path in self.programs.values() if path.parent != self.folder})

    def _find(self, benchmark: Benchmark) -> Path:
        if benchmark.mpi and is_own_program(benchmark.program):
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
        hashes = {path: file_hash(path) for path in set(self.programs.values())}
        programs = {
            name: Program(path.name if path.parent == self.folder else str(path), hashes[path])
            for name, path in self.programs.items()
        }
        runtime_facts = {name: runtime.facts() for name, runtime in built.items()}
        facts = BuildFacts(programs, runtime_facts, str(self.relay or ""))
        return Built(self.toolchain, facts, built, unavailable)

    def _tool(self, runtime: Runtime) -> Tool | None:
        if not runtime.tool:
            return None
        if self.embedded and runtime.tool in known_needs():
            ensure_packages([runtime.tool], self.toolchain.env)
        if tool := runtime_tool(runtime, self.site.cache, self.toolchain.env):
            if problem := wrong_tool(runtime, tool, self.toolchain.env):
                raise runtime.source.error(["command"], problem)
            return tool
        raise runtime.source.error(["command"], why_missing(runtime))

    def _library(self, name: str) -> Path:
        if "/" in name:
            return Path(name)
        if not self.toolchain.mpi:
            raise InputError(f"The library '{name}' acts on MPI, and no benchmark of this study uses MPI.")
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
            unpack, unpacker = unpack_command(image.file, self.site.cache, env["PATH"], env)

        folders = [path.parent for path in (*self.site_programs, *preload, self.timer) if path]
        host_mpi = None
        if spec.mpi == "host":
            folders.append(self.folder)
        if spec.mpi == "host" and image:
            own = [self.folder / name for name in ("hpcc", "probe") if self.toolchain.mpi]
            loaded = sorted({*own, *self.site_programs, *preload})
            host_mpi = find_host_mpi(loaded, probed, self.toolchain, self.site.cache)
        mounts = [Mount(*pair) for pair in host_mpi.mounts] if host_mpi else []
        mounts += [Mount(str(folder), str(folder)) for folder in folders] + [*map(Mount.parse, spec.mounts)]
        for mount in mounts:
            check_mountable(mount.source), check_mountable(mount.target)
        return BuiltRuntime(
            runtime,
            programs=PROGRAMS_IN_IMAGE if spec.mpi == "image" else str(self.folder),
            tool=tool,
            version=tool_version(tool, env) if tool else "",
            image=image,
            unpack=unpack,
            helpers=list(dict.fromkeys(t.path.parent for t in (tool, unpacker) if t and t.private)),
            mounts=list({mount[:2]: mount for mount in mounts}.values()),
            preload=preload,
            host_mpi=host_mpi,
            timer=self.timer,
            joiner=build_joiner(runtime.network, self.site, self.toolchain, self.embedded),
            site_variables=sorted(self.site.env.keys() - {"PATH", "LD_LIBRARY_PATH"}),
        )
