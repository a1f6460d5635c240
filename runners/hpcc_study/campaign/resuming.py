"""Take up a study from what its results folder holds."""

from hpcc_study.campaign import actions
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.ledger import Ledger
from hpcc_study.collect.survey import Survey, survey
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.model.outcome import Cause
from hpcc_study.store.folder import MANIFEST
from hpcc_study.store.jobs import JobFiles
from hpcc_study.study.locked import LockedSettings


def resume(campaign: Campaign) -> None:
    """Continue from what the folder holds, or refuse to. The caller holds the folder's lock."""
    results, spec, manifest = campaign.results, campaign.study.spec, campaign.results.manifest()
    if JobFiles(results).scripts.exists():  # The user may have submitted them by hand.
        campaign.queue = campaign.executor.jobs()
    campaign.state = survey(results) if results.is_sweep or results.lost_manifest else Survey()
    campaign.executor.record_ends({launch.job_id for launch in campaign.state.current() if not launch.ok})
    for launch in (x for x in campaign.state.launches() if x.outcome.cause is Cause.UNREADABLE):
        raise InputError(
            f"{launch.run_id}: {launch.outcome.reason}. Fix that, or the launch would run twice."
        )
    queued = actions.queued_blocks(campaign.queue)
    campaign.locked = locked = LockedSettings.of(
        results.path, manifest.identity or {}, campaign.state, queued
    )
    if locked.blocks and not results.lost_manifest and manifest.probe != campaign.probe:
        campaign.plan_for(manifest.probe)  # New launches must be placed and started as the old ones were.
    if results.lost_manifest:
        if any(not launch.identity for _, launch in campaign.state.valid()):
            raise InputError(
                f"{results / MANIFEST} is missing, and some launches do not record their own settings, so it "
                "cannot be written again. Restore it from a copy. 'compare' and 'report' work without it."
            )
        warn(f"{results / MANIFEST} is missing. It is written again from the study and the launches.")
        manifest = manifest.model_copy(
            update={"extra_blocks": locked.blocks if spec.precision or spec.budget else {}}
        )
    if locked.blocks and spec.skip_unavailable:
        campaign.unavailable = {entry.name: entry.reason for entry in manifest.unavailable}
    _leave_out_the_unable(campaign)
    if spec.budget:
        campaign.extra_blocks = {
            n: total for n, total in manifest.extra_blocks.items() if n in campaign.cells.cells
        }
        cells = [planned.cell for planned in campaign.cells.cells.values()]
        campaign.ledger = Ledger.open(
            manifest.spending, spec, spec.budget, campaign.file_budget, cells, campaign.additions.offsets
        )
    elif locked.blocks:
        # Blocks that were added for precision and have not run are dropped if the study no longer asks for it.
        most = spec.max_repetitions if spec.precision else 0
        campaign.extra_blocks = {
            name: min(total, max(most, locked.blocks.get(name, 0)))
            for name, total in manifest.extra_blocks.items()
        }
    campaign.is_older_format = bool(locked.blocks) and manifest.format_version < FORMAT_VERSION
    campaign.active_offsets = campaign.additions.offsets
    locked.check(campaign.specs(campaign.measured_cells()), built=False)
    campaign.arrange_blocks()
    campaign.read_times()
    waiting = [*campaign.to_run(), *(block for block in campaign.blocks if block.key in queued)]
    if waiting and not campaign.plan.has_open_budget:
        campaign.active_offsets = sorted(set(map(campaign.additions.offset_of, (b.number for b in waiting))))
    if campaign.is_older_format and not campaign.queue and campaign.to_run():
        raise campaign.older_format_refusal()


def _leave_out_the_unable(campaign: Campaign) -> None:
    for runtime in campaign.runtimes if not campaign.locked.blocks else ():
        if reason := campaign.executor.why_unable(runtime):
            if not campaign.study.spec.skip_unavailable or runtime is campaign.study.runtimes[0]:
                raise campaign.study.source.error(
                    ["runtimes"], f"{runtime.name} cannot run here: {reason}. Remove it."
                )
            campaign.unavailable[runtime.name] = reason
