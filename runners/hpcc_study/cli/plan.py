"""`plan` and `build`: everything short of submitting."""

import json
from contextlib import suppress

from hpcc_study.cli.arguments import BudgetOption, JsonOption, OutOption, SiteOption, StudyArgument
from hpcc_study.console import out as stdout
from hpcc_study.console import warn
from hpcc_study.errors import StudyError
from hpcc_study.store.folder import INPUTS, MANIFESTS, PLAN, SCRIPTS


def plan(
    study: StudyArgument,
    site: SiteOption = None,
    out: OutOption = None,
    as_json: JsonOption = False,
    budget: BudgetOption = None,
) -> None:
    """Write plan.csv, the job scripts and the decks, and show the cost. Builds and submits nothing.

    The expected cost is a rough guess until a cell has finished launches. The upper bound is the sum of the jobs'
    time limits, which assume slow cores and gigabit Ethernet, or else what is left of the budget. One call of 'sweep'
    never passes it, but for the short check of the runtimes.

    Files and bytes are estimated within a factor of two. Until your own program has run, it counts as short and as
    writing nothing. The table stops at 80 cells, and --json has all.

    It needs no Slurm: a site file with the nodes' shape and memory can describe a cluster elsewhere.
    """
    from hpcc_study.campaign.launches import build_runtimes, with_builder, write_jobs, write_launches
    from hpcc_study.campaign.planning import write_plan
    from hpcc_study.campaign.resuming import resume
    from hpcc_study.commands.cost import cost, print_cells, print_cost
    from hpcc_study.commands.earlier import open_campaign
    from hpcc_study.provision.cache import frozen
    from hpcc_study.store.jobs import JobFiles

    campaign = open_campaign(study, site, out, planning_only=True, budget=budget)
    with campaign.results.locked():
        campaign = resume(campaign)
        write_plan(campaign)
        if not campaign.queue:  # A job must not run with the specs of an earlier plan.
            JobFiles(campaign.results).remove_specs()
        if campaign.cluster.kind != "elsewhere":
            # Where everything is built already, the scripts are made ready for sbatch.
            with frozen(), suppress(StudyError):
                campaign, _ = with_builder(campaign)  # The scripts name the site's MPI, even with no image.
                campaign, built = build_runtimes(campaign)
                write_launches(campaign, built)
        write_jobs(campaign, campaign.to_run())
    summary = cost(campaign)
    if as_json:
        print(json.dumps(summary, indent=1))
        return
    print_cells(summary, stdout)
    print_cost(summary, stdout)
    for name, reason in campaign.unavailable.items():
        warn(f"{name} is left out, as it cannot run here: {reason}")
    if campaign.cluster.kind == "slurm":
        nodes = (
            "" if campaign.probe.topology else " The nodes' shape is Slurm's: 'doctor --probe' looks at one."
        )
        stdout.print(f"Not tried: whether Slurm takes these jobs, which 'doctor' asks.{nodes}")
    manifests = f"{MANIFESTS}/, " * bool(campaign.cluster.kubernetes)
    stdout.print(f"Wrote {PLAN}, {manifests}{SCRIPTS}/ and {INPUTS}/ in {campaign.results.path}.")


def build(study: StudyArgument = "quick", site: SiteOption = None, out: OutOption = None) -> None:
    """Build the programs and images that a study needs, and make its planned scripts ready for sbatch.

    It needs no Slurm, and 'sweep' does the same by itself. To run the jobs by hand, run 'plan' and 'build', sbatch
    the scripts in slurm_scripts/ of the results folder, and then run 'report'. With a budget, those are only the
    pilot's scripts.
    """
    from hpcc_study.commands.build import build_study

    folder, built = build_study(study, site, out)
    for name, reason in built.unavailable.items():
        warn(f"{name} cannot run here: {reason}")
    stdout.print(f"programs: {folder}")
    for name, runtime in built.runtimes.items():
        if runtime.image:
            stdout.print(f"{name}: {runtime.image.reference}")
