"""GPU studies. PoCL runs the kernels on the CPU, and is mounted into the images as a GPU's driver would be."""

import os
import subprocess

import pytest

from as_user import LOCAL, hpcc_study, table
from hpcc_study.config.load import load_site
from hpcc_study.provision.gpus import build_gpu_program
from hpcc_study.provision.toolchain import find_toolchain

pytestmark = pytest.mark.slow


def write_study(folder, runtimes, benchmarks, more=""):
    text = (
        f"runtimes = {runtimes}\nrepetitions = 2\n[[sweep]]\nbenchmarks = {benchmarks}\nthreads = 1\n{more}"
    )
    (folder / "study.toml").write_text(text)


def program_for(**keys):
    site = load_site(None)
    return build_gpu_program(site.spec.model_copy(update=keys), find_toolchain(site, mpi=False)).path


def test_every_kernel_gives_the_right_result_in_a_container(tmp_path):
    """No launch is on bare metal, so PoCL has to compile them inside the image."""
    benchmarks = ["gpu-launch", "gpu-memory", "gpu-product", "gpu-copy-to", "gpu-copy-from"]
    write_study(
        tmp_path, ["apptainer-bind"], benchmarks, "ppn = 1\nown_gpu = true\nrounds = 3\nsize = 1000001"
    )
    said = hpcc_study("sweep", "study.toml", "--no-report", *LOCAL, cwd=tmp_path)
    assert "10 ok" in said and "The jobs have no GPU" in said
    for row in table(tmp_path / "results/study/environment.csv"):
        assert row["gpu_driver"].startswith("OpenCL, Portable") and row["gpu_device"].startswith(
            "no GPU, but"
        )
    for log in tmp_path.glob("results/study/runs/*/launch-process-all.log"):
        # One process runs all of the rounds.
        assert log.read_text().count("started") == 1 and log.read_text().count("verification: passed") > 3
    measured = {row["metric"] for row in table(tmp_path / "results/study/measurements.csv")}
    assert measured >= {
        "kernel_launch_us",
        "queued_launch_us",
        "device_memory_GBs",
        "product_Gflops",
        "copy_GBs",
    }


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('env = { POCL_DEVICES = "none" }', "the driver finds no device"),
        ('env = { OCL_ICD_VENDORS = "/no/such/folder" }', "the driver cannot be loaded"),
    ],
)
def test_a_runtime_that_hides_the_device_is_refused(tmp_path, keys, cause):
    (tmp_path / "hiding.toml").write_text(f'extend = "apptainer-bind"\n{keys}')
    write_study(tmp_path, ["native", "hiding.toml"], ["gpu-launch"], "ppn = 1")
    said = hpcc_study("sweep", "study.toml", *LOCAL, cwd=tmp_path, expect=1)
    assert f"GPU kernel: it does not run: {cause}" in said and "Nothing was measured" in said
    assert not list(tmp_path.glob("results/study/runs/*"))


def test_another_device_is_a_confounder(tmp_path):
    (tmp_path / "other.toml").write_text('extend = "native"\nenv = { POCL_DEVICES = "basic" }')
    write_study(tmp_path, ["native", "other.toml"], ["gpu-product"], "ppn = 1")
    assert "other: GPU kernel: it runs on" in hpcc_study(
        "sweep", "study.toml", "--no-report", *LOCAL, cwd=tmp_path
    )
    assert "(CPU stand-in)" in " ".join(hpcc_study("compare", "results/study", cwd=tmp_path).split())
    (row,) = table(tmp_path / "results/study/summary.csv")
    assert "gpu_device" in row["confounder_codes"].split()


# It prints the GPU that it is shown, and logs one channel as NCCL does.
STAND_IN_FOR_NCCL = """#!/bin/sh
echo "rank $HPCC_STUDY_RANK has $ROCR_VISIBLE_DEVICES"
echo "n:1:1 [0] NCCL $NCCL_DEBUG Channel 00/0 : 0[0] -> 1[0] [send] via ${VIA:-NET/IB/0}" >"$NCCL_DEBUG_FILE"
"""


def test_ranks_get_their_own_gpus_and_nccls_transport_is_a_confounder(tmp_path):
    (tmp_path / "app.sh").write_text(STAND_IN_FOR_NCCL)
    (tmp_path / "app.sh").chmod(0o755)
    (tmp_path / "app.toml").write_text('mpi = false\nprogram = "./app.sh"\npassed = "has GPU-[ab]$"')
    (tmp_path / "sockets.toml").write_text(
        'extend = "apptainer-bind"\ngpu_flags = { amd = [] }\nenv = { VIA = "NET/Socket/1" }'
    )
    site = (
        'scheduler = "local"\ngpus_per_node = 2\ngpu_vendor = "amd"\nenv.ROCR_VISIBLE_DEVICES = "GPU-a,GPU-b"'
    )
    (tmp_path / "site.toml").write_text(site)
    write_study(tmp_path, ["native", "sockets.toml"], ["app.toml"], 'ppn = "gpu"\nown_gpu = true')
    options = "study.toml", "--site", "site.toml", "--no-report"
    assert "cannot be used here even on bare metal" in hpcc_study("sweep", *options, cwd=tmp_path, expect=1)

    assert "4 ok" in hpcc_study("sweep", *options, "--no-check", cwd=tmp_path)
    results = tmp_path / "results/study"
    for log in results.glob("runs/*/output.log"):
        assert sorted(log.read_text().splitlines()) == ["rank 0 has GPU-a", "rank 1 has GPU-b"]
    hpcc_study("compare", results)
    (row,) = table(results / "summary.csv")
    assert "NCCL transport: NET/Socket vs NET/IB" in row["confounders"]
    assert "NCCL_DEBUG_FILE" not in row["confounders"]


def test_the_kernels_compile_for_cuda_and_the_program_names_a_missing_driver():
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([program_for(gres="gpu:1"), "launch"], env=hidden, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("the driver ") and "OpenCL" not in done.stderr


@pytest.mark.long
@pytest.mark.alone
def test_the_shipped_study_ends_with_every_launch_ok_and_a_report(tmp_path):
    hpcc_study("sweep", "gpu", cwd=tmp_path)
    runs = [run for run in table(tmp_path / "results/gpu/runs.csv") if run["cause"] != "budget"]
    assert {run["status"] for run in runs} == {"ok"}
    assert "The jobs have no GPU" in (tmp_path / "results/gpu/report/report.html").read_text()
