"""The commented study and site files that `init` writes."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import Cluster, Site
from hpcc_study.config.source import Source
from hpcc_study.config.study import Study
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.discover import find_cluster
from hpcc_study.executors.slurm.nodes import list_nodes, partition_nodes
from hpcc_study.plan.cells import plan_cells
from hpcc_study.plan.jobs import first_jobs
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.resources import HPCC_CONFIGS, SLURM_SCRIPTS
from hpcc_study.store.files import write_text
from hpcc_study.workloads.hpcc.sizes import stream_size_beyond
from hpcc_study.workloads.hpcc.suite import hpcc_benchmarks

_MOST_NODE_HOURS = 2


def _render(template: Path, **values: object) -> str:
    jinja = Template(
        template.read_text(), trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    return str(jinja.render(values))


def _node_hours(text: str, cluster: Cluster) -> float:
    source = Source(Path("the first study"), text)
    spec = source.parse(Study)
    study = LoadedStudy("study", source, spec, [], hpcc_benchmarks(), {})
    runtimes = [*spec.runtimes, "control"]
    return sum(
        script.node_hours for script in first_jobs(spec, runtimes, plan_cells(study, cluster), cluster)
    )


def _affordable_study(cluster: Cluster) -> str:
    """The largest of a few first studies whose cost is bounded by 2 node-hours, or else the smallest."""
    nodes = min(2, cluster.max_nodes or 2)
    # FFT uses a power of two of the ranks, and HPL's grid should leave no rank idle.
    ppn = 1 << (min(cluster.sockets * cluster.cores_per_socket, max(4, cluster.sockets)).bit_length() - 1)
    threads = max(1, cluster.sockets * cluster.cores_per_socket // ppn)
    # STREAM's arrays must be at least four times the cache.
    stream = -(-stream_size_beyond(cluster.last_level_cache, 1, ppn) // 100) * 100
    for size, repetitions in ((4000, 5), (3000, 5), (2000, 5), (2000, 4), (2000, 3), (2000, 2)):
        sizes = {"size": size, "stream": stream, "repetitions": repetitions}
        text = _render(HPCC_CONFIGS / "new-study.toml.j2", nodes=nodes, ppn=ppn, threads=threads, **sizes)
        if _node_hours(text, cluster) <= _MOST_NODE_HOURS:
            break
    return text


def write_starter_files(folder: Path, partition: str | None) -> tuple[Path, Path]:
    study, site = folder / "study.toml", folder / "site.toml"
    if taken := next((file for file in (study, site) if file.exists()), None):
        raise InputError(f"{taken} exists already. Move it away, or give another folder.")

    asked = Source(Path("--partition"))
    spec = asked.parse(Site, {"partition": partition})
    if (everywhere := list_nodes(Slurm())) is not None:
        nodes = partition_nodes(LoadedSite(asked, spec), everywhere)
        spec = spec.model_copy(update={"partition": nodes[0].partition.rstrip("*")})
    cluster = find_cluster(LoadedSite(asked, spec))
    for note in cluster.notes:
        warn(note)
    write_text(study, _affordable_study(cluster))
    write_text(site, _render(SLURM_SCRIPTS / "new-site.toml.j2", cluster=cluster, partition=spec.partition))
    return study, site
