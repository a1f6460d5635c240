"""What the shipped definitions start from where no registry answers: a system made from Debian's packages."""

import os
import pwd
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hpcc_study.provision import single_id
from hpcc_study.provision.base_packages import download_packages, host_mirrors
from hpcc_study.provision.base_release import Release, host_release
from hpcc_study.provision.cache import built_at, cached, digest, run_logged
from hpcc_study.provision.system import ensure_packages, unmet
from hpcc_study.provision.toolchain import output_of
from hpcc_study.resources import DEFINITIONS

DEFAULT_BASE = "debian:bookworm-slim"

BUILD_ELSEWHERE = (
    "run 'hpcc-study build STUDY' on another machine, copy the images here, and name them under [build.images] "
    "in the site file."
)
IF_IT_FAILS = f"If that cannot be mended here, {BUILD_ELSEWHERE}"

_BOOTSTRAP = DEFINITIONS / "image" / "bootstrap.sh"


def has_many_ids() -> bool:
    """Whether a build can give files to other users: as root, or through ranges of subordinate ids."""
    if os.geteuid() == 0:
        return True
    with suppress(OSError, KeyError):
        mine = re.compile(f"^({re.escape(pwd.getpwuid(os.getuid()).pw_name)}|{os.getuid()}):", re.MULTILINE)
        ranges = (Path("/etc", name).read_text(errors="replace") for name in ("subuid", "subgid"))
        return all(map(mine.search, ranges)) and bool(shutil.which("newuidmap"))
    return False


def _folder(cache: Path, release: Release) -> Path:
    return cache / "images" / f"base-{digest([release.codename, _BOOTSTRAP])}"


def has_base(cache: Path, release: Release) -> bool:
    return any(map(built_at, [_folder(cache, release), _mmdebstrap_folder(cache, release, [])]))


def bootstrapped_base(
    cache: Path, release: Release, hybrid: bool, settings: Mapping[str, str], *, with_apt: bool = False
) -> Path:
    """A root file system tarball. mmdebstrap makes it if the host has that and the ids that it needs."""
    ready = release == host_release() and not unmet(["base-image"])
    if has_many_ids() and (ready or single_id.why_refused()):
        return _with_mmdebstrap(cache, release, hybrid, settings, with_apt)

    def make(folder: Path) -> None:
        log = folder / "build.log"
        with tempfile.TemporaryDirectory(prefix="hpcc-study-", ignore_cleanup_errors=True) as scratch:
            packages, root = Path(scratch, "packages"), Path(scratch, "root")
            mirrors = download_packages(release, packages, log, cache)
            run_logged([*single_id.AS_ROOT, "bash", _BOOTSTRAP, packages, root], log, fix=IF_IT_FAILS)
            (root / "etc/apt/sources.list").write_text("".join(f"{line}\n" for line in mirrors))
            owner = ["--owner=0", "--group=0", "--numeric-owner"]
            run_logged(["tar", *owner, "--exclude=./dev/*", "-cf", folder / "base.tar", "-C", root, "."], log)

    return cached(_folder(cache, release), f"Making a {release.codename} base system", make) / "base.tar"


def _mmdebstrap_folder(cache: Path, release: Release, packages: list[str]) -> Path:
    return cache / "images" / f"base-{digest([release.codename, *packages])}"


def _with_mmdebstrap(
    cache: Path, release: Release, hybrid: bool, settings: Mapping[str, str], with_apt: bool
) -> Path:
    """A hybrid base has its packages already, so every format gets the same."""
    listing = ["bash", str(DEFINITIONS / "image" / "packages.sh")]
    packages = ["apt"] if hybrid or with_apt else []
    if hybrid:
        packages += output_of(listing, {**os.environ, **settings}).split()

    def make(folder: Path) -> None:
        ensure_packages(["base-image"])
        # Without root, mmdebstrap works under other user ids, which cannot write here. So the shell writes its output.
        command = ["mmdebstrap", "--variant=essential", "--skip=output/dev", "--format=tar"]
        command += [f"--include={','.join(packages)}"] if packages else []
        command += ["--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*"]
        command += [release.codename, "-", *host_mirrors(release)]  # With none, it uses its defaults.
        shell = ["sh", "-c", 'cd / && "$@" >"$0"', str(folder / "base.tar")]
        run_logged([*shell, *command], folder / "build.log", fix=IF_IT_FAILS)

    what = f"Making a {release.codename} base system{' with MPI and BLAS' if hybrid else ''} with mmdebstrap"
    return cached(_mmdebstrap_folder(cache, release, packages), what, make) / "base.tar"
