"""Each real BLAS is found from what a module sets, and its threading is found by running it."""

import os
from pathlib import Path

import pytest

from hpcc_study.provision import conda
from hpcc_study.provision.blas import NoBlasError, find_blas, site_software
from hpcc_study.provision.cache import cached
from hpcc_study.provision.modules import candidates, parse_available
from hpcc_study.resources import default_cache

SYSTEMS = next(Path("/usr/lib").glob("*/openblas-openmp"), None)


def found(given=None, **env):
    return find_blas(Path("cc"), {"PATH": os.environ["PATH"]} | env, given)


def prefix_with(package):
    def install(folder):
        conda.install_files(conda.download([package], default_cache() / "tests/downloads"), folder / "prefix")

    return cached(default_cache() / "tests" / f"blas-{package}", f"Installing {package}", install) / "prefix"


@pytest.mark.slow
@pytest.mark.parametrize(
    "variable", ["CMAKE_PREFIX_PATH", "EBROOTOPENBLAS", "OPENBLAS_DIR", "LD_LIBRARY_PATH"]
)
def test_a_module_comes_before_the_system(tmp_path, variable):
    """Spack, EasyBuild and OpenHPC each name the folder in their own way."""
    (tmp_path / "lib").symlink_to(SYSTEMS)
    blas = found(**{variable: str(tmp_path)})
    assert (str(blas), blas.threading) == (f"-L{tmp_path}/lib -lopenblas", "threaded")


@pytest.mark.slow
def test_flags_that_do_not_link_name_the_key():
    with pytest.raises(NoBlasError, match=r"build\.blas"):
        found("-lm")


@pytest.mark.slow
@pytest.mark.long
def test_mkl_is_linked_with_gnu_threads_and_a_sequential_one_is_noticed():
    root = prefix_with("mkl-devel")
    blas = found(MKLROOT=str(root))
    assert "-lmkl_gnu_thread" in blas.flags and blas.threading == "threaded"
    assert found(blas.flags.replace("gnu_thread", "sequential")).threading == "serial"


@pytest.mark.parametrize(
    ("listing", "kind", "loaded", "first"),
    [
        (
            "/opt/ohpc/pub/moduledeps/gnu12:\nmpich/3.4.3-ofi\nopenmpi4/\nopenmpi4/4.1.4",
            "mpi",
            [],
            "openmpi4/4.1.4",
        ),
        (
            "OpenMPI/4.1.10-GCC-12.2.0\nOpenMPI/4.1.5-GCC-12.3.0(default)",
            "mpi",
            [],
            "OpenMPI/4.1.10-GCC-12.2.0",
        ),
        ("mpi/openmpi-x86_64\nopenmpi-tools/1", "mpi", [], "mpi/openmpi-x86_64"),
        (
            "openblas-0.3.21-gcc-11.3.0-ab3cd <L>\npy-numpy-1.2",
            "blas",
            [],
            "openblas-0.3.21-gcc-11.3.0-ab3cd",
        ),
        ("imkl/2023.1.0\nFlexiBLAS/3.3.1-GCC-12.3.0", "blas", [], "FlexiBLAS/3.3.1-GCC-12.3.0"),
        (
            "OpenBLAS/0.3.23-GCC-12.3.0\nOpenBLAS/0.3.27-GCC-13.3.0",
            "blas",
            ["OpenMPI/4.1.5-GCC-12.3.0"],
            "OpenBLAS/0.3.23-GCC-12.3.0",
        ),
    ],
)
def test_modules_are_recognised_under_each_naming_scheme(listing, kind, loaded, first):
    assert candidates(parse_available(listing), site_software()["modules"][kind], loaded)[0] == first
