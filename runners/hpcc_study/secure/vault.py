"""The user's side of Vault: store a job's keys, and get the token that can fetch them once."""

import socket
import subprocess
import tempfile
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from hpcc_study.config.site import Site
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.provision.libraries import fetch_library
from hpcc_study.secure.tools import Shell

if TYPE_CHECKING:
    import hvac


def fetch_client(cache: Path) -> None:
    """Only those who submit a secure job need Vault's client, so it is no dependency of the suite."""
    if not find_spec("hvac"):
        fetch_library("hvac", cache)


@dataclass(frozen=True)
class Vault:
    address: str
    authority: str  # a certificate, in base64
    token: str | None = None  # By default it is that of `vault login`.

    @contextmanager
    def _client(self) -> Iterator["hvac.Client"]:
        import hvac.exceptions

        with tempfile.NamedTemporaryFile() as certificate:
            Path(certificate.name).write_bytes(b64decode(self.authority))
            client = hvac.Client(
                self.address, self.token, verify=certificate.name if self.authority else True
            )
            client.session.trust_env = False  # A proxy for the internet must not stand in between.
            try:
                yield client
            except (hvac.exceptions.Forbidden, hvac.exceptions.Unauthorized):
                raise StudyError(
                    f"Vault at {self.address} refused you. Run 'vault login' or set VAULT_TOKEN, and ask its "
                    "administrator for the policy hpcc-study-user."
                ) from None
            except (hvac.exceptions.VaultError, OSError) as error:
                raise StudyError(
                    f"Vault at {self.address} failed: {error}. "
                    "Check 'vault' and 'vault_ca' in the site file, and VAULT_CACERT."
                ) from None

    def store(self, path: str, keys: str, seconds: int) -> tuple[str, int]:
        """Store the keys. Returns the wrapped token and the seconds that it lasts, which Vault may have cut."""
        with self._client() as client:
            # The answer to a wrapped request would hide the token's life, so wrapping is a step of its own.
            token = client.auth.token.create(role_name="hpcc-study-job", ttl=f"{seconds}s")["auth"]
            seconds = min(seconds, token["lease_duration"])
            wrapped = client.write_data(
                "sys/wrapping/wrap", data={"client_token": token["client_token"]}, wrap_ttl=f"{seconds}s"
            )["wrap_info"]
            client.write_data(f"hpcc-study/{path}", data={"keys": keys})
        return str(wrapped["token"]), min(seconds, wrapped["ttl"])

    def remove(self, path: str) -> None:
        with self._client() as client:
            client.delete(f"hpcc-study/{path}")


def _node_addresses(site: Site, slurm: Slurm) -> list[str]:
    partition = [f"--partition={site.partition}"] if site.partition else []
    names = set(slurm.run("sinfo", "--noheader", "--Node", "--format=%o", *partition).split())
    try:
        return sorted({socket.gethostbyname(name) for name in names})
    except OSError as error:
        raise StudyError(
            f"The nodes' addresses cannot be found ({error}). Give them as 'nodes' under [secure] in the site file."
        ) from None


@contextmanager
def vault_for(site: Site, shell: Shell, slurm: Slurm) -> Iterator[Vault]:
    """The site's server, or one that lives as long as the context and this process do."""
    if site.secure.vault:
        yield Vault(site.secure.vault, site.secure.authority)
        return
    nodes = ",".join(site.secure.nodes or _node_addresses(site, slurm))
    with_this_process = 'exec "$(util_linux setpriv)" --pdeathsig KILL "$@"'
    command = shell.command(with_this_process, *shell.command('serve_vault "$1"', nodes))
    with subprocess.Popen(
        command, env=shell.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout and server.stderr
        try:
            if len(words := server.stdout.readline().split()) != 3:
                server.kill()
                raise StudyError(last_lines(server.stderr.read(), 3))
            yield Vault(*words)
        finally:
            server.kill()
