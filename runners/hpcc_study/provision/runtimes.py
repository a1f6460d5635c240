"""Gather all that a study's runtimes need: their tools, images, programs and mounts."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.runtime_checks import is_hybrid_definition
from hpcc_study.config.runtime_keys import Mount
from hpcc_study.config.runtime_swaps import source_of
from hpcc_study.config.site import Site
from hpcc_study.errors import InputError, StudyError
from hpcc_study.job.placeholders import fill
from hpcc_study.model.build import BuildFacts, Program, RuntimeFacts
from hpcc_study.model.launch import IN_IMAGE
from hpcc_study.names import check_mountable
from hpcc_study.provision.benchmark_build import benchmark_files
from hpcc_study.provision.cache import NotBuiltError, digest, file_hash
from hpcc_study.provision.fixtures import BuiltFixtures, build_fixtures
from hpcc_study.provision.formats import unpack_command
from hpcc_study.provision.gpus import build_gpu_program
from hpcc_study.provision.guest_shell import build_guest_shell
from hpcc_study.provision.hmac_key import hmac_key_file
from hpcc_study.provision.host_mpi import HostMpi, find_host_mpi
from hpcc_study.provision.image_settings import Settings
from hpcc_study.provision.images import PROGRAMS_IN_IMAGE, Image, build_image
from hpcc_study.provision.input_files import SHARED
from hpcc_study.provision.interpreter import build_interpreter
from hpcc_study.provision.networks import build_joiner
from hpcc_study.provision.own_image import variables_to_set
from hpcc_study.provision.pods import NESTED_IMAGE, PodDefaults, build_pod_image, in_pod
from hpcc_study.provision.programs import (
    build_library,
    build_programs,
    build_relay,
    build_system_costs,
    build_timer,
    is_users,
)
from hpcc_study.provision.sif_tools import runtime_tool, version_line
from hpcc_study.provision.site_programs import Choice, choose_program, needed_packages
from hpcc_study.provision.system import advice, ensure_packages, known_needs
from hpcc_study.provision.toolchain import Toolchain, output_of, runtime_environment
from hpcc_study.provision.tools import Tool, find_tool
from hpcc_study.provision.witnesses import witnesses_of
from hpcc_study.secrets.marks import names_in
from hpcc_study.workloads.base import GPU_COSTS, Benchmark

BARE = "_bare"  # It names plain bare metal in a check. No user's runtime can have this name.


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
    timer: Path | None = None  # the program that starts a user's program
    recorder: Path | None = None  # the folder of the library that the timer preloads into an MPI program
    choices: dict[str, Choice] = field(default_factory=dict)  # by benchmark
    gpu_flags: list[str] = field(default_factory=list)
    variants: list[Benchmark] = field(default_factory=list)
    pod_image: Image | None = None
    image_variables: Sequence[str] = ()
    witnesses: dict[str, str] = field(default_factory=dict)  # the stamps of a few of its image's files
    fixtures: BuiltFixtures = BuiltFixtures()  # noqa: RUF009
    guest_shell: Path | None = None  # the folder of the bash for a rank that begins inside its image
    ready_as: str = ""  # another runtime, whose preparation on the nodes serves this one too
    placed_as: str = ""  # another runtime, whose choice of programs on the nodes does

    def facts(self, hash_of: Callable[[Path], str] = file_hash) -> RuntimeFacts:
        files = [*self.runtime.own_files, *self.preload]
        # A script on PATH has no version by which to notice a change.
        if self.tool and not self.tool.private:
            with suppress(OSError), self.tool.path.open("rb") as tool:
                files += [self.tool.path] * (tool.read(2) == b"#!")
        hashes: dict[str, str] = {}
        for file in dict.fromkeys(files):
            hashes[f"{file.name} ({len(hashes) + 1})" if file.name in hashes else file.name] = file_hash(file)
        swapped = (Path(source_of(swap)) for swap in self.runtime.spec.swaps if swap.startswith("/"))
        hashes |= {
            str(file): hash_of(file) for file in swapped if os.access(file, os.R_OK) and file.is_file()
        }
        own = self.pod_image or self.image
        image = (own.sha256 or own.contents or own.reference) if own else None
        hashes |= {"the GPU flags": digest(self.gpu_flags)} if self.gpu_flags else {}
        programs = {}
        for name, (on_host, in_image, _) in self.choices.items():
            known = [IN_IMAGE + in_image] * bool(in_image) + ([hash_of(on_host)] if on_host else [])
            programs[name] = Program(in_image or str(on_host), " or ".join(known))
        preloaded = tuple(file.resolve().name for file in self.preload)
        return RuntimeFacts(image, self.version, hashes, preloaded, programs, self.witnesses)


@dataclass(frozen=True)
class Built:
    toolchain: Toolchain
    facts: BuildFacts
    runtimes: dict[str, BuiltRuntime]
    unavailable: dict[str, str]  # the reason, by runtime


def why_missing(runtime: Runtime) -> str:
    how = advice([runtime.tool]) if runtime.tool in known_needs() else runtime.spec.install
    return f"{runtime.tool} is not on PATH. {how or 'Install it, or load it with modules in the site file.'}"


def tool_version(runtime: Runtime, tool: Tool | None, env: dict[str, str]) -> str:
    if words := runtime.spec.version_command:
        said = output_of([fill(word, {"tool": tool.path if tool else ""}) for word in words], env)
    else:
        said = version_line(tool, env) if tool else ""
    return found[0] if (found := re.search(r"\d+\.\d[^\s,]*", said)) else ""


def wrong_tool(runtime: Runtime, tool: Tool, env: dict[str, str]) -> str:
    """Why the program of that name is not the runtime's tool. It is empty if it is."""
    wanted = runtime.spec.version_says
    if not wanted or not (said := version_line(tool, env)) or wanted.lower() in said.lower():
        return ""
    return (
        f"{tool.path} is another tool: it says '{said[:60]}'. Use that tool's own runtime, "
        f"or put the real {runtime.tool} first on PATH."
    )


