"""The root file system of the test site: Debian 13, with its MPI and BLAS libraries only as modules."""

from pathlib import Path

from hpcc_study.provision.cache import digest, run_logged
from hpcc_study.resources import default_cache

HERE = Path(__file__).parent

PACKAGES = """
slurmctld slurmd slurmdbd slurm-client slurm-wlm-basic-plugins slurm-wlm-mysql-plugin munge mariadb-server
lmod openmpi-bin libopenmpi-dev mpich libmpich-dev ibverbs-providers libgfortran5
gcc libc6-dev make python3 python3-venv ca-certificates iproute2 procps tzdata
"""


def site_root(more_packages=()):
    """Builds it once, in about three minutes."""
    packages = [*PACKAGES.split(), *more_packages]
    folder = default_cache() / "tests" / f"site-root-{digest([*packages, HERE / 'software.sh'])}"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        run_logged(["rm", "-rf", "--one-file-system", folder / "root"], log := folder / "build.log")
        command = ["unshare", "--mount", "mmdebstrap", "--variant=apt", f"--include={','.join(packages)}"]
        command += ["--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*"]
        run_logged([*command, "--skip=cleanup/apt/lists", "trixie", folder / "root"], log)
        run_logged(["chroot", folder / "root", "bash", "-c", (HERE / "software.sh").read_text()], log)
        (folder / "done").touch()
    return folder / "root"
