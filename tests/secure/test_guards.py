"""What a site's set-up stops, on a cluster of the test's own, with keys and accounts that the test makes."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from outside_slurm import wait_for
from secure.workflow import secure_site

pytestmark = pytest.mark.slow

LONG = pytest.mark.long
OTHER_ID = 4711


@pytest.fixture(scope="module")
def site():
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        Path(scratch).chmod(0o755)  # for the second account
        with secure_site(Path(scratch)) as running:
            yield running


def signed(site, name, body="echo ran"):
    return site.submit(name, body, "--no-submit")


def assert_stopped(site, job, cause):
    """The job was refused for that cause, its program wrote nothing, and the nodes take further jobs."""
    assert cause in site.outcome(job)
    assert not site.fetch(job, status=1).exists()
    assert site.cluster.shell("sinfo --noheader --partition=secure --format=%D,%T").strip() == "2,idle"


def assert_it_still_runs(site, job):
    site.sbatch(job)
    assert site.outcome(job) == "ended: exit status 0"
    assert (site.fetch(job) / "task-0.log").read_text() == "ran\n"


@contextmanager
def in_place_of(site, program, script):
    """The site's own folder of programs comes first on the nodes."""
    (file := site.admin / "bin" / program).write_text(f"#!/bin/bash\n{script}\n")
    file.chmod(0o755)
    try:
        yield
    finally:
        site.cluster.wait_until_idle()
        file.unlink()


def enrol_another_user(site):
    """Only the cluster's own mount namespaces know the account. Returns the folder of its key."""
    accounts = site.folder / "passwd"
    accounts.write_text(f"{Path('/etc/passwd').read_text()}other:x:{OTHER_ID}:{OTHER_ID}::/:/bin/sh\n")
    everywhere = (
        'for pid in $(pgrep -x slurmd) $$; do nsenter -t $pid --mount mount --bind "$1" /etc/passwd; done'
    )
    site.cluster.shell(everywhere, accounts)
    site.bash('make_gpg_key "$1" other', keys := site.folder / "other-keys")
    shutil.copy(keys / "public.gpg", site.admin / "signers/other.gpg")
    return keys


def test_an_envelope_opens_only_for_its_signer_and_its_script(site):
    job, other_keys = signed(site, "bound"), enrol_another_user(site)
    text = (job / "job.sbatch").read_text().rpartition("#SECURE signature")[0]
    (place := site.folder / "elsewhere").mkdir()
    place.chmod(0o777)
    marked = text.replace("\nrun_job\n", "\ntouch ran\n")
    as_other = ("setpriv", f"--reuid={OTHER_ID}", f"--regid={OTHER_ID}", "--clear-groups")
    own_keys = site.folder / "config/hpcc-study/keys/user"
    for become, keys, body in (
        (as_other, other_keys, marked),
        (as_other, other_keys, text),
        ((), own_keys, marked),
    ):
        (script := place / "copy.sbatch").write_text(body)
        signature = site.bash('gpg_with "$1" --detach-sign <"$2" | base64 --wrap=0', keys, script)
        script.write_text(f"{body}#SECURE signature {signature}\n")
        options = "--parsable", f"--export-file={job}/environment"
        job_id = site.cluster.run(*become, "sbatch", *options, script, cwd=place).stdout.strip()
        site.cluster.wait_until_idle()
        assert "made for another script or another signer" in site.cluster.shell(
            f"scontrol show job {job_id}"
        )
    assert [file.name for file in place.iterdir()] == ["copy.sbatch"]
    assert_it_still_runs(site, job)


def test_an_image_that_is_swapped_once_the_job_has_started_is_refused(site):
    job = signed(site, "swapped")
    plain = site.folder / "plain.sif"
    site.cluster.run(
        site.shell.env["tool"], "--quiet", "build", plain, site.image, env={"PATH": site.shell.env["PATH"]}
    )
    with in_place_of(site, "srun", f'cp {plain} {job}/image.sif; exec /usr/bin/srun "$@"'):
        site.sbatch(job)
    assert_stopped(site, job, "it is not what was signed for")


@LONG
def test_the_checked_copies_run_whatever_happens_to_the_folder_afterwards(site):
    job = signed(site, "swapped-later")
    spoil = f"cd {job}; rm -f {{image.sif,output/gocryptfs.conf}}; echo other | tee image.sif >output/gocryptfs.conf"
    with in_place_of(site, "srun", f'[[ ${{*: -1}} == start_holder ]] || ({spoil}); exec /usr/bin/srun "$@"'):
        assert_it_still_runs(site, job)
    assert (job / "image.sif").read_text() == "other\n"


@LONG
def test_a_change_to_the_input_fails_the_job_even_if_it_is_undone(site):
    job = signed(site, "input-changed")
    (file,) = (file for file in (job / "input").iterdir() if not file.name.startswith("gocryptfs"))
    there_and_back = f"mv {file} {job}/aside; mv {job}/aside {file}"
    with in_place_of(
        site, "srun", f'[[ ${{*: -1}} == start_holder ]] || ({there_and_back}); exec /usr/bin/srun "$@"'
    ):
        site.sbatch(job)
    site.fetch(job, status=1)
    assert "input was changed while it ran" in site.said


