"""Ask `sbatch --test-only` whether Slurm would take a job, and what to change if it would not."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path

from hpcc_study.config.site import Cluster
from hpcc_study.errors import StudyError
from hpcc_study.executors.slurm.commands import NoAnswerError, QueueFullError, Slurm, SlurmError
from hpcc_study.executors.slurm.header import header
from hpcc_study.executors.slurm.holds import why_held
from hpcc_study.executors.slurm.private import private_folder_of
from hpcc_study.plan.jobs import Script, fewest_steps

Keys = dict[str, str | bool]

_MOST_NAMES = 3  # of the user's accounts, and of the QOS, to try


class RefusedError(StudyError):
    """`keys` are those of the site file with which Slurm would take the job, as far as we found them."""

    def __init__(self, problem: str, fix: str, keys: Keys) -> None:
        super().__init__(f"{problem}\n{fix}")
        self.problem, self.fix, self.keys = problem, fix, keys


def _refusal(slurm: Slurm, script: Script, cluster: Cluster, keys: Keys) -> SlurmError | None:
    cluster = replace(cluster, site=cluster.site.model_copy(update=keys))
    if problem := why_held(script, cluster):
        return SlurmError(problem)
    options = header(script, cluster)
    with tempfile.NamedTemporaryFile("w", suffix=".sh") as file:
        file.write("".join(["#!/bin/bash\n", *(f"#SBATCH {option}\n" for option in options), "true\n"]))
        file.flush()
        try:
            slurm.sbatch(Path(file.name), "--test-only")
        except SlurmError as error:
            # These two say nothing about the job, and submitting waits for them.
            return None if isinstance(error, NoAnswerError | QueueFullError) else error
    return None


def _changes(cluster: Cluster) -> list[Keys]:
    """What a job-submit filter may demand or forbid, with the fewest changes first."""
    site, policy = cluster.site, cluster.policy
    accounts = [name for name in policy.accounts if name not in (site.account, *policy.barred_accounts)]
    qos_names = [name for name in policy.qos_names if name not in (site.qos, *policy.barred_qos)]
    choices: dict[str, list[str] | list[bool]] = {
        "account": accounts[:_MOST_NAMES],
        "qos": qos_names[:_MOST_NAMES],
        "exclusive": [not site.exclusive],
        "request_memory": [False] * site.request_memory,
    }
    each: list[list[Keys]] = [[{}, *({key: value} for value in values)] for key, values in choices.items()]
    return sorted(({k: v for part in parts for k, v in part.items()} for parts in product(*each)), key=len)


def _longest(slurm: Slurm, script: Script, cluster: Cluster, keys: Keys) -> int:
    taken, refused = 1, script.minutes
    while refused - taken > 1:
        middle = (taken + refused) // 2
        too_long = _refusal(slurm, replace(script, minutes=middle), cluster, keys)
        taken, refused = (taken, middle) if too_long else (middle, refused)
    return taken


def _fix(slurm: Slurm, script: Script, cluster: Cluster) -> tuple[str, Keys]:
    """Find the cause by asking again with some things changed."""
    short = replace(script, minutes=1)
    for job, keys in product([script, short], _changes(cluster)):
        if not _refusal(slurm, job, cluster, keys):
            if job.minutes < script.minutes:
                keys = keys | {"max_time": f"{_longest(slurm, script, cluster, keys)}m"}
            lines = " and ".join(f"{key} = {json.dumps(value)}" for key, value in keys.items())
            return f"Slurm takes it if you set {lines} in the site file." if keys else "Try again.", keys
    if script.nodes > 1 and not _refusal(slurm, replace(short, nodes=1), cluster, {}):
        fix = "Slurm takes a job on one node. Lower 'nodes' in the study, or choose another 'qos' or 'partition'."
        return fix, {}
    return (
        "Set or correct 'account', 'qos', 'partition', 'reservation' or 'sbatch' in the site file. If the nodes "
        "are only down for now, add --no-check to 'sweep' or 'run', which then submits anyway."
    ), {}


def check_jobs_can_work(results: Path, scripts: Iterable[Script], cluster: Cluster) -> None:
    """Refuse jobs that Slurm would start, and that would then fail."""
    folders = {"--out": results, "'cache_dir' in the site file": cluster.site.cache}
    for setting, path in folders.items():
        if folder := private_folder_of(path, cluster):
            raise RefusedError(
                f"Jobs would not see {path}: Slurm gives each an empty {folder} of its own (job_container/tmpfs).",
                f"Choose a folder on a shared file system with {setting}.",
                {},
            )
    needed = max((fewest_steps(job[0]) for script in scripts for job in script.jobs), default=0)
    if needed > cluster.policy.max_steps:
        raise RefusedError(
            f"A job with one block needs {needed} steps, and Slurm's MaxStepCount is {cluster.policy.max_steps}.",
            "Compare fewer runtimes at first, and add the others to the finished study.",
            {},
        )


def try_headers(slurm: Slurm, scripts: Iterable[Script], cluster: Cluster) -> None:
    """Try each distinct header. This submits nothing."""
    for script in {tuple(header(script, cluster)): script for script in scripts}.values():
        if error := _refusal(slurm, script, cluster, {}):
            job = f"{script.nodes} node(s) for {script.minutes} minute(s)"
            raise RefusedError(
                f"Slurm refuses the study's job of {job}. {error}", *_fix(slurm, script, cluster)
            )
