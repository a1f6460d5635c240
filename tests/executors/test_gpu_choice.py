"""Which GPU a rank gets. The machine is a folder that is laid out as /sys and /dev are."""

import os
import subprocess
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.resources import SLURM_SCRIPTS

# Two sockets of four NUMA domains, each with four CPUs. As in a DGX, every other domain has two GPUs.
DOMAINS = [3, 3, 1, 1, 7, 7, 5, 5]


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    root = tmp_path_factory.mktemp("machine")
    for cpu in range(32):
        write(root / f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id", f"{cpu // 16}\n")
    rows = ""
    for number, domain in enumerate(DOMAINS):
        near = f"{4 * domain}-{4 * domain + 3},{100 + domain}\n"
        write(root / f"sys/bus/pci/devices/0000:{number}b:00.0/local_cpulist", near)
        rows += f"{number}, GPU-{number}, 00000000:{number}B:00.0\n"
        write(root / f"sys/class/drm/renderD{128 + number}/device/local_cpulist", near)
        properties = f"drm_render_minor {128 + number}\nunique_id {2**63 + number if number != 1 else 0}\n"
        write(root / f"sys/class/kfd/kfd/topology/nodes/{8 + number}/properties", properties)
    write(root / "sys/class/kfd/kfd/topology/nodes/0/properties", "drm_render_minor 0\n")
    for number in (0, 1, 4):
        write(root / f"dev/dri/renderD{128 + number}", "")
    write(root / "bin/nvidia-smi", f"#!/bin/sh\nprintf '{rows}'\n")
    (root / "bin/nvidia-smi").chmod(0o755)
    return root


def shell(machine, script, **variables):
    env = {"PATH": f"{machine}/bin:{os.defpath}", "HPCC_STUDY_MACHINE": machine, "HPCC_STUDY_TMP": machine}
    script = f'source {SLURM_SCRIPTS}/node/gpus.sh; list_gpus >"$HPCC_STUDY_TMP/gpus"; {script}'
    env |= {"HPCC_STUDY_GPUS": "nvidia"} | variables
    return subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)


def chosen(machine, first_cpus, **variables):
    """Return what each rank of the second node is shown."""
    masks = " ".join(f"{cpu}-{cpu}" for cpu in first_cpus)
    script = f"""ppn={len(first_cpus)} masks=({masks}) node_cpus=({{0..31}})
    for ((rank = ppn; rank < 2 * ppn; rank++)); do inside=(); take_own_gpu; echo "${{inside[-1]#*=}}"; done"""
    return shell(machine, script, **variables).stdout.split()


def test_each_rank_gets_a_gpu_of_its_domain_or_else_of_its_socket(machine):
    numbers = [int(name.removeprefix("GPU-")) for name in chosen(machine, range(0, 32, 4))]
    assert sorted(numbers) == [*range(8)]
    assert [DOMAINS[number] for number in numbers][1::2] == [1, 3, 5, 7]
    assert [DOMAINS[number] // 4 for number in numbers] == [0, 0, 0, 0, 1, 1, 1, 1]


def test_a_rank_with_no_near_gpu_does_not_take_anothers(machine):
    assert chosen(machine, [0, 12], CUDA_VISIBLE_DEVICES="0,6") == ["GPU-6", "GPU-0"]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 31), min_size=1, max_size=9), st.sets(st.integers(0, 7), min_size=1))
def test_the_ranks_share_the_jobs_gpus_evenly(machine, first_cpus, given_to_job):
    users = Counter(chosen(machine, first_cpus, CUDA_VISIBLE_DEVICES=",".join(map(str, given_to_job))))
    counts = [users[f"GPU-{number}"] for number in given_to_job]
    assert sum(counts) == len(first_cpus) and max(counts) - min(counts) <= 1


def test_parts_of_a_gpu_are_given_out_by_their_names(machine):
    assert chosen(machine, [0, 16], CUDA_VISIBLE_DEVICES="MIG-a,MIG-b") == ["MIG-a", "MIG-b"]


def test_amds_gpus_are_those_that_the_job_may_open(machine):
    found = chosen(machine, [28, 12, 13], HPCC_STUDY_GPUS="amd")
    assert found == ["GPU-8000000000000004", "GPU-8000000000000000", "1"]


def test_a_daemon_is_told_the_jobs_gpus(machine):
    assert shell(machine, "job_gpus", CUDA_VISIBLE_DEVICES="2,GPU-5").stdout == "GPU-2,GPU-5\n"


def test_a_rank_with_no_gpu_does_not_start(machine):
    done = shell(machine, "rank=0 ppn=1 masks=(0-0) node_cpus=(0); take_own_gpu", CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 1 and "no nvidia GPU" in done.stderr
