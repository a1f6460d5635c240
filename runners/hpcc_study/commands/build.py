"""Build a study's programs and images. That needs no Slurm, unless the study has planned scripts to finish."""

from pathlib import Path

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.launches import build_runtimes, with_builder, write_jobs, write_launches
from hpcc_study.campaign.planning import write_plan
from hpcc_study.campaign.resuming import resume
from hpcc_study.commands.earlier import open_campaign
from hpcc_study.console import say, warn
from hpcc_study.errors import StudyError
from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.provision.runtimes import Builder, Built
from hpcc_study.provision.system import slurm_configuration
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.store.folder import SCRIPTS
from hpcc_study.study.loading import study_at_site
from hpcc_study.study.site import with_launcher


def _with_scripts(campaign: Campaign) -> tuple[Path, Built]:
    built = None
    if campaign.results.is_sweep and campaign.results.manifest().format_version == FORMAT_VERSION:
        with campaign.results.locked():
            campaign = resume(campaign)
            write_plan(campaign)
            campaign, built = build_runtimes(campaign)
            write_launches(campaign, built)
            write_jobs(campaign, campaign.to_run())
            say(f"The scripts in {campaign.results / SCRIPTS} are ready for sbatch.")
    campaign, builder = with_builder(campaign)
    return builder.folder, built or builder.build(campaign.runtimes, campaign.study.spec.skip_unavailable)


def build_study(study_name: str, site_name: str | None, out: Path | None) -> tuple[Path, Built]:
    """The folder of the programs, and all that was built."""
    study, site = study_at_site(study_name, site_name)
    try:
        campaign = open_campaign(study_name, site_name, out, planning_only=True)
    except StudyError as error:
        warn(f"The study cannot be planned here, so only its programs and images are built. {error}")
    else:
        return _with_scripts(campaign)
    site = with_launcher(site) if study.uses_mpi else site
    toolchain = find_toolchain(site, mpi=study.uses_mpi)
    builder = Builder(site.spec, toolchain, study.benchmarks.values(), embedded=not slurm_configuration())
    return builder.folder, builder.build(study.runtimes, study.spec.skip_unavailable)
