"""Check a campaign's runtimes before it measures, and plan for what the check finds."""

from dataclasses import replace

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.launches import build_runtimes, with_builder
from hpcc_study.campaign.opening import for_probe
from hpcc_study.campaign.planning import change_plan
from hpcc_study.campaign.trial import try_benchmarks
from hpcc_study.collect.diagnosis import (
    PROGRAM,
    Diagnosis,
)
from hpcc_study.console import warn
from hpcc_study.errors import InputError, StudyError
from hpcc_study.model.launch import fingerprint
from hpcc_study.model.manifest import CheckRecord, Groups
from hpcc_study.plan.together import together_block
from hpcc_study.provision.runtimes import BARE, Built
from hpcc_study.study.checker import TIME_LIMIT, BareMetalError, Checker
from hpcc_study.study.site import keep_probe, may_choose_launcher
from hpcc_study.workloads.catalog import definition_of

_LONGEST = 300  # seconds for a launch, under a longer timeout of the study


def _adopt(campaign: Campaign, **findings: object) -> Campaign:
    """Plan again for what the job has found, unless something has been measured."""
    before, probe = campaign.cluster, campaign.probe.model_copy(update=findings)
    if before.kind != "slurm" or campaign.locked.blocks or probe == campaign.probe:
        return campaign
    adopted = for_probe(campaign, probe)
    if adopted.site.spec.launcher != campaign.site.spec.launcher:
        adopted = replace(adopted, builder=None)
    if (note := adopted.cluster.shape_note) and note != before.shape_note:
        warn(note)
    return change_plan(adopted)


def _keep_to(campaign: Campaign, together: int) -> Campaign:
    """Split the runtimes that have no results yet among blocks, so that only `together` launches are alive at once."""
    locked, before = campaign.locked, campaign.additions
    if together == 1:
        warn(
            "A second launch cannot start beside the first here, so they run sequentially, which is less precise."
        )
    if together < 2 or together == locked.groups.together:
        return campaign
    groups = Groups(together=together, offsets=locked.groups.offsets)
    split = replace(campaign, locked=replace(locked, groups=groups))
    after = split.additions
    if any(after.runtimes_at(offset) != before.runtimes_at(offset) for offset in locked.offsets.values()):
        return campaign
    warn(
        f"Only {together} launches can be alive on a node at once here. So that they still take turns, each block "
        f"holds the baseline and at most {together - 1} other runtime(s)."
    )
    new = set(after.offsets) - set(before.offsets)
    if ledger := campaign.ledger:  # The new groups share the budget, which does not begin anew for them.
        starts = ledger.record.before_additions
        starts = starts | dict.fromkeys(new, max(starts.values(), default=0))
        split = replace(split, ledger=ledger.updated(before_additions=starts))
    return change_plan(
        replace(split, active_offsets=sorted({*campaign.active_offsets, *new} & {*after.offsets}))
    )


def _start_of_ranks(campaign: Campaign) -> tuple[str, int, int]:
    """Return what decides how ranks are placed and started."""
    return campaign.cluster.site.launcher, campaign.cluster.sockets, campaign.cluster.threads


def _shape(campaign: Campaign) -> tuple[int, int]:
    """Return the probe's nodes and ranks a node. It has two of either only where the study has several."""
    cells = [planned.cell for planned in campaign.cells.cells.values()]
    nodes = campaign.cluster.few_nodes(min(2, max(cell.nodes for cell in cells)))
    return nodes, min(2, max(cell.ppn for cell in cells))


