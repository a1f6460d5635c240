"""Download the packages of the smallest system that can run APT. It needs no privilege."""

import lzma
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.base_release import Release, host_release
from hpcc_study.provision.cache import run_logged
from hpcc_study.provision.services import tool_folders
from hpcc_study.provision.toolchain import output_of

NO_ARCHIVE = (
    "If this machine has a proxy, set http_proxy and https_proxy. Otherwise run 'hpcc-study build STUDY' on a connected "
    "machine, copy the images here, and name them under [build.images] in the site file."
)

_ARCHIVE = "https://deb.debian.org/debian"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64el"}
# The last two are the small choices among alternatives that essential packages depend on.
_WANTED = ("apt", "mawk", "usr-is-merged")


def host_mirrors(release: Release, options: Sequence[str] = ()) -> list[str]:
    """The host's own package sources for that release, as lines of a sources.list."""
    fields = "$(ORIGIN) $(CODENAME) $(REPO_URI) $(RELEASE) $(COMPONENT)"
    listing = output_of(["apt-get", *options, "indextargets", "--format", fields])
    own = [
        row
        for row in map(str.split, listing.splitlines())
        if len(row) == 5 and row[0] in ("Debian", "Ubuntu") and row[1].startswith(release.codename)
    ]
    return sorted({f"deb {' '.join(row[2:])}" for row in own})


def _host_serves(release: Release) -> bool:
    return release == host_release() and bool(shutil.which("apt-get"))


def download_packages(release: Release, folder: Path, log: Path, cache: Path) -> list[str]:
    """Put the .deb files in `folder`, and return the package sources for the new system."""
    folder.mkdir()
    if _host_serves(release):
        return _with_apt(release, folder, log)
    return _with_debootstrap(release, folder, log, cache)


def why_unreachable(release: Release, scratch: Path) -> str:
    """Ask the package archive for that release, and say why it does not answer. It is empty if it does."""
    if _host_serves(release):
        update = ["apt-get", *_private_apt(scratch), "-qq", "update"]
        said = subprocess.run(update, stdin=subprocess.DEVNULL, capture_output=True, errors="replace").stderr
        if host_mirrors(release, _private_apt(scratch)):
            return ""
        return said.partition("\n")[0] or f"APT has no source for {release.codename}"
    try:
        _fetch(f"dists/{release.codename}/Release")
    except StudyError as error:
        return str(error).partition("\n")[0].removesuffix(".")
    return ""


def _private_apt(folder: Path) -> list[str]:
    """Options with which APT uses the host's sources and keys, takes nothing as installed, and writes only here."""
    for name in ("lists/partial", "partial"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "status").touch()
    # The host's hooks would act on its real state, and its further indexes and architectures are of no use.
    cleared = ("APT::Update", "APT::Architectures", "Acquire::IndexTargets::deb::DEP-11", "DPkg")
    (folder / "apt.conf").write_text("".join(f"#clear {name};\n" for name in cleared))
    options = {
        "Dir::State": folder,
        "Dir::State::Lists": folder / "lists",
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder,
        "Dir::Cache::Archives": folder,
        "Acquire::Languages": "none",
        "Acquire::Retries": "1",
        "Acquire::http::Timeout": "15",
    }
    return ["-c", str(folder / "apt.conf"), *(f"-o{key}={value}" for key, value in options.items())]


def _with_apt(release: Release, folder: Path, log: Path) -> list[str]:
    if problem := why_unreachable(release, folder):
        raise StudyError(f"The package archive does not answer: {problem}\n{NO_ARCHIVE}")
    options = _private_apt(folder)
    mirrors = host_mirrors(release, options)
    names = list(_WANTED)
    if any(" https:" in line for line in mirrors):
        names.append("ca-certificates")
    install = ["install", "--yes", "--download-only", "--no-install-recommends", "?essential"]
    # Unlike a name, a pattern may match nothing.
    run_logged(
        ["apt-get", *options, *install, *(f"?exact-name({name})" for name in names)], log, fix=NO_ARCHIVE
    )
    # Other kinds of source name files of the host, which the new system cannot see.
    remote = [line for line in mirrors if line.startswith("deb http")]
    return remote or _public_mirrors(release)


def _public_mirrors(release: Release) -> list[str]:
    if release.distribution != "debian":
        return []
    # The new system has no certificates. Its APT checks the archive's signatures.
    plain, name = _ARCHIVE.replace("https:", "http:"), release.codename
    return [f"deb {plain} {name} main", f"deb {plain}-security {name}-security main"]


def _fetch(path: str) -> bytes:
    # These are slow to import, and needed once.
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(f"{_ARCHIVE}/{path}", timeout=15) as response:
            return bytes(response.read())
    except (OSError, HTTPException) as error:
        raise StudyError(f"Cannot download {_ARCHIVE}/{path}: {error}.\n{NO_ARCHIVE}") from None


def _unpack_debootstrap(release: Release, folder: Path, log: Path) -> None:
    """Unpack that release's own debootstrap, which is a shell script."""
    index = lzma.decompress(_fetch(f"dists/{release.codename}/main/binary-all/Packages.xz")).decode()
    if not (found := re.search(r"^Filename: (\S+/debootstrap_\S+)$", index, re.MULTILINE)):
        raise StudyError(f"The archive has no debootstrap for {release.codename}.\n{NO_ARCHIVE}")
    (folder / "package.deb").write_bytes(_fetch(found[1]))
    for command in (["ar", "x", "package.deb"], ["sh", "-c", "tar -xf data.tar.*"]):
        run_logged(command, log, cwd=folder)


def _with_debootstrap(release: Release, folder: Path, log: Path, cache: Path) -> list[str]:
    """Download on a host with no APT. It lacks Debian's keys, so TLS vouches for the index and its checksums."""
    path = ":".join([os.environ["PATH"], *tool_folders(["wget", "perl"], cache)])
    architecture = _ARCHITECTURES.get(platform.machine(), platform.machine())
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        _unpack_debootstrap(release, work := Path(scratch), log)
        options = ["--download-only", "--variant=minbase", "--no-check-gpg", f"--arch={architecture}"]
        run_logged(
            ["sh", work / "usr/sbin/debootstrap", *options, release.codename, work / "root", _ARCHIVE],
            log,
            env=os.environ | {"PATH": path, "DEBOOTSTRAP_DIR": str(work / "usr/share/debootstrap")},
            fix=NO_ARCHIVE,
        )
        for package in work.glob("root/var/cache/apt/archives/*.deb"):
            package.rename(folder / package.name)
    return _public_mirrors(release)
