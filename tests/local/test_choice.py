"""The shape of the site `local`, and when it is chosen."""

import json
import os
import subprocess
import sys
import tomllib

import pytest

from hpcc_study.commands.run import OneCommand, write_study
from hpcc_study.errors import InputError
from hpcc_study.executors import choose
from hpcc_study.executors.local.discover import even_topology
from plan.desk import Desk, toml

STUDY = '[[sweep]]\nbenchmarks = ["hpl"]\nsize = 200\nppn = 1\nthreads = 1\n'


def listing(sockets, domains, cores, threads):
    """Return lscpu's rows. As in Linux, the second threads of the cores come after all the first ones."""
    places = [(socket, socket * domains + n) for socket in range(sockets) for n in range(domains)]
    rows = [f"{socket},{domain},{domain * cores + n}" for socket, domain in places for n in range(cores)]
    return "# Socket,Node,Core,CPU\n" + "".join(f"{row},{cpu}\n" for cpu, row in enumerate(rows * threads))


@pytest.mark.parametrize(
    ("text", "allowed", "expected"),
    [
        (listing(2, 2, 4, 2), range(32), (2, 4, 8, 2)),
        (listing(2, 2, 4, 2), range(16), (2, 4, 8, 1)),
        (listing(2, 2, 4, 2), [4, 5, 20, 21], (1, 1, 2, 2)),
        ("0,,0,0\n0,,1,1\n", range(2), (1, 1, 2, 1)),  # a kernel without NUMA
        (listing(2, 1, 4, 1), range(7), None),
        ("0,0,0,0\n0,0,0,1\n0,0,1,2\n", range(3), None),  # an efficiency core
        ("", range(2), None),
    ],
)
def test_the_shape_is_that_of_the_allowed_cpus(text, allowed, expected):
    found = even_topology(text, set(allowed))
    assert (found and tuple(found.model_dump().values())) == expected


def plan(folder, *options, runtimes=("native",), nodes=(1, 2)):
    (desk := Desk(folder)).write("mine.toml", f"{toml({'runtimes': runtimes})}\n{STUDY}nodes = {list(nodes)}")
    return desk.run("plan", "mine.toml", "--json", *options)


def test_it_has_all_the_cpus_and_leaves_out_cells_of_several_nodes(tmp_path):
    planned = json.loads(plan(tmp_path, "--site", "local").out)
    assert (planned["cluster"], len(planned["cells"])) == ("local", 1)
    assert planned["left_out"] == [{"cell": "hpl-n2", "reason": "the site 'local' is one node"}]
    site = json.loads((tmp_path / "results/mine/manifest.json").read_text())["site"]
    assert site["sockets"] * site["cores_per_socket"] * site["threads_per_core"] == len(
        os.sched_getaffinity(0)
    )
    assert all("#SBATCH" not in file.read_text() for file in tmp_path.glob("results/mine/slurm_scripts/*.sh"))


@pytest.mark.parametrize("key", [{"partition": "a"}, {"launcher": "srun"}, {"sockets": 2}])
def test_a_key_of_a_cluster_is_refused(tmp_path, key):
    (tmp_path / "site.toml").write_text(toml({"scheduler": "local"} | key))
    done = plan(tmp_path, "--site", "site.toml")
    assert done.status == 2 and f"site.toml, line 2: key '{min(key)}'" in done.err


def test_a_private_network_never_touches_the_machine(tmp_path):
    done = plan(tmp_path, "--site", "local", runtimes=["native", "apptainer-vxlan"])
    assert done.status == 2 and "its network needs the nodes of a cluster" in done.err


def test_it_stands_in_for_an_embedded_slurm_that_cannot_start(tmp_path, monkeypatch):
    assert json.loads(plan(tmp_path / "able").out)["cluster"] == "embedded"
    monkeypatch.setattr(choose, "why_cannot_start", lambda: "There is no range.")
    planned = json.loads(plan(tmp_path / "unable").out)
    assert planned["cluster"] == "local"
    assert any("on the site 'local'. There is no range." in text for text in planned["warnings"])
    assert "There is no range." in plan(tmp_path / "no cell", nodes=[2]).err
    (tmp_path / "site.toml").write_text('scheduler = "slurm"')
    assert json.loads(plan(tmp_path, "--site", "site.toml").out)["cluster"] == "embedded"


def test_init_writes_a_study_that_fits_it(tmp_path, monkeypatch):
    monkeypatch.setattr(choose, "why_cannot_start", lambda: "There is no range.")
    desk = Desk(tmp_path)
    assert "There is no range." in desk.run("init").err
    planned = json.loads(desk.run("plan", "study.toml", "--site", "site.toml", "--json").out)
    assert (planned["cluster"], len(planned["cells"]), planned["left_out"]) == ("local", 6, [])


def test_a_machine_that_refuses_namespaces_is_recognised():
    """As in a container, this root may make none."""
    ask = "from hpcc_study.executors.embedded_trial import why_cannot_start; print(why_cannot_start())"
    confined = ["unshare", "--map-root-user", "setpriv", "--bounding-set=-sys_admin"]
    said = subprocess.check_output([*confined, sys.executable, "-c", ask], text=True)
    assert said.startswith("This machine refuses its namespaces: unshare")


@pytest.mark.parametrize(
    ("keys", "site"),
    [
        ({}, "local"),
        ({"runtimes": ["podman"], "mpi": True, "ppn": 2}, "local"),
        ({"nodes": 2}, None),
        ({"runtimes": ["docker-bind"]}, None),
        ({"runtimes": ["apptainer-vxlan"]}, None),
        ({"runtimes": ["pod"]}, None),
        ({"site": "mine.toml"}, "mine.toml"),
    ],
)
def test_run_names_its_site(tmp_path, monkeypatch, keys, site):
    monkeypatch.chdir(tmp_path)
    study, _ = write_study(OneCommand(["sort a"], **keys))
    assert tomllib.loads(study.read_text()).get("site") == site


def test_run_keeps_a_study_that_names_no_site_and_never_takes_another_site_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study, _ = write_study(OneCommand(["sort a"], site="mine.toml"))
    assert write_study(OneCommand(["sort a"], site="other.toml")) == (study, [])
    with pytest.raises(InputError, match="says something else"):
        write_study(OneCommand(["sort a"]))
    study.write_text(earlier := study.read_text().replace('site = "mine.toml"\n', ""))
    assert write_study(OneCommand(["sort a"])) == (study, [])
    assert study.read_text() == earlier
