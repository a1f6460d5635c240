"""A job's #SBATCH lines, and whether Slurm would take them."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hpcc_study.config.site import QUEUE_KEYS, Cluster, without_option
from hpcc_study.errors import StudyError
from hpcc_study.executors.slurm.commands import NoAnswerError, QueueFullError, Slurm, SlurmError
from hpcc_study.plan.jobs import Script


def header(script: Script, cluster: Cluster) -> list[str]:
    site, most_ppn = cluster.site, max(block.planned.cell.ppn for job in script.jobs for block in job)
    options = [f"--nodes={script.nodes}", f"--ntasks-per-node={min(cluster.cpus, most_ppn)}"]
    options += [f"--time={script.minutes}", "--no-requeue"]
    options.append("--exclusive" if site.exclusive else f"--mincpus={cluster.cpus}")
    # With --exclusive alone, a job gets only the default amount of memory.
    options += [cluster.memory_option] * (site.request_memory and not site.sets_memory)
    options += [f"--{key}={value}" for key in QUEUE_KEYS if (value := getattr(site, key))]
    own = site.sbatch
    if cluster.excluded_nodes:  # Slurm takes only the last --exclude, so ours includes the site's.
        own = [*without_option(own, "exclude"), f"--exclude={','.join(cluster.excluded_nodes)}"]
    # Before 23.02, --nodelist makes a job take all of those nodes. The --exclude keeps a smaller job among them.
    if cluster.listed_nodes and len(cluster.listed_nodes) != script.nodes:
        own = without_option(own, "nodelist")
    return options + own


def _refusal(slurm: Slurm, options: Iterable[str]) -> SlurmError | None:
    with tempfile.NamedTemporaryFile("w", suffix=".sh") as file:
        file.write("".join(["#!/bin/bash\n", *(f"#SBATCH {option}\n" for option in options), "true\n"]))
        file.flush()
        try:
            slurm.sbatch(Path(file.name), "--test-only")
        except (
            NoAnswerError,
            QueueFullError,
        ):  # These say nothing about the job, and submitting waits for them.
            return None
        except SlurmError as error:
            return error
    return None


def _fix(slurm: Slurm, script: Script, cluster: Cluster) -> str:
    """Find the cause by asking again with one thing changed."""
    site = cluster.site
    for keys, fix in (
        ({"request_memory": False}, "without a memory option. Set request_memory = false"),
        ({"exclusive": not site.exclusive}, f"if you set exclusive = {str(not site.exclusive).lower()}"),
    ):
        if not _refusal(slurm, header(script, replace(cluster, site=site.model_copy(update=keys)))):
            return f"Slurm takes it {fix} in the site file."
    if not _refusal(slurm, header(replace(script, minutes=1), cluster)):
        taken, refused = 1, script.minutes
        while refused - taken > 1:
            middle = (taken + refused) // 2
            too_long = _refusal(slurm, header(replace(script, minutes=middle), cluster))
            taken, refused = (taken, middle) if too_long else (middle, refused)
        return f'Slurm takes a shorter job. Set max_time = "{taken}m" in the site file.'
    if script.nodes > 1 and not _refusal(slurm, header(replace(script, nodes=1), cluster)):
        return "Slurm takes a job on one node. Lower 'nodes' in the study, or choose another 'qos' or 'partition'."
    return (
        "Set or correct 'account', 'qos', 'partition', 'reservation' or 'sbatch' in the site file. If the nodes "
        "are only down for now, 'sweep --no-check' submits anyway."
    )


def try_headers(slurm: Slurm, scripts: Iterable[Script], cluster: Cluster) -> None:
    """Put each distinct header to `sbatch --test-only`, which submits nothing."""
    for script in {tuple(header(script, cluster)): script for script in scripts}.values():
        if error := _refusal(slurm, header(script, cluster)):
            job = f"{script.nodes} node(s) for {script.minutes} minute(s)"
            raise StudyError(
                f"Slurm refuses the study's job of {job}. {error}\n{_fix(slurm, script, cluster)}"
            )
