"""Write a job script: plain bash that runs a list of blocks."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import ceil
from shlex import join, quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from hpcc_study.config.site import Cluster, Site
from hpcc_study.executors.base import Batch, Software
from hpcc_study.executors.runtime_script import runtime_script, shell_word
from hpcc_study.executors.slurm.header import header
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.model.build import BuildFacts
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import Script, Timing
from hpcc_study.plan.orders import balanced_orders
from hpcc_study.plan.specs import stated_settings
from hpcc_study.provision.runtimes import Built
from hpcc_study.provision.toolchain import site_setup
from hpcc_study.resources import SLURM_SCRIPTS
from hpcc_study.secrets.rule import STEMS
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LOG, LaunchFolders
from hpcc_study.workloads.shell_line import with_status_notes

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


def _program_lines(
    planned: PlannedCell, cluster: Cluster, built: BuildFacts, limit: int, prefix: str = ""
) -> list[str]:
    role, benchmark = planned.role(built), planned.benchmark
    # --cpus-per-task confines a step to ppn times that many CPUs, which must be all of them for our masks to fit.
    step = "--whole" if cluster.cpus % role.ppn else f"--cpus-per-task={cluster.cpus // role.ppn}"
    kind = "mpi" if benchmark.mpi else "roles" if benchmark.has_roles else "plain"
    words = [prefix + planned.cell.name, kind, role.ppn, role.threads, step]
    words += [
        role.cpu_masks,
        int(planned.placement.overcommitted),
        limit,
        benchmark.output or LOG,
        *filter(None, [role.program]),
    ]
    lines = [join(["cell", *map(str, words), *with_status_notes(role.program, role.arguments)])]
    for part in benchmark.parts(planned.cell):
        place = [part.role, str(part.node), part.ready, "timed" if part.is_timed else "helps"]
        lines.append(join(["role", *place, part.program, *with_status_notes(part.program, part.arguments)]))
    if files := built.files.get(benchmark.name):
        lines.append(join(["user_program", benchmark.name, *filter(None, [files.folder])]))
        lines.append(f"export HPCC_STUDY_SWEEPS_THREADS={'yes' if planned.sweeps_threads else 'no'}")
    return lines


def _cell_lines(planned: PlannedCell, cluster: Cluster, built: BuildFacts, timing: Timing) -> list[str]:
    lines = _program_lines(planned, cluster, built, timing.limit(planned))
    if (rounds := timing.rounds(planned)) != 1:
        lines.append(f"rounds {rounds} {ceil(1000 * timing.idle_share)}")
    return lines


def _turn_orders(script: Script) -> dict[int, str]:
    """Return the orders of a block's rounds as node/turns.sh reads them, by the number of its launches."""
    counts = sorted({len(block.order) for job in script.jobs for block in job})
    return {n: " ".join(",".join(map(str, order)) for order in balanced_orders(n)) for n in counts}


def _warm_up(planned: PlannedCell) -> PlannedCell:
    cell = planned.cell._replace(
        size=min(planned.cell.size, planned.benchmark.warmup_size or planned.cell.size)
    )
    return planned if planned.benchmark.unsupported(cell) else replace(planned, cell=cell)


def _launcher(site: Site, software: Software) -> str:
    """The words of the command that starts an MPI program, as the job's shell expands them."""
    _, *arguments = map(shell_word, software.mpi.launcher(site.launcher))
    if site.launcher == "srun":
        words = ["srun", *arguments, '"${step[@]}"']
    else:
        daemons = [f"${{tether:+{shell_word(word)}}}" for word in software.mpi.spec.mpirun_for_daemons]
        words = [quote(software.mpirun), *arguments, *daemons]
    return " ".join([*words, *map(quote, site.mpi_options)])


def _mpi_setup(site: Site, software: Software) -> list[str]:
    spec = software.mpi.spec
    lines = [f"export {name}={shell_word(value)}" for name, value in spec.job_env.items()]
    lines.append(f"export HPCC_STUDY_RANK_VARIABLES={quote(' '.join(spec.rank_variables))}")
    lines.append(f"export HPCC_STUDY_SETTINGS={quote(' '.join(spec.settings))}")
    if spec.yield_variable and spec.yield_variable not in site.env:
        lines.append(f"yield_variable={spec.yield_variable}")
    return lines


def _shape(cluster: Cluster, checks: bool) -> str:
    """It is empty where the ranks simply get the job's CPUs. A checking job takes the nodes as they are."""
    domains = 0 if checks else cluster.numa_domains
    counts = cluster.sockets, domains, cluster.cores_per_socket, cluster.threads_per_core
    return " ".join(map(str, counts)) if domains or cluster.reserved_threads else ""


