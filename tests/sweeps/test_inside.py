"""Through real Slurm: a launch proves its image, which keeps its own settings, and bare metal is left alone."""

import json
import re
import subprocess

import pytest

from as_user import hpcc_study, table
from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.provision.images import build_image
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import default_cache
from outside_slurm import toml

pytestmark = pytest.mark.slow

DEFINITION = """Bootstrap: docker
From: debian:bookworm-slim
%post
    mkdir /opt/app && echo {version} >/opt/app/version
%environment
    export OMP_NUM_THREADS=16 SOLVER=image LD_LIBRARY_PATH=/opt/app/lib:$LD_LIBRARY_PATH
"""
PROGRAM = '#!/bin/sh\necho "$OMP_NUM_THREADS $SOLVER ${OMP_WAIT_POLICY-unset} $LD_LIBRARY_PATH"\n'


@pytest.fixture
def home(tmp_path):
    (tmp_path / "mine.def").write_text(DEFINITION.format(version=1))
    (tmp_path / "show").write_text(PROGRAM)
    (tmp_path / "show").chmod(0o755)
    (tmp_path / "show.toml").write_text(toml({"program": "./show", "mpi": False, "same_output": False}))
    (tmp_path / "site.toml").write_text('launcher = "srun"')
    return tmp_path


def sweep(home, runtimes, sweeps, *options, expect=0):
    for name, keys in runtimes.items():
        (home / f"{name}.toml").write_text(toml(keys))
    study = toml({"runtimes": ["native", *(f"{name}.toml" for name in runtimes)], "repetitions": 1})
    (home / "study.toml").write_text(study + "".join(f"[[sweep]]\n{toml(keys)}" for keys in sweeps))
    words = "sweep", "study.toml", "--site", "site.toml", "--out", "out", "--no-report", *options
    return hpcc_study(*words, cwd=home, expect=expect)


def image_of(runtime):
    site = load_site(None)
    return build_image(load_runtime(runtime), site.spec, find_toolchain(site)).reference


def apptainer():
    return str(find_tool("apptainer", default_cache(), "").path)


def printed(home, launch):
    (log,) = home.glob(f"out/runs/{launch}/output.log")
    return log.read_text().splitlines()[-1].split()


def test_only_a_launch_in_its_own_image_is_valid(home):
    (home / "other.def").write_text(DEFINITION.format(version=2))
    (home / "other.toml").write_text(toml({"extend": "apptainer-bind", "image": "other.def"}))

    other = image_of(str(home / "other.toml"))
    mine = {"extend": "apptainer-bind", "image": "mine.def"}
    swapping = [
        "exec",
        "{flags}",
        "{mounts}",
        "--pwd",
        "{workdir}",
        "--env=WANTED={image}",
        other,
        "{program}",
    ]
    # Like a plug-in of srun, this starts the suite's own wrapper inside the image.
    plug_in = [apptainer(), "exec", "--userns", "--bind={mount_list}", "--pwd={workdir}", "{image}"]
    runtimes = {
        "mine": mine,
        "swapped": mine | {"command": ["apptainer", *swapping]},
        "plug-in": {"image": "mine.def", "launcher_flags": plug_in},
        "ignored": {"image": "mine.def", "launcher_flags": ["--container={image}"]},
    }
    sweeps = [
        {"benchmarks": ["show.toml"], "ppn": 1},
        {"benchmarks": ["show.toml"], "ppn": 2, "threads": 1, "vary.SOLVER": ["study"]},
        {"benchmarks": ["pingpong"], "ppn": 1, "nodes": 2, "size": 8},
    ]
    sweep(home, runtimes, sweeps, "--no-check", expect=1)

    runs = table(home / "out/runs.csv")
    assert len(runs) >= 15
    assert {(run["runtime"], run["status"], run["cause"]) for run in runs} == {
        *((name, "ok", "") for name in ("native", "mine", "plug-in")),
        *((name, "invalid", "outside-image") for name in ("swapped", "ignored")),
    }
    reasons = {run["runtime"]: run["reason"] for run in runs}
    assert "bare metal" in reasons["ignored"] and "/opt/app/version has other contents" in reasons["swapped"]

    assert printed(home, "show-n1-p1-*-b1-native")[1:] == ["unset"]
    for name in ("mine", "plug-in"):
        assert printed(home, f"show-n1-p1-*-b1-{name}")[:3] == ["16", "image", "unset"]
        threads, solver, _, path = printed(home, f"show+*-b1-{name}")
        assert (threads, solver) == ("1", "study")
        hosts, *own = path.split(":")
        assert "/host-" in hosts and own[0] == "/opt/app/lib" and own[-1] == "/.singularity.d/libs"


def test_only_the_runtime_that_cannot_do_single_copy_transfers_loses_them(home):
    source = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }"
    subprocess.run(["mpicc", "-xc", "-", "-o", home / "empty"], input=source, text=True, check=True)
    (home / "empty.toml").write_text(toml({"program": "./empty"}))
    shared = {"extend": "apptainer-hybrid", "image": "mine.def"}
    runtimes = {"shared": shared, "apart": shared | {"try_flags": [["--userns"]]}}
    sweep(home, runtimes, [{"benchmarks": ["empty.toml"], "ppn": 2}], expect=1)  # The image has no MPI.
    manifest = json.loads((home / "out/manifest.json").read_text())
    assert manifest["single_copy"] == {"native": True, "shared": True, "apart": False}
    assert "single_copy" not in next(home.glob("out/runs/*-native/record.txt")).read_text()


def test_the_hybrid_image_lets_open_mpi_choose_the_fabric():
    """tests/emulated shows the traffic that follows."""

    image = image_of("apptainer-hybrid")
    said = subprocess.check_output(
        [apptainer(), "exec", "--userns", "--cleanenv", image, "ompi_info", "--all", "--parsable"], text=True
    )
    values = dict(re.findall(r":param:(\w+):value:(.*)", said))
    assert (values["pml"], values["mtl"], values["pml_ucx_devices"]) == ("", "", "any")
    assert int(values["pml_ob1_priority"]) < int(values["pml_ucx_priority"])


def test_a_later_sweep_does_not_take_an_earlier_ones_image_from_the_nodes_scratch(tmp_path):
    (tmp_path / "site.toml").write_text(f'max_nodes = 1\nnode_tmp = "{tmp_path}/scratch"')
    (tmp_path / "nothing.toml").write_text('mpi = false\nprogram = "true"\nfrom_host = ["true"]')
    study = 'runtimes = ["box.toml"]\nrepetitions = 1\n[[sweep]]\nbenchmarks = ["nothing.toml"]\nppn = 1'
    (tmp_path / "study.toml").write_text(study)
    for parent in ("apptainer-bind", "apptainer-hybrid"):
        (tmp_path / "box.toml").write_text(f'extend = "{parent}"')
        options = "--site", "site.toml", "--out", parent, "--no-report", "--no-check"
        assert "1 ok" in hpcc_study("sweep", "study.toml", *options, cwd=tmp_path)
