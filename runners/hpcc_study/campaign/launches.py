"""Build and write all that a study's launches need."""

from collections.abc import Sequence
from dataclasses import replace

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.planning import change_plan, store_definitions
from hpcc_study.campaign.timing import timing_of
from hpcc_study.config.mpi import shipped_mpis
from hpcc_study.console import warn
from hpcc_study.executors.base import Batch, Software
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.ignored import ignored_under
from hpcc_study.plan.specs import recorded_settings
from hpcc_study.provision.cold_starts import with_cold_starts
from hpcc_study.provision.runtimes import Builder, Built
from hpcc_study.provision.system import ensure_packages
from hpcc_study.provision.toolchain import find_toolchain, host_needs, site_environment
from hpcc_study.secrets import marks
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.study import provenance
from hpcc_study.study.blas import serial_blas
from hpcc_study.study.locked import merged
from hpcc_study.study.secrets import keep_secrets, require_secrets
from hpcc_study.study.site import builder_for


def with_builder(campaign: Campaign) -> tuple[Campaign, Builder]:
    """Find the site's compilers and MPI, and build the programs, unless the campaign has done so."""
    if campaign.builder:
        return campaign, campaign.builder
    study, site = campaign.study, campaign.site
    tools = find_toolchain(site, mpi=study.uses_mpi)
    if mpi := tools.mpi:
        if not mpi.spec.tried:
            warn(f"The suite has not been tested with {mpi.label}. See docs/reference/clusters.md#mpi.")
        ignored = ignored_under(mpi, list(shipped_mpis().values()), study, site)
        for warning in dict.fromkeys(filter(None, [serial_blas(tools, campaign.cells), *ignored])):
            warn(warning)
    recorded = campaign.results.manifest().runtimes if campaign.locked.blocks else None
    images = {runtime.image_sha256 or "" for runtime in recorded or []}
    builder = builder_for(
        campaign.cluster, site.spec, tools, study.benchmarks.values(), study.pod_image, images
    )
    return replace(campaign, builder=builder, software=Software.of(tools)), builder


def build_all(campaign: Campaign) -> tuple[Campaign, Built]:
    """Build the runtimes, after asking for all of an embedded cluster's packages at once."""
    if campaign.cluster.embedded:
        needs = host_needs(campaign.site.spec, mpi=campaign.study.uses_mpi, embedded=True)
        ensure_packages(needs, site_environment(campaign.site))
    return build_runtimes(campaign)


def build_runtimes(campaign: Campaign) -> tuple[Campaign, Built]:
    """Build what this sweep's runtimes need. With `skip_unavailable`, one that cannot be built leaves the plan."""
    study, results = campaign.study, campaign.results
    secrets = secret_names(campaign)
    require_secrets(secrets, study.source.path, results, campaign.site.spec.cache)
    campaign, builder = with_builder(campaign)
    builder.has_secrets = bool(secrets)
    optional = study.spec.skip_unavailable and not campaign.locked.blocks
    built = builder.build(campaign.active_runtimes, optional, results.manifest().probed_libraries)
    sized = ((planned.benchmark, planned.cell.size) for planned in campaign.cells.cells.values())
    built = with_cold_starts(built, sized, campaign.site.spec)
    campaign = replace(campaign, software=replace(campaign.software, built=built.facts))
    keep_secrets(secret_names(campaign), built, builder, results)  # The MPI is known now.
    if built.unavailable:
        campaign = change_plan(campaign, unavailable=built.unavailable)
    campaign.locked.check(campaign.specs(campaign.measured_cells(), single_copy_of(campaign)), built=True)
    return campaign, built


def secret_names(campaign: Campaign) -> list[str]:
    runtimes = [runtime.spec for runtime in campaign.active_runtimes]
    benchmarks = list(campaign.study.benchmarks.values())
    return marks.names_in(campaign.site.spec, campaign.software.mpi.spec, runtimes, benchmarks)


def write_launches(campaign: Campaign, built: Built) -> None:
    """Write all that a job needs beyond its script: each runtime's command, and each launch's spec."""
    old, single_copy = campaign.results.manifest(), single_copy_of(campaign)
    specs = list(campaign.specs(campaign.cells.cells.values(), single_copy))
    resting = [old.identity or {}] if len(campaign.active_runtimes) < len(campaign.runtimes) else []
    campaign.results.update_manifest(
        **provenance.built_records(built, single_copy, campaign.executor.versions(), old),
        identity=merged([*resting, *(spec.settings for spec in specs)]),
        settings=recorded_settings(
            campaign.cluster, built.toolchain.mpi, has_own_programs=bool(built.facts.programs)
        ),
        mpi=built.toolchain.mpi and built.toolchain.mpi.name,
    )
    store_definitions(campaign)  # The MPI is known now.
    campaign.executor.write_runtimes(built, single_copy)
    JobFiles(campaign.results).write_specs(specs)


def single_copy_of(campaign: Campaign) -> dict[str, bool]:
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
    return campaign.executor.write_jobs(blocks, timing_of(campaign, blocks), campaign.software)
