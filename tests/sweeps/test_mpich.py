"""MPICH, which is only a definition file: real sweeps under Hydra and srun, and how its relatives are told apart."""

import os
import subprocess

import pytest

from as_user import hpcc_study, table, write_study
from hpcc_study.collect.messages import without_cut_figures
from hpcc_study.config.load import load_site
from hpcc_study.config.mpi import load_mpi
from hpcc_study.provision.toolchain import find_toolchain
from outside_slurm import toml

SIX = ["hpl", "stream", "ptrans", "randomaccess", "fft", "beff"]
RUNTIMES = ["native", "apptainer-bind", "apptainer-hybrid"]


def sweep(folder, study, *options, expect=0, **site):
    (folder / "site.toml").write_text(toml(site | {"build.mpicc": "mpicc.mpich"}))
    return hpcc_study(
        "sweep", study, "--site", "site.toml", "--no-report", *options, cwd=folder, expect=expect
    )


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(("launcher", "benchmarks"), [("mpirun", SIX), ("srun", ["hpl"])])
def test_it_runs_on_bare_metal_and_in_bind_and_hybrid_images(tmp_path, launcher, benchmarks):
    study = write_study(tmp_path, RUNTIMES, benchmarks=benchmarks, nodes=2, ppn=1, size=200)
    assert f"{3 * len(benchmarks)} ok" in sweep(tmp_path, study, launcher=launcher)
    seen = table(tmp_path / "results/study/environment.csv")
    assert {row["mpi"].split()[0] for row in seen} == {"MPICH"}
    assert len({(row["cpu_masks"], row["mpi_settings"], row["transport"], row["blas"]) for row in seen}) == 1
    assert "OMPI_" not in next(tmp_path.glob("results/study/slurm_scripts/specs/*")).read_text()


@pytest.mark.slow
def test_hydra_reaches_ranks_that_a_daemon_starts(tmp_path):
    study = write_study(tmp_path, ["docker-bind"], size=200)
    assert "1 ok" in sweep(tmp_path, study, "--no-check", max_nodes=1)


@pytest.mark.slow
def test_hydra_starts_ranks_on_the_local_site(tmp_path):
    study = write_study(tmp_path, ["native"], size=200)
    assert "1 ok" in sweep(tmp_path, study, "--no-check", scheduler="local")
    (seen,) = table(tmp_path / "results/study/environment.csv")
    assert seen["mpi"].startswith("MPICH") and "OMPI_" not in seen["mpi_settings"]


@pytest.mark.slow
def test_under_pmix_each_rank_runs_alone_and_the_advice_names_pmi2(tmp_path):
    study, site = (
        write_study(tmp_path, ["native"], size=200),
        {"launcher": "srun", "mpi_options": ["--mpi=pmix"]},
    )
    assert "--mpi=pmi2" in sweep(tmp_path, study, expect=1, **site)
    sweep(tmp_path, study, "--no-check", expect=1, **site)
    (launch,) = table(tmp_path / "results/study/runs.csv")
    assert (launch["status"], launch["cause"]) == ("invalid", "no-world")
    assert "2 ranks were asked for, but the program saw 1" in launch["reason"] and "pmi2" in launch["reason"]


def test_hydras_banner_does_not_finish_a_cut_line():
    def printed(text):
        crash = ["mpirun.mpich", "-n", "1", "sh", "-c", f"printf '{text}'; kill -SEGV $$"]
        env = {name: value for name, value in os.environ.items() if not name.startswith("SLURM")}
        return subprocess.run(crash, capture_output=True, text=True, env=env, stdin=subprocess.DEVNULL).stdout

    messages = load_mpi("mpich").messages
    assert without_cut_figures(printed("took 13"), messages).startswith("took ?\n")
    assert without_cut_figures(printed("took 13\\n"), messages).startswith("took 13\n")


@pytest.mark.parametrize(
    ("macro", "label", "version"),
    [
        ("", "MPICH", None),
        ('I_MPI_VERSION="2021.19.0"', "Intel MPI", "2021.19.0"),
        ('MVAPICH2_VERSION="2.3.7"', "MVAPICH", "2.3.7"),
        ('MVAPICH_VERSION="3.0"', "MVAPICH", "3.0"),
        ("CRAY_MPICH_VERSION=8.1.29", "Cray MPICH", "8.1.29"),
    ],
)
def test_a_relative_is_recognised_by_the_macro_that_it_adds_to_mpichs_header(tmp_path, macro, label, version):
    (mpicc := tmp_path / "mpicc").write_text(f"#!/bin/sh\nexec mpicc.mpich '-D{macro or 'NONE'}' \"$@\"\n")
    mpicc.chmod(0o755)
    (site := tmp_path / "site.toml").write_text(toml({"launcher": "srun", "build.mpicc": str(mpicc)}))
    tools = find_toolchain(load_site(str(site)))
    assert (tools.mpi.label, bool(tools.mpi.spec.tried)) == (label, label != "Cray MPICH")
    assert (
        tools.mpi_version == version if macro else tools.mpi_version in subprocess.getoutput("mpichversion")
    )


@pytest.mark.parametrize(("said", "label"), [("{}", "MVAPICH"), ("99.1", "MPICH")])
def test_a_relative_with_no_macro_is_recognised_by_a_program_of_its_version(tmp_path, said, label):
    version = subprocess.getoutput("mpichversion").split()[2]
    for name, line in (
        ("mpicc", 'exec mpicc.mpich "$@"'),
        ("mpichversion", f"echo 'MVAPICH Version:  {said.format(version)}'"),
    ):
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    (site := tmp_path / "site.toml").write_text(
        toml({"launcher": "srun", "build.mpicc": f"{tmp_path}/mpicc"})
    )
    tools = find_toolchain(load_site(str(site)))
    assert (tools.mpi.label, tools.mpi_version) == (label, version)
