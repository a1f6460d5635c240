"""The part of the check that calls the BLAS: a small HPL in each image, and on bare metal to compare with."""

import re
from collections.abc import Collection, Mapping

from hpcc_study.collect.diagnosis import Diagnosis
from hpcc_study.collect.judge import judge
from hpcc_study.collect.messages import last_words
from hpcc_study.collect.record import parse_record
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.names import run_id
from hpcc_study.model.outcome import Launch, Outcome, Shape
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.masks import place
from hpcc_study.provision.runtimes import BARE, Built
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.workloads.hpcc.suite import hpcc_benchmarks

_ITEM = "BLAS"
_SIZE = 400
_FIX = (
    "Add the files that the BLAS opens to the runtime's 'mounts', and its variables to 'env'. "
    "Or name another BLAS as 'build.blas' in the site file."
)


def blas_blocks(benchmarks: Collection[str], built: Built, cluster: Cluster, nodes: int) -> list[Block]:
    """Plan the block, unless no benchmark of the study calls the BLAS or no runtime has an image."""
    used = {name.partition("+")[0] for name in benchmarks}  # A variant is named after its benchmark.
    callers = [each for name, each in hpcc_benchmarks().items() if each.uses_blas and name in used]
    with_image = [name for name, each in built.runtimes.items() if each.image]
    if not callers or not with_image:
        return []
    cell = Cell(callers[0].name, nodes, 1, 1, "explicit", _SIZE)
    return [Block(PlannedCell(cell, callers[0], Tuning(), place(cell, cluster)), 1, (BARE, *with_image))]


def note_blas(
    found: Mapping[str, Diagnosis],
    block: Block,
    specs: Mapping[str, LaunchSpec],
    folders: LaunchFolders,
    built: Built,
) -> tuple[str, ...]:
    """Add a finding to each runtime that has passed so far. Return the libraries that bare metal loaded."""
    hosts_blas, loaded = "", tuple[str, ...]()
    for name in block.order:
        if found[name].failures:
            continue
        folder, spec = folders[run_id(block.key, name)], specs[run_id(block.key, name)]
        launch = Launch("", name, Shape(*spec.cell, spec.cell.ranks), Outcome())
        outcome = judge(launch, folder, folder.notes(), spec, block.planned.benchmark).outcome
        raw = folder.raw("")
        record = parse_record(raw.records, spec.mpi.messages if spec.mpi else None)
        if outcome.status != "ok" or not record:
            found[name].add(_ITEM, f"a small HPL fails: {last_words(raw.log) or outcome.reason}", "", _FIX)
            continue
        blas, runtime = record.process.facts.get("blas", ""), built.runtimes[name]
        if name == BARE:
            hosts_blas, loaded = blas, record.process.libraries
        differs = runtime.host_mpi and hosts_blas and blas != hosts_blas
        problem = f"HPL gets {blas} here, and {hosts_blas} on bare metal" if differs else ""
        found[name].add(_ITEM, problem, blas, _FIX, "warning" if _chooses_blas(runtime.runtime) else "FAILED")
    return loaded


def _chooses_blas(runtime: Runtime) -> bool:
    """Say whether the runtime may have another BLAS on purpose."""
    spec = runtime.spec
    words = " ".join([*spec.env, *spec.tool_env, *spec.flags, *spec.starting_words])
    return bool(spec.preload or spec.modules or re.search("BLAS|MKL|BLIS|LD_PRELOAD|LD_LIBRARY_PATH", words))
