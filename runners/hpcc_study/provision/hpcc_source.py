"""Get HPCC's source tarball. Whatever its origin, only the bytes of the 1.5.0 release are accepted."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hpcc_study.config.packed import USE_A_PACK, unpacked
from hpcc_study.config.site import Site
from hpcc_study.console import say
from hpcc_study.errors import InputError, StudyError, last_lines
from hpcc_study.provision.cache import file_hash

NAME = "hpcc-1.5.0.tar.gz"
SHA256 = "0a6fef7ab9f3347e549fed65ebb98234feea9ee18aea0c8f59baefbe3cf7ffb8"
UPSTREAM = f"https://hpcchallenge.org/projectsfiles/hpcc/download/{NAME}"

_MAX_BYTES = 16 << 20  # the release is under 1 MB
_PATIENT_SECONDS, _TRIAL_SECONDS = 300, 20


def fetch_source(cache_dir: Path, given: Path | None) -> Path:
    """The tarball: `given` if there is one, else the cached or packed copy, else a fresh download."""
    if found := _at_hand(cache_dir, given):
        return found
    say("Fetching the source of HPCC 1.5.0 ...")
    with _downloaded(_PATIENT_SECONDS) as tarball:
        return _keep(tarball, cache_dir / "sources" / NAME)


def why_no_source(site: Site) -> str:
    """Why HPCC's source is neither here nor to be had, with the fix, or else nothing. It keeps nothing."""
    given = site.build.hpcc_source
    try:
        if not _at_hand(site.cache, Path(given) if given else None):
            with _downloaded(_TRIAL_SECONDS):
                pass
    except StudyError as error:
        return str(error)
    return ""


def _at_hand(cache_dir: Path, given: Path | None) -> Path | None:
    if given is not None:
        return _checked(given)
    if _is_release(kept := cache_dir / "sources" / NAME):
        return kept
    return pack.file(NAME) if (pack := unpacked()) else None


@contextmanager
def _downloaded(seconds: int) -> Iterator[Path]:
    """A temporary copy. Each step of fetching it may take `seconds`."""
    ways = {"apt-get source": _from_apt, UPSTREAM: _from_upstream}
    if not shutil.which("apt-get"):
        del ways["apt-get source"]
    failures = []
    for origin, fetch in ways.items():
        with tempfile.TemporaryDirectory(prefix="hpcc-source-") as scratch:
            try:
                tarball = fetch(Path(scratch), seconds)
            except subprocess.TimeoutExpired:
                failures.append(f"  {origin}: no answer in {seconds} s")
                continue
            except (OSError, StudyError) as error:
                failures.append(f"  {origin}: {error}")
                continue
            if _is_release(tarball):
                yield tarball
                return
            failures.append(f"  {origin}: the file has another checksum")
    raise StudyError(
        "\n".join(["Cannot fetch the source of HPCC 1.5.0.", *failures])
        + f"\nDownload {UPSTREAM} (sha256 {SHA256}) on any machine, copy it here, and set "
        f"`hpcc_source` to its path in the site's [build] table. {USE_A_PACK}"
    )


def _is_release(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= _MAX_BYTES and file_hash(path) == SHA256


def _checked(given: Path) -> Path:
    try:
        if _is_release(given):
            return given.absolute()
        problem = f"does not have the checksum of HPCC 1.5.0 (sha256 {SHA256})"
        if not given.is_file():
            problem = "is not a file"
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
    raise InputError(
        f"`hpcc_source` in the site's [build] table: {given} {problem}. Point it at a copy of {UPSTREAM}."
    )


def _keep(tarball: Path, kept: Path) -> Path:
    """Move into the cache in one step, so that a command running beside this one sees all or nothing."""
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as beside:
            return Path(shutil.copy(tarball, beside)).replace(kept)
    except OSError as error:
        raise StudyError(
            f"Cannot write {kept}: {error.strerror}. Fix that, or set another `cache_dir` in the site."
        ) from None


def _from_upstream(scratch: Path, seconds: int) -> Path:
    # These are slow to import, and needed once.
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(UPSTREAM, timeout=min(seconds, 30)) as response:
            (scratch / NAME).write_bytes(response.read(_MAX_BYTES))
    except HTTPException as error:
        raise StudyError(str(error)) from None
    return scratch / NAME


def as_source_list(text: str) -> str:
    """An APT source list, in either format, with its binary entries turned into source entries."""
    text = re.sub(r"(?m)^[ \t]*deb(?=[ \t])", "deb-src", text)
    return re.sub(r"(?mi)^Types:.*$", "Types: deb-src", text)


def _from_apt(scratch: Path, seconds: int) -> Path:
    """Ask the machine's own mirrors, with private state: it needs no root and changes nothing."""
    for folder in ("parts", "lists/partial", "cache/archives/partial"):
        (scratch / folder).mkdir(parents=True)
    apt = Path("/etc/apt")
    for file in [*apt.glob("sources.list"), *apt.glob("sources.list.d/*")]:
        if file.suffix in (".list", ".sources"):
            copy = scratch / "parts" / f"{file.parent.name}-{file.name}"
            copy.write_text(as_source_list(file.read_text(errors="replace")))
    # The machine's hooks would act on its real state folders.
    (scratch / "apt.conf").write_text("#clear APT::Update;\n")
    options = {
        "Dir::Etc::SourceList": scratch / "none.list",
        "Dir::Etc::SourceParts": scratch / "parts",
        "Dir::State::Lists": scratch / "lists",
        "Dir::Cache": scratch / "cache",
        "Acquire::Languages": "none",
        "Acquire::Retries": "1",
        "Acquire::http::Timeout": "20",
    }
    command = ["apt-get", "-qq", "-c", str(scratch / "apt.conf")]
    command += [word for key, value in options.items() for word in ("-o", f"{key}={value}")]
    said = ""
    # `update` fails if any one mirror has no sources, so only the download decides.
    for step in (["update"], ["source", "--download-only", "--tar-only", "hpcc"]):
        said += subprocess.run(
            [*command, *step],
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
            check=False,
        ).stderr
    for tarball in scratch.glob("hpcc_*.orig.tar.gz"):
        return tarball
    raise StudyError(last_lines(said, 2) or "no tarball came")
