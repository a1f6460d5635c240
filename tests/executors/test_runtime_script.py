"""A runtime only builds a command, so it is tested against the exact argument list."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.config.mpi import default_mpi
from hpcc_study.config.runtime import Runtime, load_runtime
from hpcc_study.config.runtime_keys import Mount, RuntimeFile
from hpcc_study.config.source import Source
from hpcc_study.executors.runtime_script import runtime_script
from hpcc_study.provision.images import Image
from hpcc_study.provision.runtimes import BuiltRuntime
from hpcc_study.provision.tools import Tool
from hpcc_study.resources import SLURM_SCRIPTS

CPU = str(min(os.sched_getaffinity(0)))


def arguments(home, runtime, variables=(), shown='"$@"', **built):
    """What the runtime's tool is called with when rank.sh starts a rank."""
    (home / "slurm_scripts/runtimes").mkdir(parents=True, exist_ok=True)
    (home / "cpus").write_text(f"{CPU}\n")
    (home / "node-root").write_text("1:2\n")
    (tool := home / "tool").write_text(f"#!/bin/sh\nprintf '%s\\0' {shown}\n")
    tool.chmod(0o755)
    script = runtime_script(
        BuiltRuntime(runtime, "/programs", Tool(tool, private=False), **built), default_mpi(), True
    )
    (home / f"slurm_scripts/runtimes/{runtime.name}.sh").write_text(script)
    env = {
        "PATH": os.environ["PATH"],
        "SLURM_PROCID": "0",
        "SLURM_JOB_ID": "7",
        "HPCC_STUDY_JOB": "7",
        "PMIX_RANK": "0",
        "OPAL_PREFIX": "/site/openmpi",
        "OMPI_MCA_pml": "ob1",
        "MY_SECRET": "1",
    }
    env |= {
        "HPCC_STUDY_SCRIPTS": str(home / "slurm_scripts"),
        "HPCC_STUDY_TMP": str(home),
        "HPCC_STUDY_STEP": "1",
        "HPCC_STUDY_MARK": "1000000007",
        **dict(variables),
    }
    command = ["bash", SLURM_SCRIPTS / "node/rank.sh", runtime.name, "1", "3", "0-0", "+hpcc", "+hpl"]
    return os.fsdecode(subprocess.check_output(command, env=env, cwd="/")).split("\0")[:-1]


