"""A shipped study may change between releases, and a user's folder may hold the results of the earlier one."""

from itertools import count
from pathlib import Path

from hpcc_study import __version__
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.opening import new_campaign
from hpcc_study.campaign.resuming import queued_jobs, resume
from hpcc_study.console import warn
from hpcc_study.model.budget import Budget
from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.resources import HPCC_CONFIGS
from hpcc_study.store.files import read_raw
from hpcc_study.store.folder import STUDY
from hpcc_study.study.locked import NotComparableError


def open_campaign(
    study: str, site: str | None, out: Path | None, *, planning_only: bool, budget: Budget | None = None
) -> Campaign:
    """Return a new campaign. A default folder that holds an earlier release's shipped study is renamed first."""
    campaign = new_campaign(study, site, out, planning_only=planning_only, budget=budget)
    results, source, name = campaign.results, campaign.study.source, campaign.study.name
    is_shipped = source.path.resolve().is_relative_to(HPCC_CONFIGS.resolve())
    stored = read_raw(results / STUDY)
    has_changed = stored and stored != source.text and results.manifest().name == name
    if out or not (is_shipped and has_changed and _is_of_an_earlier_release(campaign)):
        return campaign
    with results.locked():
        try:
            resume(campaign)
            return campaign
        except NotComparableError:
            if queued_jobs(campaign):
                raise
        names = (results.path.with_name(f"{results.path.name}-earlier-{number}") for number in count(1))
        kept = results.path.rename(next(path for path in names if not path.exists()))
    warn(f"{results.path} held an earlier release's '{name}', which has changed. It is kept as {kept}.")
    return new_campaign(study, site, out, planning_only=planning_only, budget=budget)


def _is_of_an_earlier_release(campaign: Campaign) -> bool:
    """Otherwise the user has edited the shipped file, and is told what no longer fits."""
    manifest = campaign.results.manifest()
    return manifest.suite_version != __version__ or manifest.format_version < FORMAT_VERSION
