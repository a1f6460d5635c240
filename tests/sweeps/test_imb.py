"""Intel's own build of its MPI Benchmarks: in a sweep, and its output as an import."""

import subprocess
import sys

import pytest

from as_user import hpcc_study, table, write_study
from hpcc_study.provision.cache import cached
from hpcc_study.resources import default_cache
from outside_slurm import toml

pytestmark = [pytest.mark.slow, pytest.mark.long]


def install(folder):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", f"--prefix={folder}"]
    subprocess.run([*pip, "impi-rt==2021.19.*", "impi-devel==2021.19.*"], check=True)


def test_it_is_swept_and_the_import_of_its_output_gives_the_same_values(tmp_path):
    root = cached(default_cache() / "tests" / "intel-mpi", "Installing Intel MPI", install)
    env = {"I_MPI_ROOT": str(root), "PATH": f"{root}/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": f"{root}/lib"}
    site = f'[build]\nmpicc = "{root}/bin/mpicc"\n[env]\n{toml(env)}'
    (tmp_path / "site.toml").write_text(site)
    benchmarks = ["imb-pingpong", "imb-allreduce", "imb-alltoall"]
    study = write_study(tmp_path, ["native", "apptainer-bind"], benchmarks=benchmarks, size=1024)
    assert "6 ok" in hpcc_study("sweep", study, "--site", "site.toml", "--no-report", cwd=tmp_path)

    logs = tmp_path.glob("results/study/runs/*-native/output.log")
    hpcc_study("import", *logs, "--runtime", "native", "--out", "imported", cwd=tmp_path)
    swept, imported = (
        {
            (row["benchmark"], row["size"], float(row["value"]))
            for row in table(tmp_path / folder / "measurements.csv")
            if (row["runtime"], row["metric"]) == ("native", "latency_us")
        }
        for folder in ("results/study", "imported")
    )
    assert len(swept) == 3 and swept == imported
