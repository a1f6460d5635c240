"""Find this machine's GPUs, and build the program that runs kernels."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import Site
from hpcc_study.provision.cache import cached, digest, run_logged
from hpcc_study.provision.system import ensure_packages, slurm_configuration
from hpcc_study.provision.toolchain import Toolchain, output_of
from hpcc_study.provision.tools import find_tool, private_tool
from hpcc_study.resources import NATIVE
from hpcc_study.workloads.base import GPU_COSTS

# By vendor: the device through which its driver is reached, and the pattern of its GPUs.
_DEVICES = {"nvidia": ("nvidiactl", "nvidia[0-9]*"), "amd": ("kfd", "dri/renderD*")}


class GpuProgram(NamedTuple):
    path: Path
    stand_in: Path | None  # the folder of PoCL, which every runtime must mount as it would a GPU's driver


def with_own_gpus(site: LoadedSite, devices: Path = Path("/dev")) -> LoadedSite:
    """Give the site this machine's GPUs, if its jobs run here and its file names none."""
    spec = site.spec
    if spec.gpus or spec.kubernetes or (spec.scheduler == "slurm" and slurm_configuration()):
        return site
    for vendor, (driver, pattern) in _DEVICES.items():
        count = sum(os.access(device, os.R_OK | os.W_OK) for device in devices.glob(pattern))
        if count and (devices / driver).exists():
            return replace(site, spec=spec.model_copy(update={"gpus_per_node": count, "gpu_vendor": vendor}))
    return site


def gpu_tools(site: Site) -> list[str]:
    """Return the entries of tools.toml from which the program is built."""
    return {"nvidia": ["nvcc"], "": ["pocl"]}.get(site.gpus, [])


def build_gpu_program(site: Site, toolchain: Toolchain) -> GpuProgram:
    """Build it for CUDA on NVIDIA's GPUs, and for OpenCL on others. With no GPU, PoCL runs its kernels on the CPU."""
    given, version, stand_in = {"NVCC": "", "STAND_IN": ""}, "", None
    if site.gpus == "nvidia" and (nvcc := find_tool("nvcc", site.cache, toolchain.env["PATH"])):
        ensure_packages(["c++"], toolchain.env)  # nvcc calls its preprocessor.
        given["NVCC"], version = str(nvcc.path), output_of([nvcc.path, "--version"], toolchain.env)
    elif not site.gpus:
        stand_in = private_tool("pocl", site.cache).path.parents[1]
        given["STAND_IN"] = str(stand_in)

    def make(folder: Path) -> None:
        fix = "Check 'modules' and 'gpu_vendor' in the site file."
        command: list[str | Path] = ["bash", NATIVE / "gpu/build.sh", folder]
        run_logged(command, folder / "build.log", env=toolchain.env | given, fix=fix)

    key = digest([NATIVE / "gpu", toolchain.compiler, version, *given.values()])
    folder = cached(site.cache / "programs" / f"gpu-{key}", "Building the GPU benchmarks", make)
    return GpuProgram(folder / GPU_COSTS, stand_in)
