"""Install what a script needs. A service, a fixture or a benchmark's build script names that in its comments."""

from collections.abc import Collection, Iterable
from pathlib import Path

from hpcc_study.config.scripts import Script
from hpcc_study.errors import InputError
from hpcc_study.provision.system import ensure_packages, known_needs
from hpcc_study.provision.tools import find_tool, installable


def named_in(scripts: Iterable[str | Path], topic: str) -> list[str]:
    """The "Packages" or the "Tools" of these scripts."""
    names, known = [], installable() if topic == "Tools" else known_needs()
    for script in scripts:
        own = Script("", Path(script).read_text(errors="replace")).says(topic).split()
        for name in sorted({*own} - {*known}):
            raise InputError(
                f"{script}: '# {topic}:' names '{name}', which the suite cannot install. Remove it."
            )
        names += own
    return list(dict.fromkeys(names))


def tool_folders(names: Iterable[str], cache: Path, path: str | None = None) -> list[str]:
    """Fetch those that the host lacks. Returns the folders for the end of PATH."""
    tools = (find_tool(name, cache, path) for name in names)
    return [str(tool.path.parent) for tool in tools if tool and tool.private]


def provide_for(
    scripts: Collection[str | Path], cache: Path, path: str | None = None, without: Collection[str] = ()
) -> list[str]:
    ensure_packages(named_in(scripts, "Packages"))
    return tool_folders((name for name in named_in(scripts, "Tools") if name not in without), cache, path)
