"""The commented study and site files that `init` writes."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import Site
from hpcc_study.config.source import Source
from hpcc_study.errors import InputError
from hpcc_study.executors.slurm.discover import MixedNodesError, find_cluster, list_nodes, partition_nodes
from hpcc_study.resources import HPCC_CONFIGS, SLURM_SCRIPTS
from hpcc_study.store.files import write_text


def write_starter_files(folder: Path, partition: str | None) -> tuple[Path, Path]:
    study, site = folder / "study.toml", folder / "site.toml"
    if taken := next((file for file in (study, site) if file.exists()), None):
        raise InputError(f"{taken} exists already. Move it away, or give another folder.")

    asked = Source(Path("--partition"))
    spec, problem = asked.parse(Site, {"partition": partition}), ""
    if (everywhere := list_nodes()) is not None:
        nodes = partition_nodes(LoadedSite(asked, spec), everywhere)
        spec = spec.model_copy(update={"partition": nodes[0].partition.rstrip("*")})
    try:
        cluster = find_cluster(LoadedSite(asked, spec))
    except MixedNodesError as error:  # The user must choose a kind, so the file gets a comment that says so.
        cluster, problem = None, error.problem

    for file, template in (
        (study, HPCC_CONFIGS / "new-study.toml.j2"),
        (site, SLURM_SCRIPTS / "new-site.toml.j2"),
    ):
        jinja = Template(
            template.read_text(), trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
        )
        write_text(file, jinja.render(cluster=cluster, partition=spec.partition, problem=problem))
    return study, site
