"""The exact words that each tool gets. They were compared with its manual, as none can be installed here."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

from executors.test_runtime_script import arguments
from hpcc_study.config.runtime import load_runtime
from hpcc_study.config.runtime_keys import Mount
from hpcc_study.executors.runtime_script import runtime_for_job
from hpcc_study.job.command import _launcher_flags
from hpcc_study.provision.images import Image
from hpcc_study.provision.runtimes import BuiltRuntime

SQUASHED, DIGEST = Image("/cache/image.sqsh", "ab" * 32), "ab" * 8
MOUNTS = [Mount("/same", "/same"), Mount("/a", "/b"), Mount.parse("/in:ro")]
PROGRAM = ["env", *(f"{name}_NUM_THREADS=3" for name in ("OMP", "OPENBLAS", "MKL", "BLIS"))]
PROGRAM += ["/programs/hpcc", "hpl"]


def test_enroot(tmp_path):
    runtime = load_runtime("enroot")
    built = {"image": SQUASHED, "mounts": MOUNTS, "gpu_flags": runtime.spec.gpu_flags["nvidia"]}
    words = arguments(tmp_path, runtime, {"CUDA_VISIBLE_DEVICES": "1"}, **built)
    conf = words[3]
    pairs = ["/same:/same", "/a:/b", "/:/", f"{tmp_path}:{tmp_path}"]
    assert words == [
        *("start", "--rw", "--conf", conf),
        *("--env", "NVIDIA_VISIBLE_DEVICES=all", "--env", "NVIDIA_DRIVER_CAPABILITIES=compute,utility"),
        *(word for pair in pairs for word in ("--mount", f"{pair}:none:x-create=auto,rbind")),
        *("--mount", "/in:/in:none:x-create=auto,rbind,ro", "--", DIGEST, *PROGRAM),
    ]
    env = {"PMIX_RANK": "0", "OMPI_MCA_pml": "ob1", "CUDA_VISIBLE_DEVICES": "1", "MY_SECRET": "1"}
    script = 'set -euo pipefail; source "$0"; environ; rc /bin/pwd'
    said = subprocess.check_output(["bash", "-c", script, conf], env=env, text=True)
    assert said.splitlines() == ["PMIX_RANK=0", "OMPI_MCA_pml=ob1", "CUDA_VISIBLE_DEVICES=1", "/"]


def test_shifter(tmp_path):
    runtime = load_runtime("shifter")
    built = {
        "image": Image("docker:me/app:1"),
        "mounts": MOUNTS,
        "gpu_flags": runtime.spec.gpu_flags["nvidia"],
    }
    words = arguments(tmp_path, runtime, {"TMPDIR": "/tmp/job"}, **built)
    assert [word for word in words if not word.startswith("--env=")] == [
        *("--image=docker:me/app:1", "--workdir=/", "--module=gpu", "--volume=/a:/b", "--volume=/in:/in:ro"),
        *("--", *PROGRAM),
    ]
    assert {"--env=TMPDIR=/tmp/job", "--env=PMIX_RANK=0"} <= set(words)


def launcher_flags(name, **built):
    runtime = load_runtime(name)
    job = SimpleNamespace(
        results=Path("/results"),
        scratch=Path("/tmp/job"),
        environment={"HPCC_STUDY_STORE": "/tmp"},
        nodes=SimpleNamespace(unique_name=lambda: "7"),
    )
    for_job = runtime_for_job(BuiltRuntime(runtime, "/programs", image=SQUASHED, mounts=MOUNTS, **built))
    return _launcher_flags(job, runtime.spec, for_job, Path("/results/run"), "/tmp/job/files")


def test_pyxis():
    assert launcher_flags("pyxis", gpu_flags=load_runtime("pyxis").spec.gpu_flags["nvidia"]) == [
        "--container-image=/cache/image.sqsh",
        "--container-mounts=/same:/same,/a:/b,/results:/results,/tmp/job:/tmp/job,/in:/in:ro",
        "--container-workdir=/results/run",
        f"--container-name=hpcc-study-7-{DIGEST}:no_exec",
        "--no-container-entrypoint",
        "--no-container-remap-root",
        "--export=ALL,NVIDIA_VISIBLE_DEVICES=all,NVIDIA_DRIVER_CAPABILITIES=all",
    ]


def test_slurm_gets_the_folder_of_the_launchs_bundle():
    assert launcher_flags("slurm-oci") == ["--container=/tmp/job/files"]
