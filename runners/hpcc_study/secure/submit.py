"""Encrypt a job, sign it, leave its keys in Vault, and submit it."""

import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hpcc_study import invocation
from hpcc_study.config.load import LoadedSite
from hpcc_study.console import say
from hpcc_study.errors import InputError, StudyError
from hpcc_study.executors import embedded
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.discover import find_cluster
from hpcc_study.names import check_mountable
from hpcc_study.secure.folder import JobFolder, Record
from hpcc_study.secure.script import UsersScript, signed_body
from hpcc_study.secure.tools import Shell, gpg_key, own_keys
from hpcc_study.secure.vault import Vault, fetch_client, vault_for

_NEVER_STARTS = ("PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit", "BadConstraints")
_PASSED_ON = re.compile("SLURM_(?!CONF|CLUSTERS)")
_DEFAULT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class SecureJob:
    script: Path
    image: Path
    input: Path | None
    folder: JobFolder
    seconds: int | None  # the token's life, if the user chose it
    mpi: str
    submits: bool
    waits: bool


def _is_image(file: Path) -> bool:
    """The image tool would take any other file for a definition, and build it."""
    with file.open("rb") as opened:
        start = opened.read(41)
    return start.endswith(b"SIF_MAGIC") or start.startswith(b"hsqs")


def _check(job: SecureJob, site: LoadedSite) -> None:
    out = job.folder.path
    if not job.image.exists():
        raise InputError(f"--image: there is no file {job.image}. Name a .sif file, or an image's folder.")
    if job.image.is_file() and not _is_image(job.image):
        raise InputError(f"--image: {job.image} is no image. Name a .sif file, or an image's folder.")
    if job.input and not job.input.is_dir():
        raise InputError(f"--input: {job.input} is no folder. Name the folder that holds the job's data.")
    if job.input and out.resolve().is_relative_to(job.input.resolve()):
        raise InputError(f"--out: {out} is inside the input folder. Choose a place outside it.")
    for link in (file for file in job.input.rglob("*") if not file.exists()) if job.input else ():
        raise InputError(f"--input: the link {link} leads nowhere. Remove it, or restore its target.")
    if out.exists():
        raise InputError(f"--out: {out} exists. Each job needs a folder of its own: choose another.")
    if not (job.submits or site.spec.secure.vault):
        raise InputError(
            "--no-submit needs a Vault that outlasts this command. Name one under [secure] in a site file."
        )
    check_mountable(str(out))


@dataclass(frozen=True)
class _Encrypted:
    keys: dict[str, str]
    image_checksum: str  # It also covers both volumes' settings.
    output_settings: bytes


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()


def _encrypt(job: SecureJob, shell: Shell) -> _Encrypted:
    """Fill the job's folder. The image and the volumes are made and hashed first where nobody else can swap them."""
    folder = job.folder.path
    keys = {name: secrets.token_hex(32) for name in ("input", "output", "secret")}
    folder.mkdir(parents=True)
    (folder / "name.txt").write_text(f"{secrets.token_hex(8)}\n")
    with tempfile.TemporaryDirectory() as scratch:
        settings = {}
        for name in ("input", "output"):
            shell.run('read -r k; make_volume "$1" "$k"', Path(scratch, name), secret=keys[name])
            settings[name] = Path(scratch, name, "gocryptfs.conf").read_bytes()
        say(f"Encrypting {job.image} ...")
        keys["image"] = shell.run('encrypt_image "$@"', job.image.absolute(), Path(scratch, "image.sif"))
        checksum = shell.run("checksum image.sif {input,output}/gocryptfs.conf", cwd=Path(scratch))
        shell.run('mv image.sif input output "$1"', folder, cwd=Path(scratch))
    if job.input:
        say(f"Encrypting {job.input} ...")
        with shell.mounted(folder / "input", keys["input"], settings["input"]) as plain:
            shell.run('cp -RL --preserve=mode,timestamps "$1/." "$2"', job.input.absolute(), plain)
    return _Encrypted(keys, checksum, settings["output"])


def _write_environment(folder: JobFolder, site: LoadedSite, shell: Shell) -> None:
    """Slurm keeps a job's environment in the clear, so it gets only what finds the tools. A launcher needs none."""
    variables = {"PATH": os.defpath}
    if not site.spec.secure.nodes_key:
        variables = {name: shell.env[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in shell.env}
    folder.environment.write_bytes(
        os.fsencode("".join(f"{name}={value}\0" for name, value in variables.items()))
    )


def _store(job: SecureJob, vault: Vault, path: str, keys: dict[str, str]) -> tuple[str, int]:
    """Leave the keys in Vault. Returns the token that fetches them, and when it expires."""
    began, asked = int(time.time()), job.seconds or _DEFAULT_SECONDS
    token, seconds = vault.store(path, " ".join(f"{name}={key}" for name, key in keys.items()), asked)
    if seconds < asked:
        if job.seconds:
            raise InputError(
                f"--lifetime: Vault at {vault.address} lets a token last only {seconds} s. "
                f"Give --lifetime {seconds}s, or ask its administrator for more."
            )
        say(f"Vault lets the token last only {seconds} s, so the job must start within that time.")
    return token, began + seconds


def _sign(
    job: SecureJob, script: UsersScript, site: LoadedSite, shell: Shell, vault: Vault, path: str
) -> None:
    folder, secure, encrypted = job.folder, site.spec.secure, _encrypt(job, shell)
    _write_environment(folder, site, shell)
    values = {
        "vault": vault.address,
        "vault_ca": vault.authority,
        "own_keys": "" if secure.nodes_key else str(own_keys()),
        "input_checksum": shell.run("checksum input", cwd=folder.path),
        "image_checksum": encrypted.image_checksum,
        "mpi": job.mpi,
    }
    signing_key = shell.run("openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256")
    variables = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in site.spec.env.items())
    keys = encrypted.keys | {"signing": _encoded(signing_key), "variables": _encoded(variables)}
    user, nodes = gpg_key(shell, "user"), secure.nodes_key or gpg_key(shell, "nodes") / "public.gpg"
    token, expiry = _store(job, vault, path, keys)
    body, envelope = signed_body(script, site.spec, values), f"{token} {path} {expiry} {script.encoded}\n"
    folder.script.write_text(shell.run('sign_script "$@"', user, nodes, body, secret=envelope) + "\n")
    record = Record(
        output_key=keys["output"],
        path=path,
        expiry=expiry,
        verifying_key=shell.run("openssl pkey -pubout", secret=signing_key),
        output_settings=b64encode(encrypted.output_settings).decode(),
    )
    site_vault = {"vault": vault.address, "authority": vault.authority} if secure.vault else {}
    folder.keep_record(shell, record.model_copy(update=site_vault))


