"""Check a site before any node-hour is spent."""

import os
import pwd
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hpcc_study.campaign.loading import load_study, site_of
from hpcc_study.campaign.privilege import network_findings
from hpcc_study.collect.diagnosis import Finding
from hpcc_study.config.load import LoadedSite
from hpcc_study.config.mpi import Mpi
from hpcc_study.config.runtime import Runtime, load_runtime
from hpcc_study.config.site import Cluster
from hpcc_study.errors import StudyError
from hpcc_study.executors.slurm import embedded
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.discover import find_cluster
from hpcc_study.executors.slurm.executor import SlurmExecutor
from hpcc_study.names import check_mountable
from hpcc_study.plan.cells import plan_cells
from hpcc_study.plan.ignored import ignored_keys
from hpcc_study.plan.jobs import first_jobs
from hpcc_study.plan.sizing import in_bytes
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.provision.base_image import NO_SUBUID
from hpcc_study.provision.cache import NotBuiltError, frozen
from hpcc_study.provision.images import build_image
from hpcc_study.provision.programs import is_own_program
from hpcc_study.provision.runtimes import tool_version, why_missing, wrong_tool
from hpcc_study.provision.site_programs import site_program
from hpcc_study.provision.system import advice, unmet
from hpcc_study.provision.toolchain import find_toolchain, host_needs, site_environment
from hpcc_study.provision.tools import find_tool, installable, rscript
from hpcc_study.store.folder import Results

_CACHE_BYTES = 4 << 30


def _attempt(item: str, step: Callable[[], str]) -> Finding:
    """Run one step. A failure needs no separate fix, since the suite's errors include one."""
    try:
        with frozen():
            return Finding("ok", item, step())
    except NotBuiltError as error:
        return Finding("ok", item, f"'sweep' will do this ({error.what})")
    except StudyError as error:
        return Finding("FAILED", item, str(error))


def _runtime_finding(runtime: Runtime, site: LoadedSite, env: dict[str, str]) -> Finding:
    name, about = runtime.name, runtime.spec.description
    if runtime.spec.launcher not in (None, site.spec.launcher):
        return Finding(
            "FAILED", name, "cannot run here", f'Set launcher = "{runtime.spec.launcher}" in the site file.'
        )
    if not runtime.tool:
        return Finding("ok", name, f"available. {about}")
    if tool := find_tool(runtime.tool, site.spec.cache, env["PATH"], install=False):
        if problem := wrong_tool(runtime, tool, env):
            return Finding("FAILED", name, "cannot run here", problem)
        return Finding(
            "ok", name, f"{Path(runtime.tool).name} {tool_version(tool, env)}".strip() + f". {about}"
        )
    if runtime.tool in installable():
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


def _folder(item: str, path: Path, needed: int) -> Finding:
    existing = next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.exists())
    fix = "Choose a folder with room, on a file system that the compute nodes share."
    try:
        check_mountable(str(path.absolute()))
        with tempfile.TemporaryDirectory(dir=existing) as trial, Results(Path(trial)).locked():
            free = shutil.disk_usage(existing).free
    except (OSError, StudyError) as error:
        return Finding("FAILED", item, f"{path} cannot be used: {error}", fix)
    if free < needed:
        return Finding("warning", item, f"{path} has only {in_bytes(free)} free", fix)
    return Finding("ok", item, f"{path}, {in_bytes(free)} free")


def _study(study: LoadedStudy, cluster: Cluster) -> Iterator[Finding]:
    try:
        cells = plan_cells(study, cluster)
    except StudyError as error:
        yield Finding("FAILED", f"study {study.name}", str(error))
        return
    yield Finding("ok", f"study {study.name}", f"{len(cells.cells)} cells fit this site")
    if cluster.embedded:
        return
    scripts = first_jobs(study.spec, [runtime.name for runtime in study.runtimes], cells, cluster)
    try:
        SlurmExecutor(Results(Path()), cluster).try_jobs(scripts)
        yield Finding("ok", "submitting", "Slurm would take a job with each of the study's headers")
    except StudyError as error:
        problem, _, fix = str(error).rpartition("\n")
        yield Finding("FAILED", "submitting", problem, fix)
    untried = "limits of your QOS or account that hold a job in the queue, and all that only a compute node can show"
    yield Finding("warning", "not tried", f"{untried}. 'sweep' reports those")


