"""Compose the spec of each launch from its cell, its runtime, the MPI and the site."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from hpcc_study.config.mpi import Mpi
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import SHAPE_KEYS, Cluster
from hpcc_study.config.study import Study
from hpcc_study.model.build import NOT_BUILT, BuildFacts, RuntimeFacts
from hpcc_study.model.inside import Inside
from hpcc_study.model.launch import (
    GPU_USE,
    Expectations,
    Fixture,
    LaunchSpec,
    MpiSpec,
    Process,
    RuntimeSpec,
    Settings,
    Start,
    fingerprint,
    short_hash,
)
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.workloads.base import GPU_COSTS
from hpcc_study.workloads.catalog import definition_of
from hpcc_study.workloads.shell_line import with_status_notes

# The suite's own MPI programs must be idle between their turns. node/rank.sh keeps these from a user's program.
_FOR_OWN_PROGRAMS = {
    "OMP_DYNAMIC": "false",
    "OMP_PROC_BIND": "false",
    "OMP_WAIT_POLICY": "passive",
    "MKL_DYNAMIC": "false",  # Otherwise MKL uses fewer threads than a cell asks for.
}


def _fingerprints(values: Mapping[str, object]) -> dict[str, str]:
    return {key: fingerprint(value) for key, value in values.items()}


def _pod_keys(cluster: Cluster) -> dict[str, object]:
    if not cluster.kubernetes:
        return {}
    keys = cluster.kubernetes.model_dump(include={"node_selector", "requests", "limits"})
    return {"kubernetes": keys | {"host namespaces for the baseline": cluster.allows_host_pods}}


def shared_settings(study: Study, cluster: Cluster) -> Settings:
    site = cluster.site
    keys = {"partition", "constraint", "exclusive", "launcher", "mpi_options", "modules"}
    return {
        "site key": site.model_dump(include=keys)
        | {key: getattr(cluster, key) for key in (*SHAPE_KEYS, "embedded")}
        | (site.model_dump(include={"gres", "gpu_vendor"}) if site.gres or site.gpus else {})
        | _pod_keys(cluster)
        | ({"scheduler": "local"} if cluster.local else {})
        | ({"vault": site.secure.vault} if site.secure.vault else {})
        | ({"counters": True} if site.counters else {})
        | {"env": _fingerprints(site.env), "build": site.build.model_dump(include={"cflags", "blas"})},
        "key": {"link_rate": site.link_rate},  # The site or the study may give it.
        "study key": {"single_copy": study.single_copy, "seed": study.seed},
    }


def _mpi_settings(cluster: Cluster, mpi: Mpi | None) -> dict[str, str]:
    if not mpi:
        return {}
    return mpi.spec.env | (mpi.spec.embedded_env if cluster.lacks_fabric else {})


def recorded_settings(cluster: Cluster, mpi: Mpi | None, *, has_own_programs: bool) -> dict[str, str]:
    """Return the variables that the suite sets, for the manifest. The site's `env` can replace their values."""
    settings = (_FOR_OWN_PROGRAMS if has_own_programs else {}) | _mpi_settings(cluster, mpi)
    return {name: cluster.site.env.get(name, value) for name, value in settings.items()}


def start_of(planned: PlannedCell, cluster: Cluster, mpi: Mpi, built: BuildFacts) -> Start:
    """Work out the commands and the variables of a cell's launches."""
    benchmark, site = planned.benchmark, cluster.site
    own = " ".join(f"{name}={value}" for name, value in _FOR_OWN_PROGRAMS.items() if name not in site.env)
    variables = {"HPCC_STUDY_FOR_OWN_PROGRAMS": own}
    if benchmark.name in built.files:
        variables["HPCC_STUDY_SWEEPS_THREADS"] = "yes" if planned.sweeps_threads else "no"
        if not benchmark.has_roles:
            variables["HPCC_STUDY_APPLICATION"] = benchmark.name
    if site.counters:
        variables["HPCC_STUDY_COUNTERS"] = "yes"
    if benchmark.program == GPU_COSTS:
        variables["HPCC_STUDY_RESIDENT"] = "asked"  # See native/timer/resident.h.
    if site.gpus and benchmark.uses_gpu:
        variables[GPU_USE] = "own" if planned.own_gpu else "all"
    processes = processes_of(planned, built)
    if not benchmark.mpi:
        kind: Literal["roles", "plain"] = "roles" if benchmark.has_roles else "plain"
        return Start(kind, processes, benchmark.output or "", cluster.cpus, variables, {}, (), ())

    stated = _mpi_settings(cluster, mpi)
    if mpi.spec.yield_variable:
        stated[mpi.spec.yield_variable] = str(int(planned.placement.overcommitted))
    mpi_variables = {
        name: value.replace("{", "{{").replace("}", "}}")
        for name, value in stated.items()
        if name not in site.env
    }
    return Start(
        "mpi",
        processes,
        benchmark.output or "",
        cluster.cpus,
        variables,
        mpi_variables | mpi.spec.job_env,
        tuple(site.mpi_options),
        tuple(mpi.spec.mpirun_for_daemons) if site.launcher == "mpirun" else (),
    )


