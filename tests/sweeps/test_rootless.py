"""Podman, podman-hpc and gVisor, in the hands of an ordinary user with a subuid range."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from as_user import hpcc_study, table, write_study
from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.provision.images import build_image
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import default_cache
from outside_slurm import unprivileged

pytestmark = pytest.mark.slow

PODMANS = ["podman", "podman-hpc"]


class User:
    def __init__(self, home, command):
        self.home, (*become, python) = home, command[: command.index("-m")]
        (home / "bin").mkdir()
        shutil.copy(Path(sys.executable).with_name("fuse-overlayfs-wrap"), home / "bin")
        (home / "bin/podman-hpc").write_text(f"#!{python}\nfrom podman_hpc.podman_hpc import main\nmain()\n")
        (home / "bin/podman-hpc").chmod(0o755)
        own = ["env", f"PATH={home}/bin:/usr/bin:/bin", f"SCRATCH={home}", "USER=nobody"]
        self.command = [
            *(word for word in become if "SLURM_CONF" not in word),
            *own,
            python,
            "-m",
            "hpcc_study",
        ]
        if os.geteuid() == 0:  # The account gets its ranges in a mount namespace of the test's own.
            (home / "ranges").write_text("nobody:200000:65536\n")
            give = 'mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && exec "$@"'
            self.command[:0] = ["unshare", "--mount", "sh", "-c", give, home / "ranges"]
        site = load_site(None)
        self.images = "[build.images]\n"
        for definition, runtime in (("hybrid.Dockerfile", "podman"), ("bind.def", "docker-bind")):
            file = build_image(load_runtime(runtime), site.spec, find_toolchain(site)).file
            self.images += f'"{definition}" = "{shutil.copyfile(file, home / file.name)}"\n'

    def run(self, *arguments, site='scheduler = "local"'):
        (self.home / "site.toml").write_text(f"{site}\n{self.images}")
        return hpcc_study(*arguments, "--site", "site.toml", cwd=self.home, command=self.command)


@pytest.fixture(scope="module")
def user():
    with unprivileged() as (home, command):
        yield User(home, command)


def test_both_podmans_run_mpi_and_leave_nothing(user):
    folders = set(Path("/tmp").glob("hpcc-*"))
    said = user.run("sweep", write_study(user.home, ["native", *PODMANS]), "--out=mpi", "--no-report")

    runs = table(user.home / "mpi/runs.csv")
    assert [(run["status"], run["warnings"], run["ranks"]) for run in runs] == [("ok", "", "2")] * 3
    assert len({row["cpu_masks"] for row in table(user.home / "mpi/environment.csv")}) == 1
    # Only ranks in one container can read each other's memory.
    assert "podman: single-copy" in said and "podman-hpc: single-copy" not in said
    # Podman waits for 20 s if its own clean-up fails, as it does under a long path.
    walls = [
        line for file in user.home.glob("mpi/runs/*/launch.txt") for line in file.read_text().splitlines()
    ]
    assert max(int(line.split()[1]) for line in walls if line.startswith("wall_us")) < 19e6
    owner = user.home.stat().st_uid
    assert [path for path in set(Path("/tmp").glob("hpcc-*")) - folders if path.stat().st_uid == owner] == []
    assert subprocess.run(["pgrep", "-f", f"{user.home}|^podman pause", "-u", str(owner)]).returncode == 1


def test_gvisor_runs_a_program_on_its_own_kernel(user):
    (user.home / "kernel.toml").write_text(
        'program = "/bin/sh"\narguments = ["-c", "cat /proc/version; echo \\"it\'s $0\\" >kept", "a \\"b\\""]\n'
        "mpi = false\nsame_output = false\n"
    )
    (user.home / "g.toml").write_text(
        'runtimes = ["native", "gvisor"]\nrepetitions = 1\n[[sweep]]\nbenchmarks = ["kernel.toml"]\nppn = 1\n'
    )
    user.run("sweep", "g.toml", "--out=plain", "--no-report")
    assert [run["status"] for run in table(user.home / "plain/runs.csv")] == ["ok", "ok"]
    for runtime, is_hosts in (("native", True), ("gvisor", False)):
        (folder,) = user.home.glob(f"plain/runs/*-{runtime}")
        assert (folder / "kept").read_text() == 'it\'s a "b"\n'
        said = "".join(file.read_text() for file in folder.glob("*.log"))
        assert "Linux version" in said and (os.uname().release in said) == is_hosts


@pytest.mark.long
@pytest.mark.parametrize(
    "site", ['scheduler = "local"', "", 'launcher = "srun"'], ids=["local", "mpirun", "srun"]
)
def test_all_pass_the_check(user, site):
    said = user.run("runtimes", "check", *PODMANS, "gvisor", "--timeout=90", site=site)
    assert said.count("ok      CPU masks") == 3 and said.count("ok      one world") == 2


@pytest.mark.long
def test_the_podmans_take_turns(user):
    study = write_study(user.home, ["native", *PODMANS])
    study.write_text(study.read_text() + "rounds = 5\n")
    user.run("sweep", study, "--out=turns", "--no-report")
    runs = table(user.home / "turns/runs.csv")
    assert {(run["status"], run["warnings"], run["interleaving"]) for run in runs} == {("ok", "", "rounds")}


@pytest.mark.long
def test_all_start_cold_and_leave_nothing(user):
    shutil.copy(find_tool("crane", default_cache()).path, user.home / "bin")
    study = write_study(
        user.home,
        ["native", *PODMANS, "gvisor"],
        top='repetitions = 1\nimage = "bind.def"',
        benchmarks=["cold-pull-sized", "cold-file-sized"],
        size=1024,
    )
    user.run("sweep", study, "--out=cold", "--no-report")
    assert [(run["status"], run["warnings"]) for run in table(user.home / "cold/runs.csv")] == [
        ("ok", "")
    ] * 8
    owner = str(user.home.stat().st_uid)
    assert subprocess.run(["pgrep", "-f", f"{user.home}|^podman pause", "-u", owner]).returncode == 1
    assert not list(Path("/tmp").glob(f"hpcc-*/hpcc-study-{owner}/job-*/cold-*"))


@pytest.mark.long
def test_a_mask_that_the_tool_resets_is_set_again(tmp_path):
    one = min(os.sched_getaffinity(0))
    for name, pins in (("loose", "false"), ("pinned", "true")):
        (tmp_path / f"{name}.toml").write_text(
            f'command = ["taskset", "-c", "{one}", "{{program}}"]\npin_inside = {pins}'
        )
    said = hpcc_study(
        "runtimes", "check", "loose.toml", "pinned.toml", "--site=local", cwd=tmp_path, expect=1
    )
    loose, _, pinned = said.partition("pinned:")
    assert "set pin_inside = true" in loose and "ok      CPU masks" in pinned
