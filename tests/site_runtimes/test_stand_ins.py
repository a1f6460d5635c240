"""Enroot, Pyxis, Shifter and CSCS's engine through real Slurm, with stand-ins that enter the image."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from as_user import hpcc_study, table
from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import default_cache
from outside_slurm import stand_in, toml
from own_images import run, script, small_root
from sweeps.test_inside import image_of
from sweeps.test_runtimes import documented

pytestmark = pytest.mark.slow

NAMES = ("enroot", "pyxis", "shifter", "cscs")
FROM_REGISTRY = {"image": "docker:me/app:1", "image_format": "as-is"}  # so that no registry is asked


def install_stand_ins(home, variables):
    """Return the environment that has them. `variables` are those that the tools find in the image."""
    (folder := home / "tools").mkdir()
    (folder / "srun").symlink_to(shutil.which("srun"))
    (folder / "unsquashfs").symlink_to(
        find_tool("apptainer", default_cache(), "").path.with_name("unsquashfs")
    )
    (folder / "variables.json").write_text(json.dumps(variables))
    (folder / "site-folders").write_text(f"{home}\n{default_cache()}\n")
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stand_ins.py")), str(folder)]
    for tool in ("enroot", "srun", "shifter", "shifterimg"):
        path = stand_in(folder, tool, f'exec {shlex.join(command)} {tool} "$@"')
    (home / "cscs.toml").write_text(documented("cscs.toml"))
    return os.environ | path


def sweep(home, env, runtimes, cells, site):
    for name, keys in runtimes.items():
        (home / f"my-{name}.toml").write_text(toml({"extend": name.replace("cscs", "cscs.toml")} | keys))
    study = {"runtimes": ["native", *(f"my-{name}.toml" for name in runtimes)], "repetitions": 2}
    (home / "study.toml").write_text(f"{toml(study)}[[sweep]]\n{toml(cells)}")
    (home / "site.toml").write_text(toml({"launcher": "srun"} | site))
    hpcc_study("sweep", "study.toml", "--site", "site.toml", "--out", "out", "--no-report", cwd=home, env=env)
    runs = table(home / "out/runs.csv")
    assert len(runs) == 2 * (1 + len(runtimes))
    assert [(each["run_id"], each["reason"]) for each in runs if each["status"] != "ok"] == []


def test_each_runs_a_bundle_that_has_no_bash(tmp_path):
    root = small_root(tmp_path / "bundle/rootfs")
    script(root / "opt/app/show", 'echo "$COLOUR $SHAPE $LANG $(cat /data/in)"; ! true 2>&- >/data/out')
    (root / "data").mkdir()
    variables = {
        "COLOUR": "red",
        "SHAPE": "round",
        "LANG": "xx_YY",
        "PATH": "/opt/app:/bin",
        "TMPDIR": "/none",
    }
    config = {"root": {"path": "rootfs"}, "process": {"env": [f"{k}={v}" for k, v in variables.items()]}}
    (tmp_path / "bundle/config.json").write_text(json.dumps(config))
    env = install_stand_ins(tmp_path, variables)
    shutil.copytree(root, tmp_path / "tools/registry", symlinks=True)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/in").write_text("mounted")
    script(tmp_path / "tools/bin/show", "echo host")
    (tmp_path / "show.toml").write_text(toml({"program": "show", "mpi": False, "same_output": False}))

    own = {"image": "bundle", "mounts": [f"{tmp_path}/data:/data:ro"]}
    runtimes = dict.fromkeys(NAMES, own) | {"shifter": own | FROM_REGISTRY}
    sweep(
        tmp_path,
        env,
        runtimes,
        {"benchmarks": ["show.toml"], "ppn": 2},
        {"max_nodes": 1, "env.SHAPE": "square"},
    )

    for name in NAMES:
        (folder,) = tmp_path.glob(f"out/runs/*-b1-my-{name}")
        assert (folder / "output.log").read_text().count("red square xx_YY mounted\n") == 2, name
        assert "variable\tLANG\t=xx_YY\n" in (folder / "launch-facts.txt").read_text(), name
    events = (tmp_path / "tools/log").read_text().splitlines()
    assert len([line for line in events if " pull " in line]) == 1
    unpacked = [line for line in events if " unpack pyxis_" in line]
    assert len(unpacked) == len(set(unpacked)) == 2  # once in the checking job, and once in the measuring one
    assert not list(tmp_path.glob("tools/data/*/pyxis_*"))


@pytest.mark.long
def test_each_runs_hpl_on_two_nodes(tmp_path):
    env = install_stand_ins(tmp_path, {})
    build = ["unshare", "--map-root-user", "apptainer", "build", "--sandbox"]
    run(*build, tmp_path / "tools/registry", image_of("apptainer-hybrid"))
    runtimes = {name: {} for name in NAMES} | {"shifter": FROM_REGISTRY}
    sweep(
        tmp_path, env, runtimes, {"benchmarks": ["hpl"], "nodes": 2, "ppn": 1, "size": 300}, {"max_nodes": 2}
    )
    seen = {row.pop("run_id"): tuple(row.values()) for row in table(tmp_path / "out/environment.csv")}
    assert len(set(seen.values())) == 1
    for name in NAMES:
        (facts,) = tmp_path.glob(f"out/runs/*-b1-my-{name}/launch-facts.txt")
        assert re.search(r"(?m)^library\t.*/libmpi.*\t[0-9a-f]{16}$", facts.read_text()), name


def test_the_embedded_cluster_refuses_plug_ins_that_it_lacks(tmp_path):
    (tmp_path / "site.toml").write_text('launcher = "srun"')
    for name, reason in (("slurm-oci", "Slurm would ignore --container"), ("pyxis", "no plug-in Pyxis")):
        assert reason in hpcc_study("runtimes", "check", name, "--site", "site.toml", cwd=tmp_path, expect=1)