def _keys(script: Script) -> list[list[str]]:
    return [[block.key for block in job] for job in script.jobs]


def script_name(results: Results, script: Script, checks: bool) -> str:
    runs = LaunchFolders(results, checks=checks).name
    return f"{runs}-n{script.nodes}-{hashlib.sha256(repr(_keys(script)).encode()).hexdigest()[:8]}"


def write_runtimes(results: Results, built: Built, single_copy: Mapping[str, bool]) -> None:
    files = JobFiles(results)
    for name, runtime in built.runtimes.items():
        if network := runtime.runtime.network:
            files.write_network(network.key, network.script)
        for fixture in runtime.runtime.fixtures:
            files.write_fixture(fixture.key, fixture.script)
        files.write_runtime(name, runtime_script(runtime, built.toolchain.mpi, single_copy[name]))


def write_library(results: Results) -> None:
    JobFiles(results).write_library((SLURM_SCRIPTS / "node").iterdir())


def write_script(
    results: Results,
    script: Script,
    cluster: Cluster,
    timing: Timing,
    software: Software,
    checks: bool,
    kind: str = "job.sh.j2",
    own: Mapping[str, object] = {},
    *,
    scheduler: str = "slurm",
    settings: Mapping[str, object] = {},
) -> Batch:
    """Only a job that measures begins with a warm-up. `own` holds the values of another `kind` of template."""
    files, site, first = JobFiles(results), cluster.site, script.jobs[0][0]
    name, runs = script_name(results, script, checks), LaunchFolders(results, checks=checks).name
    cell_lines: dict[str, list[str]] = {}

    def lines(blocks: Sequence[Block]) -> Iterable[str]:
        current, sustained = None, 0.0
        expected = dict(timing.stage.block_seconds) if timing.stage else {}
        for block in blocks:
            if block.planned is not current:
                current = block.planned
                if (cell := current.cell.name) not in cell_lines:
                    cell_lines[cell] = _cell_lines(current, cluster, software.built, timing)
                yield from cell_lines[cell]
                if seconds := expected.pop(cell, 0):
                    yield f"expect {ceil(1000 * seconds)}"
            if timing.sustained.get(block.key, 0) != sustained:
                sustained = timing.sustained.get(block.key, 0)
                yield f"sustain {ceil(1000 * sustained)}"
            yield f"block {block.number} {' '.join(block.order)}"

    jobs, warm_up = [list(lines(job)) for job in script.jobs], []
    # The later stages of a budget find the embedded cluster's one machine warm.
    if not checks and not (cluster.embedded and timing.stage and not timing.stage.pace):
        small = _warm_up(first.planned)
        files.write_inputs(f"warm-up-{small.cell.name}", small.inputs())
        warm_up = _program_lines(
            small, cluster, software.built, min(_WARM_UP_LIMIT, timing.limit(small)), "warm-up-"
        )

    mpi = any(block.planned.benchmark.mpi for job in script.jobs for block in job)
    stated = stated_settings(cluster, software.mpi if mpi else None)
    values = {
        "job_name": f"{results.job_prefix}{name}",
        "name": name,
        "has_roles": any(block.planned.benchmark.has_roles for job in script.jobs for block in job),
        "relay": software.built.relay,
        "has_rounds": any(lines[-1].startswith("rounds ") for lines in cell_lines.values()),
        "turn_orders": _turn_orders(script),
        "allowances": [script.allowances[job[0].key] for job in script.jobs] if timing.stage else [],
        "pace": ceil(1e6 * timing.stage.pace) if timing.stage else 0,
        "file_name": files.script(name).name,
        "nodes": script.nodes,
        "options": header(script, cluster),
        "shape": _shape(cluster, checks),
        "results": os.path.abspath(results.path),  # noqa: PTH100 (Links are kept, as the nodes may know only them.)
        "launches": runs,
        "node_tmp": quote(site.node_tmp) if site.node_tmp else "${TMPDIR:-/tmp}",
        "max_output": MAX_OUTPUT_BYTES,
        "setup": site_setup(site)
        + [
            f"export {k}={quote(v)}"
            for k, v in (stated | site.secure.variables()).items()
            if k not in site.env
        ],
        "launcher": _launcher(site, software) if mpi else "",
        "mpi_setup": _mpi_setup(site, software) if mpi else [],
        "runtimes": sorted({name for job in script.jobs for block in job for name in block.order}),
        "warm_up": "\n".join(warm_up),
        "gpus": site.gpus,
        "counters": site.counters,
        "secret_stems": " ".join(STEMS),
        "key_file": software.built.key_file,
        "jobs": jobs,
    }
    files.write_script(name, template(kind).render(values | dict(own)), _keys(script))
    return Batch(name, len(script.jobs))
