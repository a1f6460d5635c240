"""What `doctor` says of the compiler, MPI, BLAS, runtimes and R."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hpcc_study.collect.diagnosis import Finding
from hpcc_study.config.load import LoadedSite
from hpcc_study.config.mpi import Mpi
from hpcc_study.config.packed import USE_A_PACK
from hpcc_study.config.runtime import Runtime, load_runtime
from hpcc_study.config.site import Cluster
from hpcc_study.errors import StudyError
from hpcc_study.executors import embedded
from hpcc_study.executors.choose import needs_kubernetes
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.plan.cells import Cells
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.provision.cache import NotBuiltError, frozen
from hpcc_study.provision.hpcc_source import why_no_source
from hpcc_study.provision.images import why_unbuildable
from hpcc_study.provision.interpreter import why_no_interpreter
from hpcc_study.provision.modules import propose_modules
from hpcc_study.provision.pods import PodDefaults, in_pod
from hpcc_study.provision.programs import is_users
from hpcc_study.provision.runtimes import tool_version, why_missing, wrong_tool
from hpcc_study.provision.sif_tools import runtime_tool
from hpcc_study.provision.site_programs import choose_program, needed_packages
from hpcc_study.provision.system import advice, unmet
from hpcc_study.provision.toolchain import (
    Toolchain,
    find_toolchain,
    host_needs,
    runtime_environment,
    site_environment,
)
from hpcc_study.provision.tools import installable, rscript, why_unfetchable
from hpcc_study.study.blas import serial_blas


def _runtime_finding(
    runtime: Runtime, site: LoadedSite, env: dict[str, str], *, trying: bool = False
) -> Finding:
    """With `trying`, it also asks whether a missing tool can really be fetched."""
    name, about = runtime.name, runtime.spec.description
    if runtime.spec.launcher not in (None, site.spec.launcher):
        return Finding(
            "FAILED", name, "cannot run here", f'Set launcher = "{runtime.spec.launcher}" in the site file.'
        )
    try:
        env = runtime_environment(runtime, env)
    except StudyError as error:
        return Finding("FAILED", name, "its modules do not load", str(error))
    if not runtime.tool and runtime.spec.is_plug_in:
        return Finding(
            "ok", name, f"part of the launcher: 'runtimes check' tells whether it works here. {about}"
        )
    if not runtime.tool:
        state = "needs no tool here, and runs on Kubernetes" if runtime.spec.pod else "available"
        return Finding("ok", name, f"{state}. {about}")
    if tool := runtime_tool(runtime, site.spec.cache, env, install=False):
        if problem := wrong_tool(runtime, tool, env):
            return Finding("FAILED", name, "cannot run here", problem)
        return Finding(
            "ok", name, f"{Path(runtime.tool).name} {tool_version(runtime, tool, env)}".strip() + f". {about}"
        )
    if runtime.tool in installable():
        if trying and (problem := why_unfetchable(runtime.tool, site.spec.cache, "")):
            return Finding("FAILED", name, "its tool cannot be fetched", problem)
        return Finding(
            "ok", name, f"not installed yet: 'sweep' fetches {runtime.tool}, with no root. {about}"
        )
    return Finding("FAILED", name, "cannot run here", why_missing(runtime))


def runtime_findings(names: Sequence[str], site: LoadedSite) -> list[Finding]:
    env, findings = site_environment(site), []
    for name in names:
        try:
            findings.append(_runtime_finding(load_runtime(name), site, env))
        except StudyError as error:
            findings.append(Finding("FAILED", name, "its file is broken", str(error)))
    return findings


def _pmi(mpi: Mpi) -> Finding:
    wanted = mpi.spec.pmi
    if not wanted or wanted in Slurm().run("sh", "-c", "srun --mpi=list 2>&1 || true"):
        return Finding("ok", "launcher", f"srun, which has the plug-in that {mpi.label} needs")
    problem = f"this srun has no --mpi={wanted}, which {mpi.label} needs"
    return Finding("FAILED", "launcher", problem, 'Set launcher = "mpirun" in the site file.')


def _packages(needs: list[str], env: dict[str, str]) -> Finding:
    if not (missing := unmet(needs, env)):
        return Finding("ok", "system packages", "all there")
    if os.geteuid() == 0:
        problem = f"missing for {', '.join(missing)}, so those were not tried. 'sweep' will install them"
        return Finding("warning", "system packages", problem)
    return Finding("FAILED", "system packages", f"missing for {', '.join(missing)}", advice(missing))


def _embedded(cluster: Cluster) -> Finding:
    try:
        with frozen(), embedded.running(cluster):
            return Finding("ok", "embedded Slurm", "it starts")
    except StudyError as error:
        return Finding("FAILED", "embedded Slurm", str(error))


def _modules_fix(study: LoadedStudy, site: LoadedSite) -> str:
    given = site.spec.modules
    try:
        site_environment(site)
    except StudyError:  # One of them does not load, so the search starts afresh.
        site = replace(site, spec=site.spec.model_copy(update={"modules": []}))
    modules = propose_modules(site, [], mpi=study.uses_mpi)
    return f"Set modules = {json.dumps(modules)} in the site file." * (modules != given)


def _blas(study: LoadedStudy, site: LoadedSite, toolchain: Toolchain, cells: Cells | None) -> Finding:
    try:
        blas, caution = toolchain.blas, cells and serial_blas(toolchain, cells)
    except StudyError as error:
        return Finding("FAILED", "BLAS", str(error), _modules_fix(study, site))
    if blas.threading == "unknown":
        return Finding("warning", "BLAS", f"{blas} links, but its threading could not be tested on this node")
    return Finding("warning" if caution else "ok", "BLAS", caution or f"{blas}, {blas.threading}")


def _mpi(toolchain: Toolchain, mpi: Mpi, cluster: Cluster | None) -> Iterator[Finding]:
    yield Finding("ok", "MPI", f"{mpi.label} {toolchain.mpi_version} ({toolchain.cc}), {toolchain.compiler}")
    if not mpi.spec.tried:
        yield Finding(
            "warning",
            "MPI",
            f"the suite has not been tested with {mpi.label}",
            "See docs/reference/clusters.md#mpi.",
        )
    if cluster and not cluster.embedded and cluster.site.launcher == "srun":
        yield _pmi(mpi)


def _programs(study: LoadedStudy, site: LoadedSite, toolchain: Toolchain) -> Iterator[Finding]:
    for benchmark in filter(is_users, study.benchmarks.values()):
        try:
            if unmet(needs := needed_packages([benchmark]), toolchain.env):
                yield _packages(needs, toolchain.env)
                continue
            for runtime in study.runtimes:
                choose_program(benchmark, runtime, runtime_environment(runtime, toolchain.env)["PATH"])
        except StudyError as error:
            yield Finding("FAILED", f"benchmark {benchmark.name}", str(error))


def _runtimes(study: LoadedStudy, site: LoadedSite, toolchain: Toolchain) -> Iterator[Finding]:
    in_pods = needs_kubernetes(site, study.runtimes)
    for runtime in study.runtimes:
        if in_pods and runtime.tool and not runtime.spec.pod:
            continue
        if in_pods:
            runtime = in_pod(runtime, PodDefaults(study.pod_image, True), mpi=study.uses_mpi)
        finding = _runtime_finding(runtime, site, toolchain.env, trying=True)
        yield finding._replace(item=f"runtime {runtime.name}")
        if runtime.spec.image and finding.level == "ok":
            problem = why_unbuildable(runtime, site.spec, toolchain)
            yield _tried(f"image of {runtime.name}", problem, "it is there, or can be built")


def _tried(item: str, problem: str, good: str) -> Finding:
    return Finding("FAILED", item, problem) if problem else Finding("ok", item, good)


def _hpcc(site: LoadedSite) -> Finding:
    if problem := why_no_source(site.spec):
        return Finding("FAILED", "HPCC", *problem.rsplit("\n", 1))  # The last of several lines is the fix.
    return Finding("ok", "HPCC", "its source is there, or can be fetched")


def _interpreter(site: LoadedSite) -> Finding:
    if problem := why_no_interpreter(site.spec.cache):
        return Finding("FAILED", "Python", problem, USE_A_PACK)
    return Finding("ok", "Python", "the jobs' own is there, or can be fetched")


def _r(site: LoadedSite) -> Finding:
    try:
        with frozen():
            return Finding("ok", "R", str(rscript()[0]))
    except NotBuiltError:
        return _tried(
            "R",
            why_unfetchable("Rscript", site.spec.cache),
            "not installed yet: 'sweep' fetches it, with no root",
        )
    except StudyError as error:
        return Finding("FAILED", "R", str(error))


def software_findings(
    study: LoadedStudy, site: LoadedSite, cluster: Cluster | None, cells: Cells | None
) -> Iterator[Finding]:
    try:
        needs = host_needs(site.spec, mpi=study.uses_mpi, embedded=bool(cluster and cluster.embedded))
        yield (packages := _packages(needs, site_environment(site)))
        if cluster and cluster.embedded and packages.level == "ok":
            yield _embedded(cluster)
        with frozen():
            toolchain = find_toolchain(site, mpi=study.uses_mpi)
    except NotBuiltError:
        yield Finding(
            "warning", "not tried", "MPI, the BLAS and the runtimes, as system packages are missing"
        )
    except StudyError as error:
        yield Finding("FAILED", "MPI", str(error), _modules_fix(study, site))
    else:
        if toolchain.mpi:
            yield from _mpi(toolchain, toolchain.mpi, cluster)
            yield _blas(study, site, toolchain, cells)
            yield _hpcc(site)
        yield from _programs(study, site, toolchain)
        for finding in _runtimes(study, site, toolchain):
            optional = study.spec.skip_unavailable and finding.level == "FAILED"
            yield finding._replace(level="warning") if optional else finding
    yield _interpreter(site)
    yield _r(site)
