"""An ordinary user, with no subuid range, on a machine with no Slurm."""

import tomllib

import pytest

from sites.cluster import site_cluster
from sites.user import User

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def workstation(home):
    with site_cluster(home, "../workstation") as site:
        site.user("! grep -s researcher /etc/subuid && ! command -v sudo sbatch srun /usr/sbin/slurmd")
        yield site


def test_run_gives_an_answer_about_a_container(workstation):
    user = User(workstation, "run")
    (user.folder / "data.txt").write_text("b\na\n")
    said = user.run("run", "sort data.txt", "--repetitions=3", "--out=results/study")
    user.assert_all_ok()
    assert tomllib.loads((user.folder / "sort-study.toml").read_text())["site"] == "local"
    (row,) = (row for row in user.table("summary.csv") if row["runtime"] == "apptainer-bind")
    assert row["verdict"] and "apptainer-bind" in said.partition("9 ok")[2]
    assert not workstation.shell("pgrep -u researcher || true; find /tmp -name 'hpcc*'")


def test_sweep_runs_its_cells_of_one_node_and_says_why(workstation):
    user = User(workstation, "sweep")
    user.write({"modules": ["openmpi/5.0", "openblas/0.3"]}, nodes=[1, 2], ppn=2)
    said = " ".join(user.run("sweep", "--no-report").split())
    assert "The embedded Slurm cannot start" in said and "/etc/subuid" in said and "Left out: hpl-n2" in said
    user.assert_all_ok()
    assert {(run["nodes"], run["ranks"], run["warnings"]) for run in user.table("runs.csv")} == {
        ("1", "2", "")
    }
