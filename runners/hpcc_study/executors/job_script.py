"""Write a job script: the scheduler's options, the site's set-up, and the plan that the package `job` carries out."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from shlex import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from hpcc_study.config.site import Cluster
from hpcc_study.executors.base import Batch, Software
from hpcc_study.executors.slurm.header import header
from hpcc_study.job import plan as job_plan
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.model.build import BuildFacts
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import Script, Timing
from hpcc_study.plan.rounds import SLICE_SECONDS
from hpcc_study.plan.specs import processes_of
from hpcc_study.provision.toolchain import site_setup
from hpcc_study.resources import SLURM_SCRIPTS
from hpcc_study.secrets.rule import STEMS, WORDS
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolders

_WARM_UP_LIMIT = 120


@cache
def template(name: str) -> Template:
    jinja = Environment(
        loader=FileSystemLoader(SLURM_SCRIPTS),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    jinja.filters["quote"] = quote
    return jinja.get_template(name)


def _cell(planned: PlannedCell, timing: Timing, built: BuildFacts) -> dict[str, object]:
    """Return the fields of a job's `Cell` that differ from their defaults."""
    files, rounds = built.files.get(planned.benchmark.name), timing.rounds(planned)
    is_sliced = planned.turns.is_sliced
    cell = job_plan.Cell(
        limit_s=timing.limit(planned),
        longest_s=timing.longest(planned),
        rounds=rounds,
        idle_share=timing.idle_share if rounds != 1 or is_sliced else 0,
        block_s=round(timing.stage.block_seconds.get(planned.cell.name, 0), 3) if timing.stage else 0,
        files=files.folder if files else "",
        slice_s=SLICE_SECONDS if is_sliced else 0,
    )
    defaults = job_plan.Cell._field_defaults
    return {key: value for key, value in cell._asdict().items() if value != defaults.get(key)}


def _block(block: Block, timing: Timing) -> dict[str, object]:
    """Return the fields of a job's `Block`."""
    fields: dict[str, object] = {
        "cell": block.planned.cell.name,
        "number": block.number,
        "order": block.order,
    }
    if seconds := timing.sustained.get(block.key):
        fields["sustain_s"] = seconds
    if timing.stage and block.planned.turns.planned == "auto":
        fields["paced_by"] = block.baseline
    if block.key in timing.whole:
        fields["whole"] = True
    return fields


def _warm_up(planned: PlannedCell, timing: Timing, built: BuildFacts) -> dict[str, object]:
    cell = planned.cell._replace(
        size=min(planned.cell.size, planned.benchmark.warmup_size or planned.cell.size)
    )
    small = planned if planned.benchmark.unsupported(cell) else replace(planned, cell=cell)
    processes = [asdict(process) for process in processes_of(small, built)]
    limit = min(_WARM_UP_LIMIT, timing.limit(small))
    return job_plan.WarmUp(planned.cell.name, limit, processes, small.inputs())._asdict()


def _variables(cluster: Cluster, checks: bool) -> dict[str, str]:
    """Return the variables that serve the job as a whole. Those of a launch are in its spec."""
    site = cluster.site
    variables = {name: value for name, value in site.secure.variables().items() if name not in site.env}
    variables["HPCC_STUDY_SECRET_STEMS"] = " ".join(STEMS)
    variables["HPCC_STUDY_SECRET_WORDS"] = " ".join(WORDS)
    if site.gpus:
        variables["HPCC_STUDY_GPUS"] = site.gpus
    # node/topology.sh reads these counts. A checking job takes the nodes as they are.
    domains = 0 if checks else cluster.numa_domains
    if domains or cluster.reserved_threads:
        counts = cluster.sockets, domains, cluster.cores_per_socket, cluster.threads_per_core
        variables["HPCC_STUDY_SHAPE"] = " ".join(map(str, counts))
    return variables