def probe_site(campaign: Campaign) -> tuple[Campaign, dict[str, Diagnosis], list[str]]:
    """Check the runtimes, and try again where the failure may come from a wrong shape or launcher."""
    nodes, ppn = _shape(campaign)
    limit = max(10, min(_LONGEST, campaign.study.spec.timeout or TIME_LIMIT))
    given, failure = campaign.probe, None
    for last in (False, False, True):
        campaign, builder = with_builder(campaign)
        copies = [f"{BARE}-{number + 1}" for number in range(len(campaign.active_runtimes))]
        block = together_block(campaign.cells.cells.values(), copies, nodes, campaign.cluster)
        checker = Checker(
            campaign.executor, campaign.results, campaign.cluster, builder, nodes, limit, block, ppn
        )
        try:
            found = checker.check(campaign.active_runtimes, campaign.results.manifest().probed_libraries)
            break
        except BareMetalError as error:
            failure = f"{failure}\nWith srun it fails too: {error}" if failure else str(error)
        tried = _start_of_ranks(campaign)
        if not last:
            campaign = _adopt(campaign, topology=checker.topology)
            if _start_of_ranks(campaign) != tried:
                failure = None
                continue
            if campaign.study.uses_mpi and may_choose_launcher(campaign.given.site):
                campaign = _adopt(campaign, launcher="srun")
        if _start_of_ranks(campaign) == tried:
            _adopt(campaign, launcher=given.launcher)
            raise StudyError(failure)
        warn("mpirun cannot start the ranks here, so srun is tried.")
    campaign = _keep_to(_adopt(campaign, topology=checker.topology), checker.together)
    if campaign.cluster.kind == "slurm":
        keep_probe(campaign.cluster, campaign.probe.model_copy(update={"topology": checker.topology}))
    return campaign, *found


def _fingerprint(campaign: Campaign, built: Built) -> str:
    """Return a hash of all that a check vouches for."""
    runtimes = [
        (r.runtime.spec, r.tool, r.version, r.image, r.mounts, r.preload) for r in built.runtimes.values()
    ]
    site = campaign.cluster.site
    keys = site.model_dump(include={"modules", "env", "launcher", "mpi_options", "partition", "gres"})
    users = [definition_of(benchmark) for benchmark in with_builder(campaign)[1].users]
    return fingerprint(
        [runtimes, built.facts.runtimes, keys, campaign.software.mpi.spec, users, _shape(campaign)]
    )


def check_campaign(campaign: Campaign) -> Campaign:
    """Check the study's runtimes, unless the same set-up has passed before."""
    results, spec, manifest = campaign.results, campaign.study.spec, campaign.results.manifest()
    if manifest.check.fingerprint:
        campaign, built = build_runtimes(campaign)
        if manifest.check.fingerprint == _fingerprint(campaign, built):
            return campaign
    campaign, found, probed = probe_site(campaign)

    broken = {name: diagnosis.failures for name, diagnosis in found.items() if diagnosis.failures}
    optional = spec.skip_unavailable and not campaign.locked.blocks
    if broken and (not optional or campaign.runtimes[0].name in broken):
        listed = "\n".join("\n".join([f"{name}:", *map(str, failures)]) for name, failures in broken.items())
        is_input = all(failure.item == PROGRAM for failures in broken.values() for failure in failures)
        raise (InputError if is_input else StudyError)(f"{listed}\nNothing was measured. Fix that first.")
    if broken:
        campaign = change_plan(
            campaign, unavailable={name: failures[0].detail for name, failures in broken.items()}
        )
    for name, diagnosis in found.items():
        for finding in (finding for finding in diagnosis.findings if finding.level == "warning"):
            warn(f"{name}: {finding.item}: {finding.detail}.")
    results.update_manifest(probed_libraries=probed)
    campaign, built = build_runtimes(campaign)
    try_benchmarks(campaign)
    able = manifest.check.single_copy if manifest.added else {}
    able = able | {name: diagnosis.single_copy for name, diagnosis in found.items()}
    if _shape(campaign)[1] == 1 and campaign.locked.blocks:  # A lone rank shows nothing new about that.
        able |= manifest.check.single_copy
    results.update_manifest(check=CheckRecord(fingerprint=_fingerprint(campaign, built), single_copy=able))
    return campaign
