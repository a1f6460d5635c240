"""The table [secure] of a site file."""

import os
import re
from base64 import b64encode
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from hpcc_study.config.source import Model
from hpcc_study.config.values import Line, OneOrMore
from hpcc_study.errors import InputError


def _address(text: str) -> str:
    if not re.fullmatch(r"https://[\w.:\[\]-]+/?", text):
        raise ValueError(f'{text!r} is no address with TLS. Write it like "https://vault.example.org:8200".')
    return text.rstrip("/")


def _network(text: str) -> str:
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError(f'{text!r} is no IP address or network. Write it like "10.1.2.0/24".') from None


def _launcher(text: str) -> str:
    if not re.fullmatch(r"/[\w./-]+", text, re.ASCII):
        raise ValueError(
            f'{text!r} is no full path without spaces. Write it like "/etc/slurm/secure/launch".'
        )
    return text


class Secure(Model):
    """Secure jobs."""

    vault: Annotated[Line, AfterValidator(_address)] | None = None
    """The site's Vault or OpenBao, as "https://vault.example.org:8200". You log in with `vault login` or
    `VAULT_TOKEN`. Default: a server that is started for the job."""
    vault_ca: Line | None = None
    """The certificate of the authority that signed that server's. Default: VAULT_CACERT, or the system's."""
    nodes_key: Line | None = None
    """The secure nodes' public key, where the site runs the prolog. Default: the job does the prolog's steps."""
    launcher: Annotated[Line, AfterValidator(_launcher)] = "/etc/slurm/secure/launch"
    """The program that starts a job on those nodes. It is in the folder that the administrator gave to set-up.sh."""
    nodes: Annotated[list[Annotated[Line, AfterValidator(_network)]], OneOrMore] = []
    """The addresses that may read keys from a server that is started for the job. Default: the partition's nodes."""

    @property
    def authority(self) -> str:
        """The authority's certificate in base64, or nothing for the system's authorities."""
        if self.vault_ca:
            return b64encode(Path(self.vault_ca).read_bytes()).decode()
        for name in ("VAULT_CACERT", "BAO_CACERT"):
            if file := os.environ.get(name):
                try:
                    return b64encode(Path(file).read_bytes()).decode()
                except OSError as error:
                    raise InputError(f"{name}: {file}: {error.strerror}. Correct or unset it.") from None
        return ""

    @property
    def tools_of_the_site(self) -> list[str]:
        return ["vault"] if self.vault else []

    def variables(self) -> dict[str, str]:
        """What a study's job must know."""
        return {"HPCC_STUDY_VAULT": self.vault, "HPCC_STUDY_VAULT_CA": self.authority} if self.vault else {}
