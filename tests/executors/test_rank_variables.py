"""The variables that a program gets from rank.sh. The tool is `env`, which sets what an image would."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.runtime_keys import RuntimeFile
from hpcc_study.config.source import Source
from hpcc_study.executors.runtime_script import runtime_script
from hpcc_study.provision.images import Image
from hpcc_study.provision.runtimes import BuiltRuntime
from hpcc_study.provision.site_programs import Choice
from hpcc_study.resources import SLURM_SCRIPTS

IMAGE = Image("/i.sif", "0" * 64)
USERS = {"HPCC_STUDY_APPLICATION": "mine"}
PRELOAD = [Path("/ours/libm.so.6")]


def variables_seen(home, *of_image, job=(), image=IMAGE, preload=(), open_files=(), **keys):
    (home / "slurm_scripts/runtimes").mkdir(parents=True, exist_ok=True)
    (home / "cpus").write_text(f"{min(os.sched_getaffinity(0))}\n")
    (home / "node-root").write_text("1:2\n")
    spec = RuntimeFile(command=["env", *of_image, "{program}"], **keys)
    printer = Path("/usr/bin/env")
    built = BuiltRuntime(
        Runtime("x", Source(home), spec),
        "/usr/bin",
        image=image,
        preload=list(preload),
        timer=printer,
        choices={"mine": Choice(printer, is_mounted=True)},
    )
    (home / "slurm_scripts/runtimes/x.sh").write_text(runtime_script(built, None, True))
    env = {"PATH": "/usr/bin:/bin", "SLURM_PROCID": "0", "HPCC_STUDY_MARK": "1000000007"}
    env |= {"HPCC_STUDY_SCRIPTS": str(home / "slurm_scripts"), "HPCC_STUDY_TMP": str(home), **dict(job)}
    command = ["bash", SLURM_SCRIPTS / "node/rank.sh", "x", "1", "3", "0-0", "+env"]
    lines = subprocess.check_output(command, env=env, text=True, pass_fds=open_files).splitlines()
    return dict(line.partition("=")[::2] for line in lines)


def test_the_loaders_lists_of_an_image_are_extended(tmp_path):
    of_image = "LD_LIBRARY_PATH=/app/lib:/.singularity.d/libs", "LD_PRELOAD=libdl.so.2"
    env = {"LD_LIBRARY_PATH": "/a b/$(c)*", "LD_PRELOAD": "librt.so.1"}
    seen = variables_seen(tmp_path, *of_image, preload=PRELOAD, env=env)
    assert seen["LD_LIBRARY_PATH"] == "/ours:/usr/bin:/a b/$(c)*:/app/lib:/.singularity.d/libs"
    assert seen["LD_PRELOAD"] == "libm.so.6:librt.so.1:libdl.so.2"


def test_an_empty_list_clears_the_images(tmp_path):
    assert variables_seen(tmp_path, "LD_PRELOAD=libdl.so.2", env={"LD_PRELOAD": ""})["LD_PRELOAD"] == ""


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        ([], None),
        (["LD_LIBRARY_PATH=/usr/local/lib"], "/usr/local/lib"),
        (["sh", "-c", 'LD_LIBRARY_PATH=/app:$LD_LIBRARY_PATH:/nv exec "$@"', "sh"], "/app:/nv"),
    ],
    ids=["passed on", "the image has the same", "extended by the image"],
)
def test_only_the_hosts_library_path_is_kept_from_an_image(tmp_path, tool, expected):
    seen = variables_seen(tmp_path, *tool, job={"LD_LIBRARY_PATH": "/usr/local/lib"})
    assert seen.get("LD_LIBRARY_PATH") == expected


def test_bare_metal_keeps_the_jobs_library_path(tmp_path):
    seen = variables_seen(tmp_path, job={"LD_LIBRARY_PATH": "/mpi"}, image=None, preload=PRELOAD)
    assert seen["LD_LIBRARY_PATH"] == "/ours:/usr/bin:/mpi"


@pytest.mark.parametrize(("found", "expected"), [("/app/lib", "/app/lib"), ("/mpi", None)])
def test_a_rank_that_srun_starts_in_the_image_keeps_the_images_path(tmp_path, found, expected):
    job = {"HPCC_STUDY_LIBRARY_PATH": "/mpi", "LD_LIBRARY_PATH": found, "HPCC_STUDY_OWN_ROOT": "3:4"}
    seen = variables_seen(tmp_path, job=job, launcher_flags=["--container-image={image}"])
    assert seen.get("LD_LIBRARY_PATH") == expected


@pytest.mark.parametrize(
    ("job", "threads", "blas_threads"),
    [({}, "3", "3"), (USERS | {"HPCC_STUDY_SWEEPS_THREADS": "yes"}, "3", "3"), (USERS, "16", None)],
    ids=["the suite's program", "swept", "not swept"],
)
def test_swept_threads_beat_the_images(tmp_path, job, threads, blas_threads):
    seen = variables_seen(tmp_path, "OMP_NUM_THREADS=16", job=job)
    assert (seen["OMP_NUM_THREADS"], seen.get("OPENBLAS_NUM_THREADS")) == (threads, blas_threads)


@pytest.mark.parametrize(("job", "policy", "binding"), [({}, "passive", "false"), (USERS, None, "spread")])
def test_a_users_program_gets_no_setting_of_the_suites_own(tmp_path, job, policy, binding):
    own = {"HPCC_STUDY_FOR_OWN_PROGRAMS": "OMP_WAIT_POLICY=passive OMP_PROC_BIND=false"}
    seen = variables_seen(tmp_path, job=job | own | {"OMP_PROC_BIND": "spread"}, image=None)
    assert (seen.get("OMP_WAIT_POLICY"), seen["OMP_PROC_BIND"]) == (policy, binding)


def test_a_rank_of_hydra_keeps_its_connection_and_no_stray_pipe(tmp_path):
    reading, writing = os.pipe()
    with socket.socket(socket.AF_UNIX) as pmi, os.fdopen(reading), os.fdopen(writing, "w"):
        tool = "bash", "-c", "echo OPEN=$(cd /proc/$$/fd && echo *)", "-"
        files = writing, pmi.fileno()
        seen = variables_seen(tmp_path, *tool, job={"PMI_FD": str(pmi.fileno())}, open_files=files)
        assert [str(number) in seen["OPEN"].split() for number in files] == [False, True]
