"""A user's secure job through real Slurm on two nodes, with a real Vault, GnuPG, gocryptfs and Apptainer."""

import os
import re
import time
from base64 import b64decode, b64encode

import pytest

from outside_slurm import toml, wait_for
from secure.workflow import ALL_NODES, image_of, secure_site

pytestmark = pytest.mark.slow

EITHER = pytest.mark.parametrize("prolog", [True, pytest.param(False, marks=pytest.mark.long)])
LONG = pytest.mark.long

# Run on the login node, this sees all of the cluster's processes, Slurm's spool and logs, and each node's own folders.
SEARCH = """
for pid in $(pgrep -x slurmd); do places+=(/proc/$pid/root/run /proc/$pid/root/dev/shm); done
grep -rlsaF -D skip -f "$1" /proc/[0-9]*/cmdline /proc/[0-9]*/environ /run/cluster /run/tmp "${places[@]}" "${@:2}" || true
find "${@:2}" | grep -F -f "$1" || true
"""
LEFT = """
grep -ls 'gocryptfs\\|squashfuse\\|/mounts' /proc/[0-9]*/mounts || true
pgrep -l 'gocryptfs|squashfuse|gpg-agent|starter|sleep' --runstates R,S,D,T || true
for pid in $(pgrep -x slurmd); do ls -A /proc/$pid/root/run/hpcc-study-secure 2>/dev/null || true; done
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with secure_site(tmp_path_factory.mktemp("secure")) as running:
        yield running


def found(site, secrets):
    (site.folder / "sought").write_text("\n".join(secrets) + "\n")
    return site.cluster.shell(SEARCH, site.folder / "sought", site.folder / "shared", site.admin).split()


def secrets_of(site):
    """The marker, and the queued job's keys and script, as they are stored and as they are used."""
    ((_, line),) = site.stored_keys().items()
    keys = dict(pair.split("=", 1) for pair in line.split())
    pem = b64decode(keys.pop("image")).decode().splitlines()[5]
    script = b64encode((site.folder / "job.sh").read_bytes()).decode()
    return [site.marker, *(value[-64:] for value in keys.values()), pem, script]


def assert_nothing_is_left(site, secrets):
    site.cluster.wait_until_idle()
    wait_for(lambda: not site.cluster.shell(LEFT))
    assert not found(site, secrets) and not site.stored_keys()


def held_job(site, name, body, prolog):
    site.cluster.env |= {"IN_THE_SHELL": site.marker, "SLURM_IN_THE_SHELL": site.marker}
    job = site.submit(name, f"#SBATCH --hold\n{body}", prolog=prolog)
    del site.cluster.env["IN_THE_SHELL"], site.cluster.env["SLURM_IN_THE_SHELL"]
    secrets, job_id = secrets_of(site), (job / "job-id.txt").read_text().strip()
    assert not found(site, secrets)
    assert "VAULT_TOKEN" not in site.cluster.shell("cat /run/cluster/controller/hash.*/job.*/environment")
    site.cluster.run("scontrol", "release", job_id)
    return job, job_id, secrets


@EITHER
def test_a_job_reads_and_writes_only_ciphertext_and_cannot_be_replayed(site, prolog):
    body = f"""cat /input/* >copy-$SLURM_PROCID; echo {site.marker} on $SLURMD_NODENAME | cat >/tmp/t; cat /tmp/t
echo "$FROM_THE_SITE" >.tmp-$SLURM_PROCID
for place in / /etc /input /job "$HOME" "$SLURM_SUBMIT_DIR" /run
do ! touch "$place/x" 2>/dev/null || echo "wrote $place"; done
sleep 4"""
    job, _, secrets = held_job(site, f"works-{prolog}", body, prolog)
    site.await_tasks()
    assert not found(site, secrets)
    assert site.outcome(job) == "ended: exit status 0"
    assert_nothing_is_left(site, secrets)

    site.sbatch(job)
    assert site.outcome(job).startswith("refused: the token is already spent")
    assert {file.name: file.read_text() for file in site.fetch(job).iterdir()} == {
        "copy-0": f"patient {site.marker}\n",
        "copy-1": f"patient {site.marker}\n",
        ".tmp-0": "its value\n",
        ".tmp-1": "its value\n",
        "task-0.log": f"{site.marker} on node{1 if prolog else 3}\n",
        "task-1.log": f"{site.marker} on node{2 if prolog else 4}\n",
    }
    # The search does find plain text where there is some.
    (job / "plain").write_text(site.marker)
    assert found(site, secrets) == [str(job / "plain")]
    (job / "plain").unlink()


