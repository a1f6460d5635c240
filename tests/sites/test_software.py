"""The site's own MPI and BLAS, from modules, beside images that an ordinary user builds."""

import pytest

from sites.cluster import site_cluster
from sites.user import User

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_doctor_names_the_modules_that_are_missing(home):
    with site_cluster(home, "modules-only") as site:
        user = User(site, "modules")
        user.write(threads=2)
        fix = 'Set modules = ["openmpi/5.0", "openblas/0.3"]'
        said = user.run("doctor", status=1)
        assert "FAILED  MPI" in said and fix in said and "apt-get" not in said

        user.write({"modules": ["openmpi/5.1", "openblas/0.3"]}, threads=2)
        said = user.run("doctor", status=1)
        assert "are unknown" in said and fix in said

        user.write({"modules": ["openmpi/5.0", "openblas/0.4"]}, threads=2)
        said = user.run("doctor", status=1)
        assert "is a serial BLAS" in said and fix in said
        assert "is a serial BLAS" in user.run("sweep", status=2) and user.jobs() == []


def test_a_modules_paths_stay_out_of_the_hybrid_image(home):
    with site_cluster(home) as site:
        # The image has no such folder, so its MPI would find none of its files there.
        site.shell("ln -s /usr /opt/apps/openmpi/prefix")
        site.shell(
            "sed -i 's|OPAL_PREFIX /usr|OPAL_PREFIX /opt/apps/openmpi/prefix|' /opt/modulefiles/openmpi/*"
        )
        user = User(site, "hybrid")
        user.write(study={"runtimes": ["native", "apptainer-hybrid"]}, ppn=2)
        user.run("sweep", "--no-report")
        user.assert_all_ok()
        (record,) = user.results.glob("runs/*-apptainer-hybrid/record.txt")
        libraries = [line for line in record.read_text().splitlines() if line.startswith("library")]
        assert libraries and not [line for line in libraries if "/opt/apps" in line]


def test_the_bind_model_finds_the_nodes_own_library_files(home):
    with site_cluster(home) as site:
        folder = "/usr/lib/x86_64-linux-gnu"
        upgrade = f"""
            mkdir /tmp/changes /tmp/work
            mount -t overlay -o lowerdir={folder},upperdir=/tmp/changes,workdir=/tmp/work overlay {folder}
            cd {folder} && old=$(realpath libhwloc.so.15) && cp "$old" libhwloc.so.15.99.0
            ln -sf libhwloc.so.15.99.0 libhwloc.so.15 && rm "$old"
        """
        site.shell(
            'for pid in $(pgrep -x slurmd); do nsenter --target="$pid" --mount sh -ec "$1"; done', upgrade
        )
        user = User(site, "patched")
        user.write(study={"runtimes": ["native", "apptainer-bind"]}, ppn=2)
        user.run("sweep", "--no-report")
        user.assert_all_ok()
        (record,) = user.results.glob("runs/*-apptainer-bind/record.txt")
        assert "libhwloc.so.15.99.0" in record.read_text()


def test_the_ranks_keep_the_modules_library_path_under_mpirun(home):
    """Open MPI 5.0 replaces it where a module sets OPAL_PREFIX."""
    with site_cluster(home) as site:
        user = User(site, "library-path")
        blas = "-L/opt/apps/openblas-openmp/lib -lopenblas"
        user.write({"modules": ["openmpi", "openblas"], "launcher": "mpirun", "build.blas": blas}, ppn=2)
        user.run("sweep", "--no-report")
        user.assert_all_ok()
        (record,) = user.results.glob("runs/*-native/record.txt")
        assert "libopenblas" in record.read_text()
