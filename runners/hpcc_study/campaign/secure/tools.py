"""The tools of a secure job, and the shell functions that drive them, which the nodes use too."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.provision.services import tool_folders
from hpcc_study.provision.sif_tools import sif_tool
from hpcc_study.provision.system import ensure_packages
from hpcc_study.provision.toolchain import site_environment
from hpcc_study.resources import SLURM_SCRIPTS

_LIBRARIES = ("keys", "vault", "admit", "volumes")


def library() -> str:
    return "\n".join((SLURM_SCRIPTS / f"lib/{name}.sh").read_text() for name in _LIBRARIES)


@dataclass(frozen=True)
class Shell:
    env: dict[str, str]
    folders: list[str]  # of the tools that were fetched

    @classmethod
    def at(cls, site: LoadedSite, *, submits: bool) -> "Shell":
        env, cache = site_environment(site), site.spec.cache
        ensure_packages(["gnupg", "openssl"], env)
        folders = tool_folders(["gocryptfs"], cache, env["PATH"])
        if submits and (tool := sif_tool(cache, env)):
            env["tool"] = str(tool.path)
            folders.append(str(tool.path.parent))
        own = tool_folders(["vault"], cache, env["PATH"]) if submits and not site.spec.secure.vault else []
        return cls(env | {"PATH": ":".join([env["PATH"], *folders, *own])}, folders)

    def command(self, script: str, *arguments: str | Path) -> list[str]:
        return ["bash", "-c", f"{library()}\n{script}", "hpcc-study", *map(str, arguments)]

    def run(self, script: str, *arguments: str | Path, secret: str = "", cwd: Path | None = None) -> str:
        """`secret` is its input, since anyone can read a process's arguments."""
        done = subprocess.run(
            self.command(script, *arguments),
            input=secret,
            env=self.env,
            cwd=cwd,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise StudyError(f"{last_lines(done.stderr, 4).rstrip('.') or 'A tool failed'}.")
        return done.stdout.strip()

    def in_volume(self, volume: Path, key: str, script: str, *arguments: str | Path) -> None:
        """Run `script` with the volume's plain text at "$plain", where no other process sees it."""
        inside = f'read -r k; mount_volume "$1" "$2" "$k"; plain=$2; shift 2; {script}; s=$?; umount "$plain"; exit $s'
        place = volume.parent / "mounts"
        self.run(
            'find_private; exec "${private[@]}" "$@"',
            *self.command(inside, volume, place, *arguments),
            secret=key,
        )


def own_keys() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "hpcc-study/keys").absolute()


def gpg_key(shell: Shell, role: str) -> Path:
    """The folder of the user's key, or of the one that stands in for the nodes'. It is made at its first use."""
    if not ((folder := own_keys() / role) / "public.gpg").exists():
        shell.run('make_gpg_key "$@"', folder, f"hpcc-study {role}")
    return folder