@LONG
@pytest.mark.parametrize("end", ["failure", "scancel", "sigkill", "time-out"])
def test_nothing_is_left_however_it_ends(site, end):
    rest = "sleep 3; exit 3" if end == "failure" else "trap '' TERM; sleep 600"
    job, job_id, secrets = held_job(
        site, end, f"#SBATCH --time=1\ncat /input/* >/tmp/t; cat /tmp/t; {rest}", True
    )
    site.await_tasks()
    if end in ("scancel", "sigkill"):
        site.cluster.run("scancel", *["--signal=KILL", "--full"] * (end == "sigkill"), job_id)
    assert_nothing_is_left(site, secrets)
    assert site.marker in (site.fetch(job, status=1) / "task-0.log").read_text()
    assert ("no signed list" in site.said) == (end != "failure")


@LONG
def test_fetching_a_job_that_never_started_removes_its_keys(site):
    job = site.submit("never", "#SBATCH --hold")
    assert "has not ended" in site.command("fetch", job, status=1).said and site.stored_keys()
    site.cluster.run("scancel", (job / "job-id.txt").read_text().strip())
    assert "cancelled" in site.command("fetch", job, status=1).said and not site.stored_keys()


@LONG
def test_nobody_waits_for_a_job_that_can_never_start(site):
    job = site.submit("large", "#SBATCH --nodes=5 --ntasks=5", prolog=False, own_vault=True, status=1)
    assert "cancelled" in site.command("fetch", job, status=1).said


def change_script(site, job, prolog):
    script = job / "job.sbatch"
    script.write_text(script.read_text().replace("\nrun_job\n", "\n: harmless\nrun_job\n"))
    if prolog:  # There, no line of it may run.
        script.write_text(script.read_text().replace(": harmless", "touch changed-script-ran"))


def signed_again(site, job, keys, change=lambda text: text):
    body = job / "body"
    body.write_text(change((job / "job.sbatch").read_text().rpartition("#SECURE signature")[0]))
    signature = site.bash('gpg_with "$1" --detach-sign <"$2" | base64 --wrap=0', keys, body)
    (job / "job.sbatch").write_text(f"{body.read_text()}#SECURE signature {signature}\n")


def sign_as_a_stranger(site, job, prolog):
    site.bash('make_gpg_key "$1" stranger', job / "stranger")
    signed_again(site, job, job / "stranger")


def damage_envelope(site, job, prolog):
    def flip(text):
        head, _, envelope = text.rpartition("#SECURE envelope ")
        data = bytearray(b64decode(envelope))
        data[-30] ^= 1
        return f"{head}#SECURE envelope {b64encode(data).decode()}\n"

    signed_again(site, job, site.folder / "config/hpcc-study/keys/user", flip)


def spend_token(site, job, prolog):
    keys = site.admin / "nodes" if prolog else site.folder / "config/hpcc-study/keys/nodes"
    opened = 'sed -n "s/^#SECURE envelope //p" "$2" | base64 --decode | gpg_with "$1" --decrypt'
    token = site.bash(opened, keys, job / "job.sbatch").split()[2]
    site.bash('vault_call "$1" POST sys/wrapping/unwrap', token)


def flip_last_byte(file):
    file.chmod(0o600)
    data = file.read_bytes()
    file.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def damage_input(site, job, prolog):
    flip_last_byte(next(file for file in (job / "input").iterdir() if not file.name.startswith("gocryptfs")))


def signal_vault(name):
    return lambda site, job, prolog: site.cluster.shell(f"kill -{name} $(pgrep -x vault)")


REFUSALS = {
    "changed": (change_script, "the script was changed after it was signed"),
    "stranger": (sign_as_a_stranger, "the script has an unknown signer"),
    "spent": (spend_token, "the token is already spent"),
    "expired": (lambda *_: time.sleep(2), "the token expired at"),
    "outside": (lambda *_: None, "node. is not among the secure nodes"),
    "envelope": (damage_envelope, "the encrypted script is damaged"),
    "input": (damage_input, "the encrypted input or image is damaged"),
    "image": (
        lambda site, job, _: flip_last_byte(job / "image.sif"),
        "the encrypted input or image is damaged",
    ),
    "unreachable": (signal_vault("STOP"), "cannot be reached"),
}


@EITHER
@pytest.mark.parametrize(
    "fault", ["changed", *(pytest.param(name, marks=LONG) for name in list(REFUSALS)[1:])]
)
def test_it_fails_closed_with_the_cause_and_drains_no_node(site, fault, prolog):
    if fault == "outside":  # A token keeps the addresses that it was made with.
        site.let_read("10.77.0.99")
    lifetime = "1s" if fault == "expired" else "1h"
    job = site.submit(f"{fault}-{prolog}", "echo ran", "--no-submit", "--lifetime", lifetime, prolog=prolog)
    plant, cause = REFUSALS[fault]
    plant(site, job, prolog)
    try:
        site.sbatch(job)
        assert re.match(f"refused: .*{cause}", site.outcome(job))
    finally:
        signal_vault("CONT")(site, job, prolog)
        site.let_read(ALL_NODES)
    assert re.search(cause, " ".join(site.command("fetch", job, status=1).said.split()))
    assert not (site.folder / f"{job.name}-output").exists() and not (job / "changed-script-ran").exists()
    assert site.cluster.shell("sinfo --noheader --partition=secure --format=%D,%T").strip() == "2,idle"
    assert not site.stored_keys()


