"""Sites whose Slurm answers cannot be had on one small machine. Scripts stand in for its commands."""

import json
import os
import tomllib

import pytest

from as_user import hpcc_study
from outside_slurm import stand_in, toml

USUAL = "cpu*|n01|2|16|1|32|131072|(null)|1-00:00:00\ncpu*|n02|2|16|1|32|131072|(null)|1-00:00:00"
FLAT = "cpu*|n01|16|1|1|16|31000|(null)|infinite\ncpu*|n02|16|1|1|16|31000|(null)|infinite"
RESERVED = "NodeName=n01 CPUAlloc=0 CPUEfctv=30 CPUTot=32 CoreSpecCount=2 CPUSpecList=15,31"


class Site:
    def __init__(self, folder, keys=None, listing=USUAL, shown="", sbatch="echo 123", **cells):
        self.folder = folder
        note = f'echo "${{0##*/}} $*" >>{folder}/calls; '
        stand_in(folder, "sinfo", f"{note}echo '{listing}'")
        stand_in(folder, "scontrol", f"{note}echo 'MaxArraySize = 1001 {shown}'")
        stand_in(folder, "squeue", note)
        self.env = os.environ | stand_in(folder, "sbatch", note + sbatch)
        cells = {"benchmarks": ["hpl"], "nodes": [1], "ppn": [2], "memory": "50%"} | cells
        (folder / "study.toml").write_text(f'runtimes = ["native"]\ncontrol = true\n[[sweep]]\n{toml(cells)}')
        (folder / "site.toml").write_text(toml(keys or {}))

    def run(self, command, *options, expect=0):
        files = ("study.toml", "--site", "site.toml")
        return hpcc_study(command, *files, *options, cwd=self.folder, env=self.env, expect=expect)

    def plan(self):
        return json.JSONDecoder().raw_decode(self.run("plan", "--json"))[0]

    def script(self):
        return min(self.folder.glob("results/study/slurm_scripts/*.sh")).read_text()

    def options(self):
        return [line[8:] for line in self.script().splitlines() if line.startswith("#SBATCH")]


def test_every_command_goes_to_the_other_cluster(tmp_path):
    site = Site(
        tmp_path, {"sbatch": ["--clusters=beta"]}, "CLUSTER: beta\ncpu*|b01|2|8|1|16|65536|(null)|1:00:00"
    )
    assert site.plan()["cells"][0]["threads"] == 8
    site.run("plan")
    for command in ("status", "cancel"):
        hpcc_study(command, "results/study", cwd=tmp_path, env=site.env)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert {call.split()[0] for call in calls} == {"sinfo", "scontrol", "squeue"}
    assert all("--clusters=beta" in call for call in calls)


@pytest.mark.parametrize(
    ("keys", "shown", "gib", "options"),
    [
        ({"sbatch": ["--mem=8G"]}, "", 8, ["--mem=8G"]),
        ({"sbatch": ["--mem-per-cpu=1G"]}, "", 32, ["--mem-per-cpu=1G"]),
        ({"sbatch": ["--mem-bind=local"]}, "", 128, ["--mem=0", "--mem-bind=local"]),
        ({"request_memory": False}, "DefMemPerCPU=2048", 64, []),
        ({}, "MemSpecLimit=8192", 120, ["--mem=0"]),
    ],
)
def test_sizes_follow_the_memory_that_a_job_gets(tmp_path, keys, shown, gib, options):
    site = Site(tmp_path, keys, shown=shown)
    assert site.plan()["node_memory_bytes"] == gib << 30
    assert [option for option in site.options() if option.startswith("--mem")] == options


@pytest.mark.parametrize(
    ("refused", "fix"),
    [
        ("grep -q -e --mem", "request_memory = false"),
        ("grep -q -e --exclusive", "exclusive = false"),
        ("awk -F= '/--time/ { exit $2 <= 45 }'", 'max_time = "45m"'),
    ],
)
def test_a_refused_header_names_the_key_to_set_and_that_cures_it(tmp_path, refused, fix):
    site = Site(
        tmp_path, sbatch=f'! {refused} "${{@: -1}}" || {{ echo "sbatch: error: not here" >&2; exit 1; }}'
    )
    for command in ("doctor", "sweep"):
        said = site.run(command, expect=1)
        assert "not here" in said and fix in said
    (tmp_path / "site.toml").write_text(fix)
    assert "Slurm would take a job" in site.run("doctor")
    assert all(
        "--test-only" in call for call in (tmp_path / "calls").read_text().splitlines() if "sbatch" in call
    )


