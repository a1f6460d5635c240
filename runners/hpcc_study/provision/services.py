"""What the services of the embedded cluster need. A script names that in its comments."""

import re
from collections.abc import Iterable
from pathlib import Path

from hpcc_study.errors import InputError
from hpcc_study.provision.system import ensure_packages, known_needs
from hpcc_study.provision.tools import find_tool, installable


def _named(services: Iterable[str], key: str, known: Iterable[str]) -> list[str]:
    names = []
    for service in services:
        own = " ".join(
            re.findall(rf"^# {key}: (.*)$", Path(service).read_text(errors="replace"), re.MULTILINE)
        ).split()
        for name in sorted({*own} - {*known}):
            raise InputError(
                f"{service}: '# {key}:' names '{name}', which the suite cannot install. Remove it."
            )
        names += own
    return list(dict.fromkeys(names))


def provide_for(services: Iterable[str], cache: Path) -> list[str]:
    """Install their packages and tools. Returns the folders for the end of their PATH."""
    ensure_packages(_named(services, "Packages", known_needs()))
    tools = (find_tool(name, cache) for name in _named(services, "Tools", installable()))
    return [str(tool.path.parent) for tool in tools if tool and tool.private]