def processes_of(planned: PlannedCell, built: BuildFacts) -> tuple[Process, ...]:
    def command(program: str, arguments: Sequence[str]) -> tuple[str, ...]:
        return (program, *with_status_notes(program, arguments))

    if parts := planned.benchmark.parts(planned.cell):
        return tuple(
            Process(command(p.program, p.arguments), p.role, p.node, p.ready, p.is_timed) for p in parts
        )
    role = planned.role(built)
    return (Process(command(role.program, role.arguments)),)


def mpi_spec(mpi: Mpi, launcher: str, version: str = "") -> MpiSpec:
    variables, settings = tuple(mpi.spec.rank_variables), tuple(mpi.spec.settings)
    return MpiSpec(mpi.name, mpi.label, version, mpi.launcher(launcher), variables, settings, mpi.messages)


def _proof(runtime: Runtime, facts: RuntimeFacts | None) -> Inside | None:
    """Say what the runtime's launches must prove. On Kubernetes, even the baseline has an image: its pod's."""
    spec = runtime.spec
    if not facts:
        return None
    if not facts.image:
        return Inside() if spec.is_plug_in else None
    has_own_root = spec.pod.nests_image if spec.pod else bool(spec.image)
    return Inside(has_own_root, dict(facts.witnesses))


def launch_specs(
    cells: Iterable[PlannedCell],
    runtimes: Sequence[Runtime],
    mpi: MpiSpec,
    shared: Settings,
    built: BuildFacts = NOT_BUILT,
    single_copy: Mapping[str, bool] = {},
    *,
    runs_on: tuple[Cluster, Mpi] | None = None,
) -> Iterator[LaunchSpec]:
    """Yield one spec for each cell and runtime, which the launches of all its blocks share.

    A job can carry a spec out only if `runs_on` was given.
    """
    parts = []
    for runtime in runtimes:
        spec = RuntimeSpec(runtime.name, tuple(runtime.spec.command), _fingerprints(runtime.measured_keys()))
        spec = replace(spec, launcher_flags=tuple(runtime.spec.launcher_flags))
        preloaded: tuple[str, ...] = ()
        if facts := built.runtimes.get(runtime.name):
            copying, preloaded = single_copy.get(runtime.name), facts.preloaded
            spec = replace(
                spec, image=facts.image, version=facts.version, files=facts.files, single_copy=copying
            )
        scripts = [("network", runtime.network), *(("fixture", each) for each in runtime.fixtures)]
        fixtures = tuple(Fixture(kind, s.name, s.sha256) for kind, s in scripts if s)
        parts.append((spec, fixtures, preloaded, _proof(runtime, facts)))
    for planned in cells:
        benchmark, tuning = planned.benchmark, short_hash(planned.tuning.deck or "", str(planned.tuning.nb))
        inputs, definition = planned.inputs(), definition_of(benchmark)
        start = start_of(planned, *runs_on, built) if runs_on else None
        of_cell: Settings = {}
        if planned.sweeps_threads and benchmark.name in built.files:  # They then beat an image's count.
            of_cell["threads of"] = {planned.cell.name: "named by the study"}
        if planned.own_gpu:
            of_cell["GPUs of"] = {planned.cell.name: "one for each rank"}
        for spec, fixtures, preloaded, inside in parts:
            cold = built.cold_starts.get((benchmark.name, planned.cell.size, spec.name))
            of_steps: Settings = (
                {"cold start of": {f"{benchmark.name} under {spec.name}": cold.steps}} if cold else {}
            )
            yield LaunchSpec(
                cell=planned.cell,
                roles=planned.roles(built, inputs, spec.name),
                runtime=spec,
                mpi=mpi if benchmark.mpi else None,
                fixtures=fixtures,
                expectations=Expectations(definition, tuning, preloaded, inside),
                shared=shared | of_cell | of_steps,
                rounds="slices" if planned.turns.asks_for_slices else planned.turns.asked,
                start=replace(start, cold_start=cold.plan) if start and cold else start,
            )
