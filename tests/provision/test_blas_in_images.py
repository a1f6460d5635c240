"""The bind model has what the BLAS opens, and the check notices where it has not."""

import os
import subprocess
from pathlib import Path

import pytest

from as_user import hpcc_study, table, write_study
from hpcc_study.config.load import load_site
from hpcc_study.provision.blas_files import blas_files
from hpcc_study.provision.cache import cached, digest
from hpcc_study.provision.host_mpi import find_host_mpi
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.resources import SLURM_SCRIPTS, default_cache
from provision.test_blas import prefix_with

SOURCE = Path(__file__).with_name("flexiblas") / "flexiblas.c"


def install_flexiblas(prefix):
    """Lay the stand-in out as EasyBuild does, where lib64 is a link."""
    for folder in ("lib/flexiblas", "etc/flexiblasrc.d"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "lib64").symlink_to("lib")
    (prefix / "etc/flexiblasrc").write_text("default = OPENBLAS\n")
    (prefix / "etc/flexiblasrc.d/OPENBLAS.conf").write_text(
        "[OPENBLAS]\nlibrary = libflexiblas_openblas.so\n"
    )
    for library, flags in {
        "libflexiblas.so": [f'-DPREFIX="{prefix}"', "-ldl"],
        "flexiblas/libflexiblas_openblas.so": ["-DBACK_END", "-lopenblas"],
        "flexiblas/libflexiblas_fallback.so": ["-DBACK_END", "-l:libblas.so.3"],
    }.items():
        compile_ = ["cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", prefix / "lib" / library]
        subprocess.run([*compile_, SOURCE, *flags], check=True)


@pytest.fixture
def flexiblas():
    prefix = default_cache() / "tests" / f"flexiblas-{digest([SOURCE])}"
    return cached(prefix, "Building a stand-in for FlexiBLAS", install_flexiblas)


def test_the_back_ends_their_libraries_and_the_settings_are_mounted(flexiblas, tmp_path):
    site = load_site(None)
    link = ["cc", "-xc", "-", "-o", tmp_path / "program", "-Wl,--no-as-needed", "-lflexiblas"]
    link += [f"-L{flexiblas}/lib", f"-Wl,-rpath,{flexiblas}/lib"]
    subprocess.run(link, input=b"int main(void) { return 0; }", check=True)
    host = find_host_mpi([tmp_path / "program"], [], find_toolchain(site, mpi=False), tmp_path)

    mounted = {os.path.relpath(source, flexiblas) for source, target in host.mounts if source == target}
    assert mounted >= {"lib", "lib64/flexiblas", "etc/flexiblasrc", "etc/flexiblasrc.d"}
    script = 'source "$0" && link_host_libraries "$1" "$2"'
    links = tmp_path / "job/links"
    subprocess.run(
        ["bash", "-c", script, SLURM_SCRIPTS / "node/host_libraries.sh", host.listing, links], check=True
    )
    assert "libopenblas" in (links / "libopenblas.so.0").readlink().name
    # From version 3.5, FlexiBLAS looks beside the name by which it was loaded.
    assert (links / "flexiblas/libflexiblas_openblas.so").exists() and (links / "../etc/flexiblasrc").exists()


def test_a_users_own_settings_count_too(tmp_path):
    files = [tmp_path / name for name in (".flexiblasrc", ".flexiblasrc.node1", "chosen.conf")]
    for file in files:
        file.touch()
    env = {"HOME": str(tmp_path), "FLEXIBLAS_CONFIG": str(files[2]), "FLEXIBLAS_LIBRARY_PATH": f"{tmp_path}:"}
    found = blas_files({"libflexiblas.so.3": Path("/usr/lib64/libflexiblas.so.3.0")}, env)
    assert {*found.settings} >= {*files} and tmp_path in found.back_ends and found.etc == Path("/etc")


def sweep_with(blas, folder, *flags, expect=0):
    """Sweep HPL in an Apptainer that sees no folder of the host's but those which the suite mounts."""
    (folder / "site.toml").write_text(f'scheduler = "local"\n[build]\nblas = "{blas}"')
    (folder / "closed.toml").write_text(
        f'extend = "apptainer-bind"\nflags = {["--no-mount=home,tmp", *flags]}'
    )
    study = write_study(folder, ["native", "closed.toml"])
    options = ("--site", "site.toml", "--out", "out", "--no-report")
    return hpcc_study("sweep", study, *options, cwd=folder, expect=expect)


def flags_of(prefix):
    return f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib -lflexiblas -l:libblas.so.3"


def blas_by_runtime(folder):
    blas = {row["run_id"]: row["blas"] for row in table(folder / "out/environment.csv")}
    return {run["runtime"]: (run["status"], blas[run["run_id"]]) for run in table(folder / "out/runs.csv")}


@pytest.mark.slow
@pytest.mark.long
def test_hpl_gets_the_hosts_back_end_in_a_container(flexiblas, tmp_path):
    sweep_with(flags_of(flexiblas), tmp_path)
    assert blas_by_runtime(tmp_path) == dict.fromkeys(["native", "closed"], ("ok", "FlexiBLAS with OPENBLAS"))


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("hidden", "said"),
    [
        (
            "etc/flexiblasrc.d",
            "HPL gets FlexiBLAS with __FALLBACK__ here, and FlexiBLAS with OPENBLAS on bare metal",
        ),
        ("lib64/flexiblas", "BLAS: a small HPL fails"),
    ],
    ids=["settings", "back ends"],
)
def test_the_check_stops_a_container_that_lacks_them(flexiblas, tmp_path, hidden, said):
    (tmp_path / "empty").mkdir()
    hide = f"--bind={tmp_path}/empty:{flexiblas / hidden}"  # Of two mounts in one place, the first counts.
    assert said in sweep_with(flags_of(flexiblas), tmp_path, hide, expect=1)
    assert not list(tmp_path.glob("out/runs/*"))


@pytest.mark.slow
@pytest.mark.long
def test_mkl_finds_its_kernels_in_a_container(tmp_path):
    folder = prefix_with("mkl-devel") / "lib"
    sweep_with(
        f"-L{folder} -Wl,-rpath,{folder} -Wl,--no-as-needed -lmkl_intel_lp64 -lmkl_sequential -lmkl_core",
        tmp_path,
    )
    ((status, blas),) = set(blas_by_runtime(tmp_path).values())
    assert status == "ok" and "Math Kernel Library" in blas
