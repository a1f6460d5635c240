"""Write job scripts and their input files."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from shlex import join, quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from hpcc_study.config.site import QUEUE_KEYS, Cluster
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import Script, Timing
from hpcc_study.provision.toolchain import site_setup
from hpcc_study.resources import SLURM_SCRIPTS
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results

_WARM_UP_LIMIT = 120


@dataclass(frozen=True)
class Written:
    name: str
    jobs: int


@cache
def _template() -> Template:
    jinja = Environment(
        loader=FileSystemLoader(SLURM_SCRIPTS),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    jinja.filters["quote"] = quote
    return jinja.get_template("job.sh.j2")


def stated_settings(cluster: Cluster) -> dict[str, str]:
    """What every launch of every runtime is given, unless the site's `env` says otherwise."""
    settings = {"OMP_DYNAMIC": "false", "OMP_PROC_BIND": "false", "OMP_WAIT_POLICY": "passive"}
    if cluster.embedded:  # it has no fabric, and searching for one slows every start
        settings |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp"}
    return {name: cluster.site.env.get(name, value) for name, value in settings.items()}


def sbatch_options(cluster: Cluster) -> list[str]:
    site = cluster.site
    options = ["--exclusive" if site.exclusive else f"--mincpus={cluster.cpus}"]
    if not any(option.startswith("--mem") for option in site.sbatch):
        options.append("--mem=0")  # all of it: --exclusive alone gives only the default amount
    options += [f"--{key}={value}" for key in QUEUE_KEYS if (value := getattr(site, key))]
    return options + site.sbatch


def _cell_line(planned: PlannedCell, cluster: Cluster, limit: int) -> str:
    cell, benchmark = planned.cell, planned.benchmark
    # --cpus-per-task confines a step to ppn times that many CPUs, which must be all of them for our masks to fit.
    step = "--whole" if cluster.cpus % cell.ppn else f"--cpus-per-task={cluster.cpus // cell.ppn}"
    idle = cluster.site.env.get("OMPI_MCA_mpi_yield_when_idle", int(planned.placement.overcommitted))
    words = [cell.name, cell.ppn, cell.threads, step, planned.placement, idle, limit, benchmark.program]
    return join(["cell", *map(str, words), *benchmark.arguments(cell)])


def _small(planned: PlannedCell) -> PlannedCell:
    cell = planned.cell._replace(
        size=min(planned.cell.size, planned.benchmark.warmup_size or planned.cell.size)
    )
    if planned.benchmark.unsupported(cell):
        return planned
    return PlannedCell(cell, planned.benchmark, planned.tuning, planned.placement)


def write_inputs(results: Results, cells: Iterable[PlannedCell], prefix: str = "") -> None:
    for planned in cells:
        for name, text in planned.benchmark.inputs(planned.cell, planned.tuning).items():
            write_text(results.input_file(prefix + planned.cell.name, name), text)


def write_library(results: Results) -> None:
    for file in (SLURM_SCRIPTS / "lib").iterdir():
        write_text(results / f"slurm_scripts/lib/{file.name}", file.read_text())
    (results / "logs").mkdir(exist_ok=True)


def write_script(
    results: Results, script: Script, cluster: Cluster, timing: Timing, runs: str = "runs"
) -> Written:
    """`runs` is the folder that the launches go to. Only real measurements get a warm-up."""
    first = script.jobs[0][0]
    keys = [[block.key for block in job] for job in script.jobs]
    name = f"{runs}-n{script.nodes}-{hashlib.sha256(repr(keys).encode()).hexdigest()[:8]}"
    cell_lines: dict[str, str] = {}

    def lines(blocks: Sequence[Block]) -> Iterable[str]:
        current = None
        for block in blocks:
            if block.planned is not current:
                current = block.planned
                if (cell := current.cell.name) not in cell_lines:
                    cell_lines[cell] = _cell_line(current, cluster, timing.limit(current))
                yield cell_lines[cell]
            yield f"block {block.number} {' '.join(block.order)}"

    warm_up = ""
    if runs == "runs":
        small = _small(first.planned)
        write_inputs(results, [small], prefix="warm-up-")
        line = _cell_line(small, cluster, min(_WARM_UP_LIMIT, timing.limit(small)))
        warm_up = line.replace("cell ", "cell warm-up-", 1)

    site = cluster.site
    stated = [
        f"export {key}={quote(value)}"
        for key, value in stated_settings(cluster).items()
        if key not in site.env
    ]
    text = _template().render(
        job_name=f"{results.job_prefix}{name}",
        file_name=f"{name}.sh",
        nodes=script.nodes,
        most_ppn=min(cluster.cpus, max(block.planned.cell.ppn for job in script.jobs for block in job)),
        minutes=script.minutes,
        options=sbatch_options(cluster),
        results=os.path.abspath(results.path),  # noqa: PTH100 (compute nodes may know only the link)
        runs=runs,
        node_tmp=quote(site.node_tmp) if site.node_tmp else "${TMPDIR:-/tmp}",
        setup=site_setup(site) + stated,
        launcher=site.launcher,
        mpi_options="".join(f" {quote(word)}" for word in site.mpi_options),
        runtimes=sorted(first.order),
        warm_up=warm_up,
        jobs=[list(lines(job)) for job in script.jobs],
    )
    # The list of blocks comes first: a job that is queued must never be one that we cannot account for.
    write_text(results.blocks_file(name), json.dumps(keys))
    write_text(results.script_file(name), text, executable=True)
    return Written(name, len(script.jobs))


def remove_unsubmitted(results: Results) -> None:
    """Scripts of an earlier plan would mislead. Those that Slurm was given stay, as a record."""
    submitted = results.submitted()
    for file in (results / "slurm_scripts").glob("*.sh"):
        if file.stem not in submitted:
            file.unlink()
