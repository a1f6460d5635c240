"""Download the packages of the smallest system that can run APT. It needs no privilege, and no APT on the host."""

import lzma
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.base_release import Release, host_release
from hpcc_study.provision.cache import file_hash, run_logged
from hpcc_study.provision.toolchain import output_of

NO_ARCHIVE = (
    "If this machine has a proxy, set http_proxy and https_proxy. Otherwise run 'hpcc-study build' on a connected "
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


def download_packages(release: Release, folder: Path, log: Path) -> list[str]:
    """Put the .deb files in `folder`, and return the package sources for the new system."""
    folder.mkdir()
    return _with_apt(release, folder, log) if _host_serves(release) else _without_apt(release, folder)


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
    names = [*_WANTED, *["ca-certificates"] * any(" https:" in line for line in mirrors)]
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


def with_dependencies(names: Iterable[str], index: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Versions are ignored, since one suite of the archive is consistent in itself."""
    chosen = list(dict.fromkeys(name for name in names if name in index))

    def bare(relations: str, separator: str) -> list[str]:
        return [re.split(r"[\s:(]", part.strip())[0] for part in relations.split(separator)]

    for name in chosen:  # The list grows while it is read.
        needs = f"{index[name].get('Pre-Depends', '')},{index[name].get('Depends', '')}"
        for need in filter(str.strip, needs.split(",")):
            provided = (
                virtual for other in chosen for virtual in bare(index[other].get("Provides", ""), ",")
            )
            if {*chosen, *provided}.isdisjoint(choices := bare(need, "|")):
                chosen += [choice for choice in choices if choice in index][:1]
    return chosen


def _without_apt(release: Release, folder: Path) -> list[str]:
    """Such a host lacks Debian's keys. So TLS vouches for the index, and the index for each package."""
    architecture = _ARCHITECTURES.get(platform.machine(), platform.machine())
    text = lzma.decompress(
        _fetch(f"dists/{release.codename}/main/binary-{architecture}/Packages.xz")
    ).decode()
    field = re.compile(
        r"^(Package|Essential|Pre-Depends|Depends|Provides|Filename|SHA256): (.*)", re.MULTILINE
    )
    entries = (dict(field.findall(entry)) for entry in text.strip().split("\n\n"))
    index = {entry["Package"]: entry for entry in entries}
    essential = [name for name, entry in index.items() if entry.get("Essential") == "yes"]
    for name in with_dependencies([*essential, *_WANTED], index):
        (file := folder / f"{name}_.deb").write_bytes(_fetch(index[name]["Filename"]))
        if file_hash(file) != index[name]["SHA256"]:
            raise StudyError(
                f"The package {name} arrived with another checksum than the archive lists. Try again."
            )
    return _public_mirrors(release)