def test_apptainer(tmp_path):
    built = {"image": Image("/my image.sif", "0" * 64), "mounts": [Mount("/a b", "/c")]}
    assert arguments(tmp_path, load_runtime("isolate-ipc"), **built) == [
        *("exec", "--ipc", "--bind", "/a b:/c", "--bind", "/:/", "--bind", f"{tmp_path}:{tmp_path}"),
        *("--pwd", "/", "/my image.sif", "env"),
        *(f"{library}_NUM_THREADS=3" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")),
        *("/programs/hpcc", "hpl"),
    ]


@pytest.mark.parametrize(
    ("jobs", "launchers", "with_image", "without"),
    [
        ("/blas", "/blas", "/blas", "/blas"),
        ("/blas", "/mpi", "/blas", "/blas:/mpi"),
        ("/blas", "", "/blas", "/blas"),
        ("", "/mpi", "unset", "/mpi"),
        ("", "", "unset", "unset"),
    ],
)
def test_the_jobs_library_path_comes_before_the_launchers(tmp_path, jobs, launchers, with_image, without):
    variables = {"HPCC_STUDY_LIBRARY_PATH": jobs, "LD_LIBRARY_PATH": launchers}
    seen = (tmp_path, load_runtime("apptainer-hybrid"), variables, '"${LD_LIBRARY_PATH-unset}"')
    (tools_path,) = arguments(*seen, image=Image("/i.sif", "0" * 64))
    assert tools_path.removesuffix(":/end-of-the-hosts-path") == with_image
    assert arguments(*seen) == [without]


def test_a_read_only_mount_uses_the_tools_own_flag(tmp_path):
    mounts = [Mount.parse(text) for text in ("/data:/data:ro", "/in:ro", "/a:/b:rw")]
    built = {"image": Image("/i.sif", "0" * 64), "mounts": mounts}
    words = arguments(tmp_path, load_runtime("apptainer-bind"), **built)
    assert {"/data:/data:ro", "/in:/in:ro", "/a:/b"} <= set(words)


def test_docker_gets_the_ranks_cpus_user_limits_and_variables(tmp_path):
    words = arguments(tmp_path, load_runtime("docker-hybrid"), image=Image("/hybrid.tar", "ab" * 32))
    memlock = subprocess.check_output(["bash", "-c", "ulimit -l"], text=True).strip()
    assert {
        f"--cpuset-cpus={CPU}",
        f"--user={os.getuid()}:{os.getgid()}",
        f"--ulimit=memlock={-1 if memlock == 'unlimited' else int(memlock) * 1024}",
        "--ipc=host",
        "--env=PMIX_RANK",
        "--env=OMPI_MCA_pml",
        "--env=OMP_NUM_THREADS",
        "localhost/hpcc-study:" + "ab" * 8,
    } <= set(words)
    assert not {"--env=MY_SECRET", "--env=PATH"} & set(words)
    assert words[-2:] == ["/programs/hpcc", "hpl"]


@pytest.mark.parametrize(("name", "passed"), [("docker-bind", True), ("docker-hybrid", False)])
def test_the_hosts_prefix_stays_out_of_an_image_with_its_own_mpi(tmp_path, name, passed):
    words = arguments(tmp_path, load_runtime(name), image=Image("/image.tar", "ab" * 32))
    assert ("--env=OPAL_PREFIX" in words) is passed


def test_apptainer_keeps_its_instances_in_the_jobs_scratch_folder():
    script = runtime_script(BuiltRuntime(load_runtime("apptainer-hybrid"), "/programs"), None, True)
    assert 'export APPTAINER_CONFIGDIR="$HPCC_STUDY_TMP"/apptainer\n' in script


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("words")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text("a $(`'\"\\\n*;%!{}#~", max_size=8), max_size=4))
def test_any_text_stays_one_word(home, texts):
    escaped = [text.replace("{", "{{").replace("}", "}}") for text in texts]
    spec = RuntimeFile(command=["tool", *escaped, "{program}"], env={"A": "".join(texts)})
    expected = [*texts, "env", f"A={''.join(texts)}", "/programs/hpcc", "hpl"]
    assert arguments(home, Runtime("x", Source(home), spec)) == expected


@pytest.mark.parametrize(
    ("name", "vendor", "flags"),
    [
        ("apptainer-hybrid", "nvidia", ["--nv"]),
        ("singularity-bind", "amd", ["--rocm"]),
        ("docker-bind", "nvidia", ['--gpus="device=2,3"']),
        (
            "docker-hybrid",
            "amd",
            ["--device=/dev/kfd", "--device=/dev/dri", "--env=ROCR_VISIBLE_DEVICES=2,3", "--group-add=video"],
        ),
        ("podman", "nvidia", ["--device=nvidia.com/gpu=all", "--env=CUDA_VISIBLE_DEVICES"]),
    ],
)
def test_gpus_add_exactly_their_flags(tmp_path, name, vendor, flags):
    runtime, job = load_runtime(name), {"SLURM_JOB_GPUS": "2,3"}
    image = Image("/image.sif", "0" * 64)
    without = arguments(tmp_path, runtime, job, image=image)
    given = arguments(tmp_path, runtime, job, image=image, gpu_flags=runtime.spec.gpu_flags[vendor])
    assert [word for word in given if word not in without and "tether" not in word] == flags
    assert given.index(flags[0]) < given.index("/programs/hpcc") - 1


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12))
@settings(max_examples=15, deadline=None)
def test_a_program_in_a_file_gets_its_words_unchanged(tmp_path_factory, text):
    home, value = tmp_path_factory.mktemp("file"), f"it's \\ $HOME\n{text}"
    keys = {"command": ["tool", "{program}"], "program_in_file": True, "env": {"A": value}}
    runtime = Runtime("mine", load_runtime("native").source, RuntimeFile.model_construct(**keys))
    shell, file = arguments(home, runtime)
    (home / "env").write_text("#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
    (home / "env").chmod(0o755)
    said = subprocess.check_output([f"/bin/{shell}", file], env={"PATH": str(home)})
    assert os.fsdecode(said).split("\0")[:-1] == [f"A={value}", "/programs/hpcc", "hpl"]
