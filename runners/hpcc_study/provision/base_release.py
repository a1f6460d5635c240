"""Choose the release of Debian or Ubuntu that an image starts from."""

import os
import platform
import re
import tomllib
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from hpcc_study.resources import DEFINITIONS


class Release(NamedTuple):
    distribution: str
    codename: str

    @property
    def reference(self) -> str:
        """Its name in a registry."""
        return f"{self.distribution}:{self.codename}{'-slim' if self.distribution == 'debian' else ''}"


@cache
def _known() -> dict[Release, dict[str, Any]]:
    tables = tomllib.loads((DEFINITIONS / "image" / "releases.toml").read_text())
    return {Release(name, codename): tables[name][codename] for name in tables for codename in tables[name]}


def _debian() -> list[Release]:
    return [release for release in _known() if release.distribution == "debian"]


def known_release(distribution: str, tag: str) -> Release | None:
    """By its codename or its number."""
    fitting = (release for release, facts in _known().items() if tag in (release.codename, facts["number"]))
    return next((release for release in fitting if release.distribution == distribution), None)


def host_release() -> Release | None:
    try:
        host = platform.freedesktop_os_release()
    except OSError:
        return None
    if host.get("ID") in ("debian", "ubuntu") and host.get("VERSION_CODENAME"):
        return Release(host["ID"], host["VERSION_CODENAME"])
    return None


def release_for_host() -> Release:
    """One whose C library is new enough for the host's libraries, which the bind model mounts."""
    if own := host_release():
        return own
    needed = [int(part) for part in re.findall(r"\d+", os.confstr("CS_GNU_LIBC_VERSION") or "")[:2]]
    return next((release for release in _debian() if _known()[release]["glibc"] >= needed), _debian()[-1])


def release_for_mpi(packages: Sequence[str], version: str) -> Release:
    """One whose MPI has the major version of the host's, since the host's launcher starts it."""

    def fits(release: Release) -> bool:
        majors = _known().get(release, {}).get("mpi", {})
        return all(majors[name] == version.partition(".")[0] for name in packages if name in majors)

    return next(filter(fits, [release_for_host(), *_debian()]), release_for_host())
