"""The tools of a secure job, and the shell functions that drive them, which the nodes use too."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.provision.cache import cached, digest, run_logged
from hpcc_study.provision.confine import confine_folders
from hpcc_study.provision.services import tool_folders
from hpcc_study.provision.sif_tools import sif_tool
from hpcc_study.provision.system import ensure_packages
from hpcc_study.provision.toolchain import site_environment
from hpcc_study.resources import NATIVE, SLURM_SCRIPTS

_LIBRARIES = ("keys", "vault", "admit", "volumes")


def library() -> str:
    return "\n".join((SLURM_SCRIPTS / f"node/{name}.sh").read_text() for name in _LIBRARIES)


def _build_one_writer(cache: Path, env: dict[str, str]) -> Path:
    """Build the program that keeps two nodes from writing one file, and return its folder."""
    source = NATIVE / "secure"

    def build(folder: Path) -> None:
        ensure_packages(["compiler"], env)
        run_logged(["bash", source / "build.sh", folder], folder / "build.log", env=env)

    folder = cache / "programs" / f"one-writer-{digest([source, os.uname().machine])}"
    return cached(folder, "Building the guard of shared files", build)


@dataclass(frozen=True)
class Shell:
    env: dict[str, str]
    folders: list[str]  # of the tools that were fetched

    @classmethod
    def at(cls, site: LoadedSite, *, submits: bool) -> "Shell":
        env, cache = site_environment(site), site.spec.cache
        ensure_packages(["gnupg", "openssl"], env)
        folders = tool_folders(["gocryptfs"], cache, env["PATH"]) + confine_folders(cache, env)
        if submits and (tool := sif_tool(cache, env)):
            env["tool"] = str(tool.path)
            folders.append(str(tool.path.parent))
        if submits and not site.spec.secure.nodes_key:  # A site's secure nodes have their own.
            folders.append(str(_build_one_writer(cache, env)))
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

    @contextmanager
    def mounted(self, volume: Path, key: str, settings: bytes, *options: str) -> Iterator[Path]:
        """Give the volume's plain text. It is mounted in a namespace that ends with the context, or with this process.

        `settings` stands in for the volume's gocryptfs.conf, which others may have changed.
        """
        hold = 'read -r k; mount_volume "$1" "$2" "$k" "${@:3}"; echo mounted; read -r _; umount --lazy "$2"'
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+", errors="replace") as log:
            if settings:
                Path(scratch, "settings").write_bytes(settings)
                options = (*options, "-config", f"{scratch}/settings")
            inside = self.command(hold, volume, f"{scratch}/plain", *options)
            with subprocess.Popen(
                self.command('find_private; exec "${private[@]}" "$@"', *inside),
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,  # Ctrl-C must not end gocryptfs first, which would look like damage.
            ) as holder:
                assert holder.stdin and holder.stdout
                holder.stdin.write(f"{key}\n".encode())
                if not holder.stdout.readline():
                    log.seek(0)
                    raise StudyError(f"{last_lines(log.read(), 4).rstrip('.') or 'gocryptfs failed'}.")
                yield Path(f"/proc/{holder.pid}/root{Path(scratch).resolve()}/plain")


def own_keys() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "hpcc-study/keys").absolute()


def gpg_key(shell: Shell, role: str) -> Path:
    """The folder of the user's key, or of the one that stands in for the nodes'. It is made at its first use."""
    if not ((folder := own_keys() / role) / "public.gpg").exists():
        shell.run('make_gpg_key "$@"', folder, f"hpcc-study {role}")
    return folder