def test_reserved_cores_are_left_alone(tmp_path):
    site = Site(tmp_path, {"exclusive": False}, shown=RESERVED, ppn=[2, 32])
    planned = site.plan()
    assert [(cell["ppn"], cell["threads"]) for cell in planned["cells"]] == [(2, 15)]
    assert "only 30 hardware threads" in planned["left_out"][0]["reason"]
    assert "--mincpus=30" in site.options() and '"2 0 15 1"' in site.script()


@pytest.mark.parametrize(
    ("option", "options"),
    [
        ("--exclude=n03", {"--exclude=n03"}),
        ("--nodelist=n01", {"--nodelist=n01", "--exclude=n02,n03"}),
        ("--nodelist=n01,n02", {"--exclude=n03"}),
    ],
)
def test_the_plan_is_for_the_nodes_that_the_options_leave(tmp_path, option, options):
    site = Site(tmp_path, {"sbatch": [option]}, f"{USUAL}\ncpu*|n03|2|32|1|64|524288|(null)|1-00:00:00")
    planned = site.plan()
    assert (planned["cells"][0]["size"], planned["warnings"]) == (92_200, [])
    assert {text for text in site.options() if text.startswith(("--exclude", "--nodelist"))} == options


def test_a_federation_is_told_to_keep_the_jobs_on_this_cluster(tmp_path):
    site = Site(tmp_path, shown="ClusterName=alpha Sibling: beta")
    stand_in(tmp_path, "sinfo", f"echo '{USUAL}'; [[ $SINFO_LOCAL ]] || echo 'cpu*|b|1|1|1|1|9|(null)|1:00'")
    assert site.plan()["warnings"] == []
    assert "--clusters=alpha" in site.options()


def test_a_block_with_more_steps_than_a_job_may_have_is_refused(tmp_path):
    said = Site(tmp_path, shown="MaxStepCount=4").run("sweep", expect=1)
    assert "needs 5 steps, and Slurm's MaxStepCount is 4" in said


def test_folders_that_each_job_gets_anew_are_refused(tmp_path):
    (tmp_path / "job_container.conf").write_text(f"# Dirs=/\nBasePath=/var/jobs Dirs=/dev/shm,{tmp_path}\n")
    site = Site(tmp_path, shown=f"JobContainerType=job_container/tmpfs SLURM_CONF={tmp_path}/slurm.conf")
    assert f"an empty {tmp_path} of its own" in " ".join(site.run("doctor", expect=1).split())

    site = Site(tmp_path, shown="NamespaceType=namespace/tmpfs")
    (study := tmp_path / "study.toml").write_text(
        study.read_text().replace('"native"', '"native", "docker-bind"')
    )
    assert "its daemon does not see the /tmp" in site.run("plan", expect=2)


def test_too_few_nodes_are_left(tmp_path):
    site = Site(tmp_path, {"sbatch": ["--exclude=n02"]}, nodes=[2])
    assert "only 1 node(s) can be used" in site.run("plan", expect=2)


def test_a_flat_shape_is_doubted_and_the_true_one_is_taken(tmp_path):
    site = Site(tmp_path, listing=FLAT)
    assert "likely not their real shape" in site.plan()["warnings"][0]
    assert "16 x 1 x 1" in hpcc_study("init", "new", cwd=tmp_path, env=site.env)
    assert "sockets" not in tomllib.loads((tmp_path / "new/site.toml").read_text())
    (tmp_path / "site.toml").write_text(toml({"sockets": 1, "cores_per_socket": 8, "threads_per_core": 2}))
    assert site.plan()["warnings"] == []


@pytest.mark.parametrize(
    "shape", ["1|2|1|2|4096", "2|8|2|32|65536", "2|24|1|48|196608", "2|96|2|384|1572864"]
)
@pytest.mark.parametrize(("count", "limit"), [(1, "infinite"), (2, "30:00")])
def test_the_first_study_is_affordable_and_gets_no_warning(tmp_path, shape, count, limit):
    site = Site(tmp_path, listing="\n".join(f"cpu*|n{n}|{shape}|(null)|{limit}" for n in range(count)))
    for name in ("study.toml", "site.toml"):
        (tmp_path / name).unlink()
    hpcc_study("init", cwd=tmp_path, env=site.env)
    planned = site.plan()
    assert planned["node_hours"] <= 2 and (planned["warnings"], planned["left_out"]) == ([], [])
    assert len({cell["benchmark"] for cell in planned["cells"]}) == 6
