"""Install all that the tests need on a fresh machine, as the suite itself would."""

import sys

from hpcc_study.errors import StudyError
from hpcc_study.provision.libraries import fetch_library
from hpcc_study.provision.services import provide_for
from hpcc_study.provision.system import ensure_packages, known_needs
from hpcc_study.provision.tools import rscript
from hpcc_study.resources import DEFINITIONS, default_cache
from private_network.cluster import SERVICE, openssh

known_needs()["tests"] = {
    "test": "for c in chromium pgrep setpriv fc-list gfortran pdftotext slirp4netns busybox docker-registry"
    " strace perf hyperfine pdflatex; do command -v $c || exit; done; ls /usr/lib/*/blas/libblas.so.3",
    "apt": [
        "chromium",
        "procps",
        "util-linux",
        "fontconfig",
        "fonts-dejavu-core",
        "gfortran",
        "poppler-utils",
        "slirp4netns",
        "libblas3",
        "busybox-static",
        "docker-registry",
        "strace",
        "linux-perf",
        "hyperfine",
        "texlive-latex-base",
    ],
}

try:
    ensure_packages(["compiler", "mpi"])
    # Only the long tests need these, and they fetch them.
    ensure_packages(
        known_needs().keys() - {"lammps", "kafka", "librdkafka", "cryptsetup", "e2fsprogs", "ecryptfs"}
    )
    rscript()
    provide_for([str(DEFINITIONS / "services/kubernetes.sh")], default_cache())
    provide_for([SERVICE], default_cache())
    openssh()
    fetch_library("kubernetes", default_cache())
except StudyError as error:
    sys.exit(f"Error: {error}")
