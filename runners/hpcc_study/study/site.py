"""The site as it really is: its file, what Slurm says, and what a short job has found there."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster, Site
from hpcc_study.errors import StudyError
from hpcc_study.executors.choose import cluster_for
from hpcc_study.executors.slurm.shape import with_topology
from hpcc_study.model.manifest import Probe
from hpcc_study.provision.cache import digest, frozen
from hpcc_study.provision.pods import PodDefaults
from hpcc_study.provision.runtimes import Builder
from hpcc_study.provision.toolchain import NoMpirunError, Toolchain, find_toolchain
from hpcc_study.store.files import write_text
from hpcc_study.workloads.base import Benchmark


def _probe_file(cluster: Cluster) -> Path:
    site = cluster.site
    options = [*site.sbatch, *site.modules, site.build.mpicc, *site.mpi_options, str(site.exclusive)]
    return site.cache / "probes" / f"{digest([cluster.name, *cluster.node_names, *options])}.json"


def kept_probe(cluster: Cluster) -> Probe | None:
    with suppress(OSError, ValueError):
        return Probe.model_validate_json(_probe_file(cluster).read_bytes())
    return None


def keep_probe(cluster: Cluster, probe: Probe) -> None:
    write_text(_probe_file(cluster), probe.model_dump_json())


def may_choose_launcher(site: LoadedSite) -> bool:
    return "launcher" not in site.spec.model_fields_set


def _with_srun(site: LoadedSite) -> LoadedSite:
    return replace(site, spec=site.spec.model_copy(update={"launcher": "srun"}))


def with_launcher(site: LoadedSite) -> LoadedSite:
    """Where the site file names no launcher and mpirun does not even give its version, it is srun."""
    if may_choose_launcher(site):
        try:
            with frozen():
                find_toolchain(site)
        except StudyError as error:  # Any other is reported when the programs are built.
            return _with_srun(site) if isinstance(error, NoMpirunError) else site
    return site


def with_probe(site: LoadedSite, cluster: Cluster, probe: Probe, *, mpi: bool) -> tuple[LoadedSite, Cluster]:
    """`site` and `cluster` are as the site file and Slurm give them."""
    if cluster.kind != "slurm":
        return site, cluster
    if mpi and may_choose_launcher(site):
        site = _with_srun(site) if probe.launcher == "srun" else with_launcher(site)
    cluster = replace(cluster, site=cluster.site.model_copy(update={"launcher": site.spec.launcher}))
    return site, with_topology(cluster, probe.topology) if probe.topology else cluster


def builder_for(
    cluster: Cluster,
    site: Site,
    tools: Toolchain,
    benchmarks: Iterable[Benchmark],
    pod_image: str | None = None,
    measured_images: Collection[str | None] = (),
) -> Builder:
    pods = PodDefaults(pod_image, cluster.allows_host_pods) if cluster.kubernetes else None
    return Builder(site, tools, benchmarks, cluster.on_this_machine, pods, set(filter(None, measured_images)))


def find_site(
    site: LoadedSite, runtimes: Sequence[Runtime] = (), *, mpi: bool = True
) -> tuple[LoadedSite, Cluster]:
    cluster = cluster_for(site, runtimes)
    return with_probe(site, cluster, kept_probe(cluster) or Probe(), mpi=mpi)