def queue_reason(slurm: Slurm, job_id: str) -> str | None:
    """Slurm's reason for the job's state; None once it has left the queue."""
    listed = slurm.run("squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%A %r")
    return next(
        (line.partition(" ")[2] for line in listed.splitlines() if line.startswith(f"{job_id} ")), None
    )


def _wait(slurm: Slurm, job_id: str, *, needs_us: bool) -> None:
    say(f"Waiting for it{', since its Vault ends with this command' * needs_us} ...")
    try:
        pause, told = 0.2, {"None", "Prolog"}
        while (reason := queue_reason(slurm, job_id)) is not None:
            if needs_us and reason in _NEVER_STARTS:
                raise StudyError(
                    f"Job {job_id} asks for more than its partition has or allows ({reason}), so it was cancelled. "
                    "Lower the script's #SBATCH lines, and submit it again with another --out."
                )
            if reason not in told:
                say(f"Slurm's reason for its state is {reason}.")
                told.add(reason)
            time.sleep(pause := min(1.2 * pause, slurm.longest_pause))
    except (KeyboardInterrupt, StudyError):
        if needs_us:
            slurm.run("scancel", job_id)
        raise


def _on_embedded_cluster(site: LoadedSite) -> int | None:
    """Without a Slurm, this command runs again on the login node of one of our own, from which Vault can be reached."""
    if not (cluster := find_cluster(site)).embedded:
        return None
    if site.spec.secure.vault:
        raise site.source.error(
            ["secure", "vault"], "there is no Slurm here. Run this on the cluster, or add --no-submit."
        )
    with embedded.running(cluster) as inside:
        again = [
            *inside.enter,
            "env",
            f"--chdir={Path.cwd()}",
            sys.executable,
            "-m",
            "hpcc_study",
            *sys.argv[1:],
        ]
        return subprocess.run(again, env=inside.env).returncode


def submit(job: SecureJob, site: LoadedSite) -> int:
    """Returns the exit status."""
    _check(job, site)
    script, shell, folder = UsersScript.read(job.script), Shell.at(site, submits=True), job.folder
    fetch_client(site.spec.cache)
    if job.submits and (status := _on_embedded_cluster(site)) is not None:
        return status
    # Beside the file `environment`, sbatch passes on the variables that are named like its own.
    env = {name: value for name, value in shell.env.items() if not _PASSED_ON.match(name)}
    slurm, path = Slurm(env, cluster=site.spec.option("clusters")), secrets.token_hex(16)
    with vault_for(site.spec, shell, slurm) as vault:
        try:
            _sign(job, script, site, shell, vault, path)
            if not job.submits:
                say(f"Copy {folder.path} to the cluster, and run 'sbatch {folder.script.name}' inside it.")
                return 0
            options = "--parsable", f"--chdir={folder.path}", f"--export-file={folder.environment}"
            said = slurm.sbatch(folder.script, *options)
        except BaseException:
            shutil.rmtree(folder.path, ignore_errors=True)
            with suppress(StudyError):
                vault.remove(path)
            raise
        job_id = said.strip().rpartition("\n")[2].partition(";")[0]
        (folder.path / "job-id.txt").write_text(f"{job_id}\n")
        say(
            f"Submitted job {job_id}. For its output, run: {invocation.at_site('secure', 'fetch', folder.path)}"
        )
        if not job.waits and site.spec.secure.vault:
            return 0
        with folder.awaited():
            _wait(slurm, job_id, needs_us=not site.spec.secure.vault)
    return report_outcome(folder)


def report_outcome(folder: JobFolder) -> int:
    for line in folder.outcomes or [f"{folder.job_id} left no outcome: it was cancelled, or its node failed"]:
        say("Job " + " ".join(line.split()).replace(" refused:", " was refused:", 1) + ".")
    statuses = [line.rpartition(" ")[2] for line in folder.outcomes if " ended: exit status " in line]
    if statuses and "0" not in statuses:
        say("What each task printed is in task-N.log among its output.")
    return 0 if "0" in statuses else 1
