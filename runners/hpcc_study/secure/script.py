"""The user's job script, and the signed one that carries it."""

import re
import shlex
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.config.site import QUEUE_KEYS, Site
from hpcc_study.config.source import Source
from hpcc_study.errors import InputError
from hpcc_study.executors.job_script import template
from hpcc_study.limits import MAX_SCRIPT_BYTES
from hpcc_study.resources import SLURM_SCRIPTS
from hpcc_study.secure.tools import library

_RULED_OUT = {
    ("--array", "-a"): "a token can be spent once, so submit each task as a job of its own",
    ("--requeue",): "a token can be spent once, so the job cannot start again",
    ("--chdir", "-D"): "the script starts in /output",
    ("--output", "-o", "--error", "-e"): "what a task prints is encrypted, in task-N.log among its output",
    (
        "--export",
        "--export-file",
        "--get-user-env",
    ): "the job gets no environment, so set variables in the script",
    ("--container",): "the script runs in the image of --image",
}


@dataclass(frozen=True)
class UsersScript:
    text: str
    options: list[str]  # its #SBATCH lines, which Slurm must be able to read

    @classmethod
    def read(cls, file: Path) -> "UsersScript":
        if file.is_file() and file.stat().st_size > MAX_SCRIPT_BYTES:
            raise InputError(
                f"{file} has over {MAX_SCRIPT_BYTES >> 10} KiB. Put the rest in the input folder."
            )
        text, options = Source.read(file, "a job script").text.lstrip(), []
        if not text.startswith("#!"):
            raise InputError(f"{file}: line 1: a job script starts with its interpreter. Add #!/bin/bash.")
        for number, line in enumerate(text.splitlines(), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                break  # Slurm reads no further either.
            if found := re.match(r"\s*#SBATCH\s+(.*)", line):
                options.append(_checked(found[1], f"{file}: line {number}"))
        return cls(text, options)

    @property
    def encoded(self) -> str:
        return b64encode(self.text.encode()).decode()


def _checked(line: str, where: str) -> str:
    """A comment at the end of the line is left out, as the line is not encrypted."""
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        raise InputError(f"{where}: a quote is not closed. Close it.") from None
    for names, reason in _RULED_OUT.items():
        for word in (word for word in words if word.partition("=")[0] in names or word[:2] in names):
            raise InputError(f"{where}: remove {word.partition('=')[0]}: {reason}.")
    return shlex.join(words)


def signed_body(script: UsersScript, site: Site, values: dict[str, str]) -> str:
    """Slurm takes the last of an option, so the script's own lines replace the site's."""
    options = [f"--{key}={value}" for key in (*QUEUE_KEYS, "gres") if (value := getattr(site, key))]
    options += [
        *site.sbatch,
        "--job-name=secure",
        *filter(None, script.options),
        "--no-requeue",
        "--open-mode=append",
        "--export-file=environment",
    ]
    code = library() + "".join((SLURM_SCRIPTS / f"secure/{name}.sh").read_text() for name in ("node", "run"))
    return template("secure/job.sh.j2").render(
        interpreter=site.secure.launcher if site.secure.nodes_key else "/bin/bash -p",
        options=[*options, "--output=slurm.log"],
        values=values,
        library=code,
    )