def unsigned_job(site, *options):
    """Returns the prolog's cause for refusing it."""
    wrap = f"--wrap=touch {site.folder}/unsigned-ran"
    job_id = site.cluster.run("sbatch", "--parsable", *options, wrap, cwd=site.folder).stdout.strip()
    site.cluster.wait_until_idle()
    assert not (site.folder / "unsigned-ran").exists()
    return site.cluster.shell(f"scontrol show job {job_id} | grep AdminComment")


def test_the_prolog_decides_by_node_and_fails_closed(site):
    assert "does not end with a signature" in unsigned_job(site, "--partition=embedded", "--nodelist=node2")
    settings = site.admin / "settings"
    whole = settings.read_text()
    try:
        settings.write_text(whole[: whole.index("node1") + 4])
        assert "cannot be read" in unsigned_job(site, "--partition=secure")
        settings.unlink()
        assert "cannot be read" in unsigned_job(site, "--partition=secure")
    finally:
        settings.write_text(whole)
    with in_place_of(site, "scancel", f'sleep 4; touch {site.folder}/slow; exec /usr/bin/scancel "$@"'):
        assert "does not end with a signature" in unsigned_job(site, "--partition=secure", "--nodes=2")
    assert (site.folder / "slow").exists()


@LONG
@pytest.mark.parametrize("nodes", ["node2,node3", "node1,node4"])
def test_keys_go_to_no_job_that_also_has_another_node(site, nodes):
    job = signed(site, f"mixed-{nodes[-1]}")
    site.sbatch(job, "--partition=embedded", f"--nodelist={nodes}")
    assert site.outcome(job).endswith(f"also has node{nodes[-1]}, which is not among the secure nodes")
    assert_it_still_runs(site, job)


def test_the_submitters_environment_and_further_steps_do_not_reach_a_job(site):
    job = signed(site, "closed", 'echo ran; [ -z "$CHOSEN" ] && sleep 4')
    (job / "preload").write_text("LD_PRELOAD=/none.so\0")
    for option in ("--export=NONE", "--get-user-env", "--container=/", "--export-file=preload"):
        said = site.cluster.run("sbatch", option, "job.sbatch", cwd=job, status=1).said
        assert "A secure job cannot have" in said and not site.cluster.jobs()

    (own := site.folder / "own-programs").mkdir()
    for name in ("srun", "find", "bash", "prolog"):
        (own / name).write_text(f"#!/bin/sh\n: >{own}/used\n")
        (own / name).chmod(0o755)
    (job / "environment").write_text(f"CHOSEN=1\0PATH={own}:/usr/bin\0SLURM_PROLOG={own}/prolog\0")
    site.sbatch(job)
    site.await_tasks()
    (job_id,) = site.cluster.jobs()
    step = ("srun", f"--jobid={job_id}", "--overlap", "--nodes=1", "--ntasks=1", "touch", own / "used")
    login = site.cluster.start("nsenter", "--net=/run/netns/node3", *step)
    assert site.outcome(job) == "ended: exit status 0"
    wait_for(lambda: login.poll() is not None)
    assert login.returncode and "launch" in login.communicate()[1] and not (own / "used").exists()


def test_the_launcher_loads_nothing_and_passes_on_only_the_jobs_shape(site, tmp_path):
    (script := tmp_path / "script").write_text("env -u PWD -u SHLVL -u _ -u PATH -u SLURM_CONF; echo $#")
    given = {
        "LD_PRELOAD": "/none.so",
        "BASH_ENV": "/none",
        "SLURM_NTASKS": "2",
        "SLURM_NNODES": "key[output]",
    }
    done = subprocess.run([site.admin / "launch", script, "word"], env=given, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("SLURM_NTASKS=2\n0\n", "")


def test_the_check_names_each_part_that_is_missing(site):
    assert site.before_installing == {"prolog and epilog", "Slurm's settings", "job_submit.lua", "firewall"}
    assert not site.check()
    shutil.copy(site.signer, twin := site.admin / "signers/twin.gpg")
    (site.admin / "launch").rename(site.folder / "launch")
    (site.admin / "admit.sh").chmod(0o777)
    site.on("node1", "iptables", "-D", "INPUT", "1")
    try:
        assert site.check(status=1) == {"signers", "launcher", "files and programs", "firewall"}
        assert "any host can reach slurmd" in unsigned_job(site, "--nodelist=node1")
    finally:
        twin.unlink()
        (site.folder / "launch").rename(site.admin / "launch")
        (site.admin / "admit.sh").chmod(0o755)
        site.on("node1", site.admin / "firewall.sh")


@LONG
def test_a_job_that_cannot_be_cancelled_does_not_start_and_its_node_is_drained(site):
    with in_place_of(site, "scancel", "exit 1"):
        site.cluster.run(
            "sbatch", "--no-requeue", "--nodelist=node1", f"--wrap=touch {site.folder}/unsigned-ran"
        )
        wait_for(lambda: site.cluster.shell("sinfo --noheader --nodes=node1 --states=drain --format=%N"))
    site.cluster.run("scontrol", "update", "NodeName=node1", "State=RESUME")
    assert not (site.folder / "unsigned-ran").exists()
