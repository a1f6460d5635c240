"""All the checks, in the order in which `doctor` prints them."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.check import probe_site
from hpcc_study.campaign.launches import build_runtimes
from hpcc_study.campaign.opening import new_campaign
from hpcc_study.campaign.planning import write_plan
from hpcc_study.campaign.resuming import resume
from hpcc_study.collect.diagnosis import Finding
from hpcc_study.config.site import Cluster
from hpcc_study.doctor.fixtures import fixture_findings
from hpcc_study.doctor.kubernetes import kubernetes_findings
from hpcc_study.doctor.networks import network_findings
from hpcc_study.doctor.scheduler import cluster_findings, describe_nodes, job_findings
from hpcc_study.doctor.software import software_findings
from hpcc_study.errors import StudyError
from hpcc_study.executors.choose import executor_for, needs_kubernetes
from hpcc_study.names import check_mountable
from hpcc_study.plan.cells import Cells, plan_cells
from hpcc_study.plan.ignored import ignored_keys
from hpcc_study.plan.sizing import in_bytes
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.store.folder import Results
from hpcc_study.study.loading import study_at_site
from hpcc_study.study.site import find_site, with_launcher

_CACHE_BYTES = 4 << 30

NOT_TRIED = (
    "all that only a compute node can show, such as its real shape, and whether MPI and the runtimes start there. "
    "'doctor --probe' tries that in a short job, and so does 'sweep'"
)


def probe_folder(results: Results) -> Results:
    """It lies beside the results, so that the job also shows whether the nodes can write there."""
    return Results(results.path.parent / ".probe")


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


def _earlier_launches(study_name: str, site_name: str | None, results: Results) -> Iterator[Finding]:
    """What a folder already holds can stop a sweep too."""
    if not results.path.is_dir() or results.busy():
        return
    try:
        campaign = new_campaign(study_name, site_name, results.path, planning_only=False)
        if results.is_sweep or results.lost_manifest:
            with results.locked():
                resume(campaign)
    except StudyError as error:
        yield Finding("FAILED", "results", str(error))


def _executor_findings(
    study: LoadedStudy, cells: Cells, cluster: Cluster, results: Results
) -> Iterator[Finding]:
    executor = executor_for(results, cluster, study.runtimes)
    unable = {runtime.name: reason for runtime in study.runtimes if (reason := executor.why_unable(runtime))}
    if cluster.kubernetes:
        nodes = max(planned.cell.nodes for planned in cells.cells.values())
        yield from kubernetes_findings(cluster, len(study.runtimes) - len(unable), nodes)
    for name, reason in unable.items():
        yield Finding("warning" if study.spec.skip_unavailable else "FAILED", f"runtime {name}", reason)


def examine(
    study_name: str, site_name: str | None, results: Results, *, will_probe: bool
) -> Iterator[Finding]:
    """This submits, builds and installs nothing."""
    (study, site), cells = study_at_site(study_name, site_name), None
    try:
        site, cluster = find_site(site, study.runtimes, mpi=study.uses_mpi)
    except StudyError as error:
        site, cluster = with_launcher(site), None
        yield Finding(
            "FAILED", "Kubernetes" if needs_kubernetes(site, study.runtimes) else "Slurm", str(error)
        )
    if cluster:
        yield from cluster_findings(cluster) if not cluster.kubernetes else ()
        try:
            cells = plan_cells(study, cluster)
            yield from _executor_findings(study, cells, cluster, results)
            yield from job_findings(study, cells, cluster, results)
        except StudyError as error:
            yield Finding("FAILED", f"study {study.name}", str(error))
        yield from (
            Finding("warning", "key", text) for text in dict.fromkeys(ignored_keys(study, site, cluster))
        )
    yield _folder("cache_dir", site.spec.cache, _CACHE_BYTES)
    yield _folder("results", results.path, 1 << 28)
    if cells:
        yield from _earlier_launches(study_name, site_name, results)
    yield from software_findings(study, site, cluster, cells)
    if not (cluster and cluster.local):
        yield from network_findings(study.runtimes, bool(cluster and cluster.embedded))
    yield from fixture_findings(study, site.spec, bool(cluster and cluster.on_this_machine))
    if not cluster and needs_kubernetes(site, study.runtimes):
        yield Finding("warning", "not tried", "rights, quotas, the registry and the runtimes' pods")
    if cluster and not cluster.on_this_machine and not will_probe:
        yield Finding("warning", "not tried", NOT_TRIED)


def _probe(campaign: Campaign) -> Iterator[Finding]:
    campaign = resume(campaign)
    write_plan(campaign)
    campaign, _ = build_runtimes(campaign)
    with campaign.executor.started(campaign.runtimes):
        try:
            campaign, found, _ = probe_site(campaign)
        except KeyboardInterrupt:
            campaign.executor.cancel(campaign.executor.jobs())
            raise
    cluster, optional = campaign.cluster, campaign.study.spec.skip_unavailable
    yield Finding("ok", "probe", f"a job ran, and {cluster.site.launcher} started its ranks")
    if not cluster.embedded:
        note = cluster.shape_note
        yield Finding("warning" if note else "ok", "probe, nodes", note or describe_nodes(cluster))
    for name, reason in campaign.unavailable.items():
        yield Finding("warning", f"probe, {name}", reason)
    for name, diagnosis in found.items():
        problems = [finding for finding in diagnosis.findings if finding.level != "ok"]
        for finding in problems:
            yield finding._replace(
                item=f"probe, {name}, {finding.item}", level="warning" if optional else finding.level
            )
        yield from [Finding("ok", f"probe, {name}", "its ranks run as on bare metal")] * (not problems)


def probe(study_name: str, site_name: str | None, results: Results) -> Iterator[Finding]:
    """Build what the study needs, and try it in a short job."""
    folder = probe_folder(results)
    if not folder.busy():
        shutil.rmtree(folder.path, ignore_errors=True)
    try:
        with folder.locked():
            yield from _probe(new_campaign(study_name, site_name, folder.path, planning_only=False))
    except StudyError as error:
        yield Finding("FAILED", "probe", str(error))