def may_lack_programs(runtime: Runtime) -> bool:
    """Whether it would take the suite's programs from an image that the suite has not put them in."""
    return runtime.spec.mpi == "image" and not is_hybrid_definition(Path(runtime.spec.image or ""))


def _may_unpack(runtime: Runtime, image: Path) -> bool:
    """Whether a node may hand the tool a folder in place of the file."""
    return runtime.spec.unpack or runtime.spec.image_format in (None, "sif") or image.suffix == ".sif"


class Builder:
    """`embedded` says that the jobs run on this machine, so that installing a tool here helps."""

    def __init__(
        self,
        site: Site,
        toolchain: Toolchain,
        benchmarks: Iterable[Benchmark],
        embedded: bool,
        pods: PodDefaults | None = None,
        measured_images: Collection[str] = (),
    ) -> None:
        self.measured_images = measured_images
        self.site, self.toolchain, self.embedded, self.pods = site, toolchain, embedded, pods
        benchmarks = list(benchmarks)
        self.own = {b.name: b.program for b in benchmarks if b.mpi and not is_users(b)}
        self.has_secrets = False  # The program that fills them in is built with the timer.
        self.users = [b for b in benchmarks if b.name not in self.own]  # The timer starts these.
        self.variants = [benchmark for benchmark in benchmarks if benchmark.settings]
        ensure_packages(needed_packages(benchmarks), toolchain.env)
        may_take_turns = self.users or any(b.has_rounds for b in benchmarks)
        self.relay = build_relay(site, toolchain) if may_take_turns else None
        with_hpcc = "hpcc" in self.own.values()
        self.folder = (
            build_programs(site, toolchain, with_hpcc=with_hpcc) if toolchain.mpi else self.timer.parent
        )
        self._linked_programs = ["hpcc" if with_hpcc else "blas-threads", "probe"] if toolchain.mpi else []
        self.files = {b.name: benchmark_files(b, site, toolchain) for b in self.users}
        self.times_kernels = any(b.program == GPU_COSTS and not is_users(b) for b in self.users)
        tries_gpu = self.times_kernels or (site.gpus and any(b.uses_gpu for b in benchmarks))
        self.gpu = build_gpu_program(site, toolchain) if tries_gpu else None
        self._hash_of = cache(file_hash)

    @cached_property
    def timer(self) -> Path:
        return build_timer(self.site, self.toolchain)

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
        programs = {name: Program(file, self._hash_of(self.folder / file)) for name, file in self.own.items()}
        runtime_facts = {name: runtime.facts(self._hash_of) for name, runtime in built.items()}
        facts = BuildFacts(
            programs=programs,
            runtimes=runtime_facts,
            relay=str(self.relay or ""),
            key_file=hmac_key_file(self.site.cache),
            files=self.files,
            python=str(build_interpreter(self.site.cache)),
        )
        return Built(self.toolchain, facts, built, unavailable)

    def _tool(self, runtime: Runtime, env: dict[str, str]) -> Tool | None:
        if not runtime.tool:
            return None
        if self.pods:  # A private copy can be taken into the pod. Any other tool must be in the pod's image.
            return find_tool(runtime.tool, self.site.cache, "") if "/" not in runtime.tool else None
        if self.embedded and runtime.tool in known_needs():
            ensure_packages([runtime.tool], env)
        if tool := runtime_tool(runtime, self.site.cache, env):
            if problem := wrong_tool(runtime, tool, env):
                raise runtime.source.error(["command"], problem)
            return tool
        raise runtime.source.error(["command"], why_missing(runtime))

    def _choice(self, benchmark: Benchmark, runtime: Runtime, search_path: str) -> Choice:
        if is_users(benchmark):
            return choose_program(benchmark, runtime, search_path)
        if self.gpu and benchmark.program == GPU_COSTS:
            return Choice(self.gpu.path, is_mounted=True)
        return Choice(build_system_costs(self.site, self.toolchain), is_mounted=True)

    def _library(self, name: str) -> Path:
        if "/" in name:
            return Path(name)
        if not self.toolchain.mpi:
            raise InputError(f"The library '{name}' acts on MPI, and no benchmark of this study uses MPI.")
        if name in known_needs():
            ensure_packages([name], self.toolchain.env)
        return build_library(self.site, self.toolchain, name)

    def _runtime(self, runtime: Runtime, probed: Sequence[str]) -> BuiltRuntime:
        runtime = in_pod(runtime, self.pods, mpi=bool(self.toolchain.mpi)) if self.pods else runtime
        spec, env = runtime.spec, runtime_environment(runtime, self.toolchain.env)
        toolchain = replace(self.toolchain, env=env) if spec.modules else self.toolchain
        if spec.launcher not in (None, self.site.launcher):
            on_slurm = (
                ", and so a Slurm cluster in place of the site 'local'"
                if self.site.scheduler == "local"
                else ""
            )
            raise runtime.source.error(
                ["launcher"], f'it needs launcher = "{spec.launcher}" in the site file{on_slurm}.'
            )
        users = [] if runtime.name == BARE else self.users
        choices = {
            benchmark.name: self._choice(benchmark, runtime, env["PATH"])
            for benchmark in users
            if not benchmark.has_roles
        }
        tool = self._tool(runtime, env)
        pod_image = build_pod_image(runtime, self.site, toolchain, self.measured_images) if spec.pod else None
        nested = Image(NESTED_IMAGE) if spec.pod and spec.pod.nests_image else None
        image = nested if spec.pod else build_image(runtime, self.site, toolchain, self.measured_images)
        settings, witnesses = Settings(), {}
        if started := pod_image or image:
            settings, version = started.settings, started.sha256 or started.contents
            witnesses = witnesses_of(started.reference, version, self.site.cache, env["PATH"])
        preload = [self._library(name) for name in spec.preload]
        unpack: list[str] = []
        unpacker = None
        if (
            image
            and image.file
            and not spec.load
            and (not spec.launcher_flags or (spec.is_plug_in and spec.unpack))
            and _may_unpack(runtime, image.file)
        ):
            unpack, unpacker = unpack_command(image.file, self.site.cache, env["PATH"], env)

        image_variables = variables_to_set(runtime, settings, self.site)
        has_secrets = self.has_secrets or names_in(image_variables)
        is_adjusted = spec.adjustments or spec.swaps or spec.commands or spec.pin_inside or spec.tether
        # Without MPI, the timer starts the probe too.
        has_plain_programs = self.users or self.gpu or not self.toolchain.mpi
        needs_helpers = has_plain_programs or has_secrets or is_adjusted or may_lack_programs(runtime)
        guest_shell = build_guest_shell(self.site.cache) if spec.is_plug_in else None
        timer = self.timer if needs_helpers or guest_shell else None
        recorder = self.folder if any(benchmark.mpi for benchmark in users) else None
        mounted = sorted(
            {choice.on_host for choice in choices.values() if choice.on_host and choice.is_mounted}
        )
        folders = [path.parent for path in (*mounted, *preload, timer) if path]
        folders += [
            path for f in self.files.values() if f.folder and (path := Path(f.folder, SHARED)).is_dir()
        ]
        folders += [guest_shell] if guest_shell else []
        folders += filter(None, (self.gpu.path.parent, self.gpu.stand_in)) if self.gpu else ()
        host_mpi = None
        if spec.mpi == "host" or recorder:
            folders.append(self.folder)
        if spec.mpi == "host" and image:
            own = [self.folder / name for name in self._linked_programs]
            loaded = sorted({*own, *mounted, *preload})
            host_mpi = find_host_mpi(loaded, probed, toolchain, self.site.cache)
        mounts = [Mount(*pair) for pair in host_mpi.mounts] if host_mpi else []
        mounts += [Mount(str(folder), str(folder)) for folder in folders] + [*map(Mount.parse, spec.mounts)]
        for mount in mounts:
            check_mountable(mount.source), check_mountable(mount.target)
        return BuiltRuntime(
            runtime,
            programs=PROGRAMS_IN_IMAGE if spec.mpi == "image" else str(self.folder),
            tool=tool,
            version=tool_version(runtime, tool, env),
            image=image,
            unpack=unpack,
            helpers=list(dict.fromkeys(t.path.parent for t in (tool, unpacker) if t and t.private)),
            mounts=list({mount[:2]: mount for mount in mounts}.values()),
            preload=preload,
            host_mpi=host_mpi,
            timer=timer,
            guest_shell=guest_shell,
            recorder=recorder,
            choices=choices,
            variants=self.variants,
            pod_image=pod_image,
            witnesses=witnesses,
            image_variables=image_variables,
            fixtures=build_fixtures(runtime, self.site, env, tool, image),
            gpu_flags=spec.gpu_flags.get(self.site.gpus, []),
            joiner=build_joiner(runtime.network, self.site, self.toolchain, self.embedded),
            site_variables=sorted(self.site.env.keys() - {"PATH", "LD_LIBRARY_PATH"}),
        )
