"""The limits of QOS and accounts, and what only the accounts still know of a job."""

import pytest

from outside_slurm import wait_for
from sites.cluster import site_cluster
from sites.user import QUICK, User

pytestmark = [pytest.mark.slow, pytest.mark.long]

PARTITION = "scontrol update PartitionName=compute"
OPTICS = """sacctmgr -i add account science && sacctmgr -i add account optics parent=science &&
    sacctmgr -i add user researcher account=optics"""
SHORT = "sacctmgr -i add qos short && sacctmgr -i modify user researcher set qos+=short"


def test_a_long_study_is_packed_into_the_qos(home):
    with site_cluster(home, "qos-limits") as site:
        user = User(site, "packed")
        user.write(study={"repetitions": 200})
        assert "a job may have 1 node(s) for 10 minutes, and 2 job(s) may be in the queue" in user.run(
            "doctor"
        )
        assert user.plan()["jobs"] > 2
        user.run("sweep", *QUICK, "--yes", "--detach", status=None)
        assert {job["Timelimit"] for job in user.jobs()} == {"00:10:00"}
        assert len(site.jobs()) == 2 and "QOSMax" not in site.shell("squeue --format=%r")


@pytest.mark.parametrize(
    ("profile", "source"),
    [("qos-limits", "the QOS 'normal'"), ("association-limits", "the account 'physics'")],
)
def test_too_many_nodes_are_refused_with_the_limits_source(home, profile, source):
    with site_cluster(home, profile) as site:
        user = User(site, "nodes")
        user.write(nodes=2)
        assert source in user.run("doctor", status=1) and source in user.run("sweep", status=2)
        assert user.jobs() == []


@pytest.mark.parametrize(
    ("profile", "change", "keys", "fix"),
    [
        ("submit-filter", "", {}, 'account = "physics" and request_memory = false'),
        ("submit-filter", "", {"account": "other", "request_memory": False}, 'account = "physics"'),
        ("qos-limits", "", {"qos": "nonesuch"}, 'qos = "normal"'),
        ("qos-limits", f"{PARTITION} State=INACTIVE", {}, "'partition'"),
        ("qos-limits", f"{PARTITION} State=DOWN", {}, "it is down"),
        ("qos-limits", f"{PARTITION} DenyAccounts=physics", {}, "does not admit the account 'physics'"),
        ("qos-limits", f"{OPTICS} && {PARTITION} AllowAccounts=science", {}, 'account = "optics"'),
        ("qos-limits", f"{PARTITION} DenyQos=normal", {}, "does not admit the QOS 'normal'"),
        ("qos-limits", f"{SHORT} && {PARTITION} AllowQos=short", {}, 'qos = "short"'),
        (
            "qos-limits",
            f"{PARTITION} MaxMemPerNode=1200",
            {"sbatch": ["--mem=2G"]},
            "more than a job may have",
        ),
        ("memory-per-cpu", "", {"sbatch": ["--mem-per-cpu=2500"]}, "more than a job may have"),
        ("qos-limits", "sacctmgr -i modify qos normal set MaxTRESPerNode=cpu=1", {}, "needs whole nodes"),
        ("qos-limits", "sacctmgr -i modify qos normal set MaxJobsPerUser=0", {}, "no job"),
        ("qos-limits", "sacctmgr -i modify qos normal set MaxSubmitJobsPerUser=0", {}, "no job"),
        ("qos-limits", "sacctmgr -i modify user researcher set GrpTRES=cpu=0", {}, "no job"),
        ("qos-limits", "sacctmgr -i modify qos normal set MinTRESPerJob=mem=9G", {}, "'qos'"),
        ("memory-per-cpu", "", {"sbatch": ["--mem=0"]}, "more than a job may have"),
        ("mixed-partition", "", {"sbatch": ["--gres=gpu:1"]}, "'sbatch'"),
    ],
)
def test_doctor_passes_no_study_that_cannot_start(home, profile, change, keys, fix):
    with site_cluster(home, profile) as site:
        site.shell(change)
        user = User(site, "refused")
        user.write(keys)
        assert fix in user.run("doctor", status=1).partition("FAILED")[2]
        assert user.jobs() == []


def test_sizes_follow_the_memory_that_slurm_makes_of_too_much_for_a_cpu(home):
    with site_cluster(home, "memory-per-cpu") as site:
        user = User(site, "spread")
        user.write({"sbatch": ["--mem-per-cpu=1400"]})
        asked = "sbatch --hold --mem-per-cpu=1400 --wrap true >/dev/null && squeue --noheader --format=%m"
        assert site.user(asked).strip() == "700M"
        assert user.plan()["node_memory_bytes"] == 2 * 700 << 20


def test_limits_that_cannot_be_read_are_said_to_be_so_and_end_the_wait(home):
    with site_cluster(home, "qos-limits") as site:
        site.shell("chmod o-x /usr/bin/sacctmgr")
        user = User(site, "unread")
        user.write(study={"repetitions": 200})
        said = user.run("doctor", status=None)
        assert "those of your QOS and account were not read" in said
        said = user.run("sweep", *QUICK, "--yes", status=1)
        assert "QOSMaxWallDurationPerJobLimit" in said and site.jobs() == []


def test_the_options_choose_the_cluster_and_the_nodes(home):
    with site_cluster(home, "mixed-partition") as site:
        user = User(site, "options")
        user.write({"sbatch": ["--clusters=site", "--nodelist=large1"]})
        assert user.plan()["node_memory_bytes"] == 8000 << 20
        user.run("sweep", "--no-report")
        user.assert_all_ok()
        assert {job["NodeList"] for job in user.jobs()} == {"large1"}


def test_a_kill_for_memory_is_named(home):
    with site_cluster(home, "submit-filter") as site:
        user = User(site, "memory")
        user.runtime("greedy", 'python3 -c "bytearray(2 << 30).upper()" && exec "$@"')
        study = {"runtimes": ["native", "greedy.toml"], "max_attempts": 1}
        user.write({"account": "physics", "request_memory": False}, study)
        user.run("sweep", *QUICK, status=1)
        (failed,) = (run for run in user.table("runs.csv") if run["status"] != "ok")
        assert failed["runtime"] == "greedy" and "memory" in failed["reason"]


def test_the_accounts_tell_how_a_job_ended_that_the_controller_has_forgotten(home):
    with site_cluster(home) as site:
        user = User(site, "forgotten")
        user.runtime("stuck", "[[ $PWD != *-b1-* ]] || { touch ~/work-forgotten/reached; sleep 600; }")
        user.write(study={"runtimes": ["native", "stuck.toml"], "max_attempts": 1})
        user.run("sweep", *QUICK, "--detach")
        wait_for((user.folder / "reached").exists)
        site.user("scancel --me")
        wait_for(lambda: not site.jobs("--states=all"))
        user.run("sweep", *QUICK, status=1)
        assert any("was cancelled" in run["reason"] for run in user.table("runs.csv"))
