"""Build and write all that a study's launches need."""

from collections.abc import Sequence
from dataclasses import replace

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.secrets import keep_secrets, require_secrets
from hpcc_study.executors.base import Batch
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.specs import recorded_settings
from hpcc_study.provision.runtimes import Built
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.study import provenance
from hpcc_study.study.locked import merged


def build_runtimes(campaign: Campaign) -> Built:
    if campaign.is_older_format:
        raise campaign.older_format_refusal()
    has_secrets = require_secrets(campaign)
    campaign.builder.has_secrets = has_secrets
    optional = campaign.study.spec.skip_unavailable and not campaign.locked.blocks
    built = campaign.builder.build(
        campaign.active_runtimes, optional, campaign.results.manifest().probed_libraries
    )
    campaign.software = replace(campaign.software, built=built.facts)
    keep_secrets(campaign, built)
    if built.unavailable:
        campaign.change_plan(unavailable=built.unavailable)
    campaign.locked.check(campaign.specs(campaign.measured_cells(), _single_copy(campaign)), built=True)
    return built


def write_launches(campaign: Campaign, built: Built) -> None:
    """Write all that a job needs beyond its script: each runtime's command, and each launch's spec."""
    old, single_copy = campaign.results.manifest(), _single_copy(campaign)
    specs = list(campaign.specs(campaign.cells.cells.values(), single_copy))
    resting = [old.identity or {}] if len(campaign.active_runtimes) < len(campaign.runtimes) else []
    campaign.results.update_manifest(
        **provenance.built_records(built, single_copy, campaign.executor.versions(), old),
        identity=merged([*resting, *(spec.settings for spec in specs)]),
        settings=recorded_settings(
            campaign.cluster, built.toolchain.mpi, has_own_programs=bool(campaign.builder.own)
        ),
        mpi=built.toolchain.mpi and built.toolchain.mpi.name,
    )
    campaign.store_definitions()  # The MPI is known now.
    campaign.executor.write_runtimes(built, single_copy)
    JobFiles(campaign.results).write_specs(specs)


def _single_copy(campaign: Campaign) -> dict[str, bool]:
    """Say for each runtime whether MPI's single-copy transfers are left on."""
    manifest = campaign.results.manifest()
    rule, checked = campaign.study.spec.single_copy, manifest.check.single_copy
    if rule == "each":  # With no check they stay on, and a launch in which they fail is invalid.
        able = {r.name: checked.get(r.name, True) for r in campaign.runtimes}
    else:  # Without a check, only a runtime that starts the program directly is known to allow them.
        all_able = all(checked.get(r.name, not r.tool) for r in campaign.runtimes)
        able = {r.name: rule == "same" and all_able for r in campaign.runtimes}
    if not campaign.locked.blocks:
        return able
    return able | manifest.single_copy | merged(campaign.locked.recorded).get("single-copy transfers of", {})


def write_jobs(campaign: Campaign, blocks: Sequence[Block]) -> list[Batch]:
    folders = LaunchFolders(campaign.results)
    for block in (campaign.state.blocks.get(block.key) for block in blocks if campaign.state.blocks):
        for launch in (launch for launch in (block.launches if block else ()) if not launch.traced):
            folders.reserve(launch.run_id)
    return campaign.executor.write_jobs(blocks, campaign.timing(blocks), campaign.software)
