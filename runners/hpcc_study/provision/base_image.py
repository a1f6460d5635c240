"""What the shipped definitions start from: a registry's image, or one made with mmdebstrap."""

import os
import platform
from collections.abc import Mapping
from pathlib import Path

from hpcc_study.provision.cache import cached, digest, run_logged
from hpcc_study.provision.system import ensure_packages
from hpcc_study.provision.toolchain import output_of
from hpcc_study.resources import DEFINITIONS

DEFAULT_BASE = "debian:bookworm-slim"

NO_SUBUID = (
    "Building an image needs root, or a range for you in /etc/subuid. Without either, run 'hpcc-study build' "
    "on another machine, copy the images here, and name them under [build.images] in the site file."
)


def _release() -> tuple[str, str]:
    """The host's own release if it is Debian or Ubuntu, so that the image's C library and MPI match the host's."""
    try:
        host = platform.freedesktop_os_release()
    except OSError:
        host = {}
    if host.get("ID") in ("debian", "ubuntu") and host.get("VERSION_CODENAME"):
        return host["ID"], host["VERSION_CODENAME"]
    return "debian", "bookworm"


def registry_base() -> str:
    distribution, codename = _release()
    return f"{distribution}:{codename}{'-slim' * (distribution == 'debian')}"


def _mirrors(codename: str) -> list[str]:
    """The host's own package sources. If there are none, mmdebstrap uses its defaults."""
    fields = "$(ORIGIN) $(CODENAME) $(REPO_URI) $(RELEASE) $(COMPONENT)"
    rows = (line.split() for line in output_of(["apt-get", "indextargets", "--format", fields]).splitlines())
    own = [
        row
        for row in rows
        if len(row) == 5 and row[0] in ("Debian", "Ubuntu") and row[1].startswith(codename)
    ]
    return sorted({f"deb {' '.join(row[2:])}" for row in own})


def bootstrapped_base(cache: Path, hybrid: bool, settings: Mapping[str, str]) -> Path:
    """A root file system tarball. A hybrid one has its packages already, so every format gets the same."""
    codename = _release()[1]
    listing = ["bash", str(DEFINITIONS / "image" / "packages.sh")]
    packages = ["apt", *output_of(listing, {**os.environ, **settings}).split()] if hybrid else []

    def make(folder: Path) -> None:
        ensure_packages(["base-image"])
        # Without root, mmdebstrap works under other user ids, which cannot write here. So the shell writes its output.
        command = ["mmdebstrap", "--variant=essential", "--skip=output/dev", "--format=tar"]
        command += [f"--include={','.join(packages)}"] if packages else []
        command += ["--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*"]
        command += [codename, "-", *_mirrors(codename)]
        shell = ["sh", "-c", 'cd / && "$@" >"$0"', str(folder / "base.tar")]
        run_logged([*shell, *command], folder / "build.log", fix=NO_SUBUID)

    what = f"Making a {codename} base system{' with MPI and BLAS' * hybrid} with mmdebstrap"
    return cached(cache / "images" / f"base-{digest([codename, *packages])}", what, make) / "base.tar"