def _pmi(mpi: Mpi) -> Finding:
    wanted = mpi.spec.pmi
    if not wanted or wanted in Slurm().run("sh", "-c", "srun --mpi=list 2>&1 || true"):
        return Finding("ok", "launcher", f"srun can start {mpi.label}")
    problem = f"this srun has no --mpi={wanted}, which {mpi.label} needs"
    return Finding("FAILED", "launcher", problem, 'Set launcher = "mpirun" in the site file.')


def _packages(needs: list[str]) -> Finding:
    if not (missing := unmet(needs)):
        return Finding("ok", "system packages", "all there")
    if os.geteuid() == 0:
        return Finding("ok", "system packages", f"'sweep' will install those for {', '.join(missing)}")
    return Finding("FAILED", "system packages", f"missing for {', '.join(missing)}", advice(missing))


def _starts(cluster: Cluster) -> str:
    with embedded.running(cluster):
        return "it starts"


def _software(study: LoadedStudy, site: LoadedSite, cluster: Cluster | None) -> Iterator[Finding]:
    found = []

    def mpi() -> str:
        found.append(tools := find_toolchain(site, mpi=study.uses_mpi))
        return (
            f"{tools.mpi.label} {tools.mpi_version} ({tools.cc}), {tools.compiler}"
            if tools.mpi
            else "not needed"
        )

    yield _attempt("MPI", mpi)
    if not found:
        return
    toolchain, unbuilt = found[0], False
    if toolchain.mpi and not toolchain.mpi.spec.tried:
        yield Finding(
            "warning", "MPI", f"the suite has not been tested with {toolchain.mpi.label}", "See docs/mpi.md."
        )
    if toolchain.mpi and cluster and not cluster.embedded and cluster.site.launcher == "srun":
        yield _pmi(toolchain.mpi)
    for benchmark in study.benchmarks.values():
        if not (benchmark.mpi and is_own_program(benchmark.program)):
            try:
                site_program(benchmark, toolchain.env["PATH"])
            except StudyError as error:
                yield Finding("FAILED", f"benchmark {benchmark.name}", str(error))
    for runtime in study.runtimes:
        finding = _runtime_finding(runtime, site, toolchain.env)
        optional = study.spec.skip_unavailable and finding.level == "FAILED"
        yield finding._replace(item=f"runtime {runtime.name}", level="warning" if optional else finding.level)
        try:
            with frozen():
                build_image(runtime, site.spec, toolchain)
        except NotBuiltError:
            unbuilt = True
        except StudyError as error:
            yield Finding("FAILED", f"image of {runtime.name}", str(error))
    if unbuilt:
        ranges, me = Path("/etc/subuid"), f"^({re.escape(pwd.getpwuid(os.getuid()).pw_name)}|{os.getuid()}):"
        able = os.geteuid() == 0 or (ranges.exists() and re.search(me, ranges.read_text(), re.MULTILINE))
        yield (
            Finding("ok", "images", "can be built")
            if able
            else Finding("warning", "images", "no subuid range", NO_SUBUID)
        )


def examine(study_name: str, site_name: str | None) -> Iterator[Finding]:
    study = load_study(study_name)
    site = site_of(study, site_name)
    try:
        cluster = find_cluster(site)
    except StudyError as error:
        cluster = None
        yield Finding("FAILED", "Slurm", str(error))

    yield (
        packages := _packages(
            host_needs(site.spec, mpi=study.uses_mpi, embedded=bool(cluster and cluster.embedded))
        )
    )
    if cluster:
        shape = f"{cluster.sockets} x {cluster.cores_per_socket} x {cluster.threads_per_core} CPUs"
        memory = in_bytes(cluster.memory) if cluster.memory else "unknown memory"
        kind = "none here, so an embedded one is used" if cluster.embedded else "answers"
        yield Finding("ok", "Slurm", f"{kind}: {cluster.max_nodes} nodes of {shape}, {memory}")
        yield from (Finding("warning", "nodes", note) for note in cluster.notes)
        if cluster.embedded and packages.level == "ok":
            yield _attempt("embedded Slurm", lambda: _starts(cluster))
        yield from _study(study, cluster)
        yield from (
            Finding("warning", "key", text) for text in dict.fromkeys(ignored_keys(study, site, cluster))
        )
    yield _folder("cache_dir", site.spec.cache, _CACHE_BYTES)
    yield _folder("results", Path("results"), 1 << 28)
    yield from _software(study, site, cluster)
    yield from network_findings(study.runtimes, bool(cluster and cluster.embedded))
    yield _attempt("R", lambda: str(rscript()[0]))
