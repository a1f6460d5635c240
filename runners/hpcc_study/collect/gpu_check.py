"""The part of the check that loads the GPU's driver and runs a kernel, under each runtime."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hpcc_study.collect.diagnosis import Diagnosis
from hpcc_study.collect.messages import last_words
from hpcc_study.config.site import Cluster
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.names import run_id
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.masks import place
from hpcc_study.provision.runtimes import BARE, Builder
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.workloads.probe import KERNEL_PROBE

KERNEL = "GPU kernel"
_ON_BARE_METAL = "Check 'gres', 'gpu_vendor' and 'modules' in the site file."
_IN_A_RUNTIME = "Pass the device and its driver in with the runtime's 'gpu_flags', and hide neither in its 'flags' or 'env'."


def gpu_blocks(builder: Builder, runtimes: Sequence[str], cluster: Cluster, nodes: int) -> list[Block]:
    """Plan the block, if the study uses GPUs."""
    if not builder.gpu:
        return []
    probe, cell = (
        replace(KERNEL_PROBE, program=str(builder.gpu.path)),
        Cell(KERNEL_PROBE.name, nodes, 1, 1, "explicit", 0),
    )
    return [Block(PlannedCell(cell, probe, Tuning(), place(cell, cluster)), 1, tuple(runtimes))]


def note_gpu(found: Mapping[str, Diagnosis], block: Block, folders: LaunchFolders, *, is_timed: bool) -> None:
    """Add a finding to each runtime that has passed so far. With `is_timed`, the study runs this very program."""
    on_bare_metal = ""
    for name in (name for name in block.order if not found[name].failures):
        log = folders[run_id(block.key, name)].log()
        said = (
            last_words(re.sub(r"(?m)^(gpu-costs|driver|device|work): .*", "", log), 3) or "it printed nothing"
        )
        if "gpu-costs: started" not in log and not is_timed:
            problem = f"none was tried, as the suite's program does not start here: {said}"
            found[name].add(
                KERNEL, problem, "", "None is needed. See that your program uses the GPU.", "warning"
            )
            continue
        if log.count("verification: passed") < block.planned.cell.ranks:
            found[name].add(
                KERNEL, f"it does not run: {said}", "", _ON_BARE_METAL if name == BARE else _IN_A_RUNTIME
            )
            continue
        used = "; ".join(dict.fromkeys(re.findall(r"(?m)^(?:driver|device): (.*)", log)))
        on_bare_metal = on_bare_metal or used
        differs = {*used.split("; ")} != {*on_bare_metal.split("; ")}
        problem = f"it runs on {used} here, and on {on_bare_metal} on bare metal" if differs else ""
        found[name].add(KERNEL, problem, used, "Pass the host's driver in with 'gpu_flags'.", "warning")