@LONG
def test_an_unsigned_job_does_not_run_on_the_secure_nodes(site):
    site.cluster.run(
        "sbatch", "--partition=secure", "--nodes=2", "--wrap=touch unsigned-ran", cwd=site.folder
    )
    site.cluster.wait_until_idle()
    assert "refused: the script does not end with a signature" in site.cluster.shell("scontrol show jobs")
    assert not (site.folder / "unsigned-ran").exists()


def encrypted_file(job, size):
    """gocryptfs adds 18 bytes to a file, and 32 to each block of 4,096."""
    (file,) = (
        f for f in (job / "output").rglob("*") if f.stat().st_size == 18 + size + 32 * -(-size // 4096)
    )
    return file


def test_a_second_node_cannot_write_a_log_and_fetch_gives_all_that_can_be_read(site):
    body = """for i in 1 2 3 4 5 6 7 8 9; do echo "$SLURM_PROCID $i" >>log; done
[ $SLURM_PROCID = 1 ] || for size in 9000 9001 9002 9003; do printf "%${size}s" "" >$size; done"""
    job = site.submit("damaged", body, "--wait", status=1)
    assert "several nodes tried to write one file" in " ".join(site.said.split())
    flip_last_byte(encrypted_file(job, 9001))
    os.truncate(encrypted_file(job, 9002), 18 + 4096 + 32)
    encrypted_file(job, 9003).unlink()
    (job / "output/gocryptfs.conf").unlink()

    output = site.fetch(job, status=1)
    writer = (output / "log").read_text()[0]
    assert (output / "log").read_text() == "".join(f"{writer} {i}\n" for i in range(1, 10))
    assert "log: Operation not permitted" in (output / f"task-{1 - int(writer)}.log").read_text()
    assert {str(file.relative_to(output)): file.read_text() for file in output.rglob("900?")} == {
        "9000": " " * 9000,
        "DAMAGED/9001": " " * 8192 + "\0" * 809,
        "DAMAGED/9002": " " * 4096,
    }
    for words in ("log: several nodes", "9001: 809 of its", "9002: it was cut", "9003: it is missing"):
        assert words in site.said


@LONG
def test_without_its_list_an_output_is_given_but_not_called_whole(site):
    job = site.submit("unlisted", "echo result", "--wait")
    for file in (job / "output").iterdir():
        if file.is_file() and not file.name.startswith("gocryptfs") and file.stat().st_size > 200:
            os.truncate(file, 0)
    assert (site.fetch(job, status=1) / "task-0.log").read_text() == "result\n"
    assert "no signed list" in site.said


@LONG
def test_a_token_life_that_vault_cuts_is_refused_or_kept_to(site):
    site.call("POST", "sys/auth/token/tune", '{"default_lease_ttl": "600s", "max_lease_ttl": "600s"}')
    try:
        job = site.submit("cut", ":", "--no-submit", "--lifetime", "2h", status=2)
        assert "only 600 s" in " ".join(site.said.split()) and not job.exists() and not site.stored_keys()
        site.submit("cut", ":", "--wait")
        assert "only 600 s" in " ".join(site.said.split())
    finally:
        site.call("POST", "sys/auth/token/tune", '{"default_lease_ttl": "768h", "max_lease_ttl": "768h"}')


@LONG
def test_vaults_authority_may_come_from_its_own_variable(site):
    (site.folder / "bare.toml").write_text(toml({"partition": "open", "secure.vault": site.vault}))
    site.submit("no-authority", ":", "--site", "bare.toml", status=1)
    assert "VAULT_CACERT" in site.said
    site.cluster.env["VAULT_CACERT"] = str(site.folder / "vault.pem")
    try:
        site.fetch(site.submit("authority", ":", "--site", "bare.toml", "--wait"))
    finally:
        del site.cluster.env["VAULT_CACERT"]


@LONG
def test_an_mpi_program_runs_with_a_vault_that_is_started_for_it(site):
    body = "#SBATCH --ntasks=4\nexport OMPI_MCA_mpi_yield_when_idle=1\n"
    body += "[ $SLURM_PMIX_FENCE = ring ] && exec /opt/hpcc-study/bin/allgather 1024"
    options = "--mpi", "pmix", "--image", image_of("apptainer-hybrid")
    job = site.submit("mpi", body, *options, prolog=False, own_vault=True)
    assert (site.fetch(job) / "record.txt").read_text().startswith("world\t4\n")
    assert site.cluster.shell("pgrep -cx vault --runstates R,S").strip() == "1"  # the site's
