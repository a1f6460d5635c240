"""A shipped study may change between releases, and a user's folder may hold the results of the earlier one."""

from itertools import count
from pathlib import Path

from hpcc_study import __version__
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.opening import new_campaign
from hpcc_study.campaign.resuming import queued_jobs, resume
from hpcc_study.collect.survey import survey
from hpcc_study.console import warn
from hpcc_study.model.budget import Budget
from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.plan.blocks import plan_blocks
from hpcc_study.resources import HPCC_CONFIGS
from hpcc_study.store.files import read_raw
from hpcc_study.store.folder import STUDY
from hpcc_study.study.locked import NotComparableError


def open_campaign(
    study: str, site: str | None, out: Path | None, *, planning_only: bool, budget: Budget | None = None
) -> Campaign:
    """Return a new campaign.

    Where the folder holds an earlier release's shipped study, a default folder is renamed first, and one that was named
    goes on with its own copy of that study.
    """
    campaign = new_campaign(study, site, out, planning_only=planning_only, budget=budget)
    results, source, name = campaign.results, campaign.study.source, campaign.study.name
    is_shipped = source.path.resolve().is_relative_to(HPCC_CONFIGS.resolve())
    stored = read_raw(results / STUDY)
    has_changed = stored and stored != source.text and results.manifest().name == name
    if not (is_shipped and has_changed and _is_of_an_earlier_release(campaign)):
        return campaign
    with results.locked():
        try:
            resume(campaign)
            return campaign
        except NotComparableError:
            if queued_jobs(campaign):
                raise
        if out:
            warn(
                f"{out} holds an earlier release's '{name}', and goes on with that. For today's, give another --out."
            )
            return new_campaign(str(results / STUDY), site, out, planning_only=planning_only, budget=budget)
        names = (results.path.with_name(f"{results.path.name}-earlier-{number}") for number in count(1))
        kept = results.path.rename(next(path for path in names if not path.exists()))
    warn(f"{results.path} held an earlier release's '{name}', which has changed. It is kept as {kept}.")
    return new_campaign(study, site, out, planning_only=planning_only, budget=budget)


def is_finished_in_an_older_format(campaign: Campaign) -> bool:
    """Return whether such a folder, which takes no new launches, has every block that the study asks for."""
    manifest = campaign.results.manifest()
    if manifest.format_version == FORMAT_VERSION:
        return False
    spent, budget = manifest.spending, campaign.study.spec.budget
    if budget and not (spent and not spent.is_open and spent.budget >= budget.seconds):
        return False
    blocks, cells = survey(campaign.results).blocks, campaign.cells.cells
    left_out = {runtime.name for runtime in manifest.unavailable}
    runtimes = [runtime.name for runtime in campaign.runtimes if runtime.name not in left_out]
    wanted = plan_blocks(
        cells, runtimes, dict.fromkeys(cells, campaign.study.spec.first_blocks), campaign.seed
    )
    return all(
        block.key in blocks
        and blocks[block.key].finished
        and set(block.order) <= set(blocks[block.key].runtimes)
        for block in wanted
    )


def _is_of_an_earlier_release(campaign: Campaign) -> bool:
    """Otherwise the user has edited the shipped file, and is told what no longer fits."""
    manifest = campaign.results.manifest()
    return manifest.suite_version != __version__ or manifest.format_version < FORMAT_VERSION