def _plan_text(plan: job_plan.Plan) -> str:
    """Return JSON for people too, with a line for each key, cell and block."""

    def listed(opening: str, lines: Iterable[str], closing: str) -> str:
        return f"{opening}\n" + ",\n".join(lines) + closing

    texts = {key: json.dumps(value) for key, value in plan._replace(cells={}, jobs=[])._asdict().items()}
    texts["cells"] = listed(
        "{", (f'  "{name}": {json.dumps(cell)}' for name, cell in plan.cells.items()), "}"
    )
    jobs = (
        listed(
            f'  {{"budget_s": {json.dumps(job["budget_s"])}, "blocks": [',
            ["    " + json.dumps(job["blocks"])[1:-1].replace('}, {"cell"', '},\n    {"cell"')],
            "]}",
        )
        for job in plan.jobs
    )
    texts["jobs"] = listed("[", jobs, "]")
    return listed("{", (f'"{key}": {text}' for key, text in texts.items()), "\n}")


def _keys(script: Script) -> list[list[str]]:
    return [[block.key for block in job] for job in script.jobs]


def script_name(results: Results, script: Script, checks: bool) -> str:
    runs = LaunchFolders(results, checks=checks).name
    return f"{runs}-n{script.nodes}-{hashlib.sha256(repr(_keys(script)).encode()).hexdigest()[:8]}"


def write_script(
    results: Results,
    script: Script,
    cluster: Cluster,
    timing: Timing,
    software: Software,
    checks: bool,
    *,
    scheduler: str = "slurm",
    settings: Mapping[str, object] = {},
) -> Batch:
    """`scheduler` names a file in job/nodes/, whose class is given `settings`."""
    files, built, stage = JobFiles(results), software.built, timing.stage
    name = script_name(results, script, checks)
    blocks: Sequence[Block] = [block for job in script.jobs for block in job]
    cells = {block.planned.cell.name: block.planned for block in blocks}
    # The later stages of a budget find this machine warm.
    is_warm = cluster.on_this_machine and stage and not stage.pace
    plan = job_plan.Plan(
        script=name,
        launches=LaunchFolders(results, checks=checks).name,
        scheduler=scheduler,
        settings=dict(settings),
        nodes=script.nodes,
        node_tmp=cluster.site.node_tmp or "",
        time_limit_s=60 * script.minutes,
        max_output=MAX_OUTPUT_BYTES,
        pilot_block_s=stage.pace if stage else 0,
        python=built.python,
        relay=built.relay,
        mpirun=software.mpirun,
        describes=not (checks or timing.standing_s),
        key_file=built.key_file,
        runtimes=sorted({runtime for block in blocks for runtime in block.order}),
        variables=_variables(cluster, checks),
        warm_up=None if checks or is_warm else _warm_up(blocks[0].planned, timing, built),
        cells={cell: _cell(planned, timing, built) for cell, planned in cells.items()},
        jobs=[
            {
                "budget_s": script.allowances.get(job[0].key),
                "blocks": [] if timing.standing_s else [_block(block, timing) for block in job],
            }
            for job in script.jobs
        ],
        is_standing=bool(timing.standing_s),
    )
    options = []
    if scheduler == "slurm":
        options = [f"--job-name={results.job_prefix}{name}", *header(script, cluster)]
        if len(script.jobs) > 1:
            options.append(f"--array=0-{len(script.jobs) - 1}")
    text = template("job.sh.j2").render(
        options=options,
        results=os.path.abspath(results.path),  # noqa: PTH100 (Links are kept, as the nodes may know only them.)
        file_name=files.script(name).name,
        setup=site_setup(cluster.site),
        # A job in pods is driven from this machine, with a library that only this Python has.
        python=[sys.executable, "-I"] if scheduler == "pods" else [built.python or "/not-built", "-I", "-S"],
        build_first=job_plan.BUILD_FIRST,
        plan=_plan_text(plan),
    )
    files.write_script(name, text, _keys(script))
    return Batch(name, len(script.jobs))
