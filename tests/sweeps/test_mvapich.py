"""conda-forge's MVAPICH, and the OSU Micro-Benchmarks that come with it: in a sweep, and as an import."""

import pytest

from as_user import hpcc_study, table, write_study
from hpcc_study.provision.tools import install_prefix
from hpcc_study.resources import DEFINITIONS, default_cache
from outside_slurm import toml

pytestmark = [pytest.mark.slow, pytest.mark.long]

OSU = sorted(file.stem for file in DEFINITIONS.glob("benchmarks/osu-*.toml"))


def sweep(folder, study, netmod="ucx", expect=0, **site):
    root = install_prefix(default_cache() / "tests/mvapich", ["mvapich 4.1.*"], "MVAPICH")
    programs = [root / "bin", *root.glob("libexec/osu-micro-benchmarks/mpi/*"), "/usr/bin", "/bin"]
    # The wrapper would call conda's own compiler, and there is no fabric.
    env = {"MPICH_CC": "gcc", "FI_PROVIDER": "tcp", "UCX_TLS": "tcp,self,sm"}
    env["MPIR_CVAR_CH4_NETMOD"] = netmod
    env["PATH"] = ":".join(map(str, programs))
    (folder / "site.toml").write_text(
        toml(site | {"build.mpicc": f"{root}/bin/mpicc"}) + f"\n[env]\n{toml(env)}"
    )
    said = hpcc_study("sweep", study, "--site", "site.toml", "--no-report", cwd=folder, expect=expect)
    if expect:
        return said
    assert {row["mpi"].split()[0] for row in table(folder / "results/study/environment.csv")} == {"MVAPICH"}
    return said


def printed_values(folder):
    return {
        (row["benchmark"], row["size"], row["metric"], float(row["value"]))
        for row in table(folder / "measurements.csv")
        if row["runtime"] == "native" and row["metric"] not in ("elapsed_s", "launch_s")
    }


def test_every_osu_benchmark_is_swept_and_its_import_gives_the_same_values(tmp_path):
    study = write_study(tmp_path, ["native", "apptainer-bind"], benchmarks=OSU, size=1024)
    assert f"{2 * len(OSU)} ok" in sweep(tmp_path, study, scheduler="local")

    logs = tmp_path.glob("results/study/runs/*-native/output.log")
    hpcc_study("import", *logs, "--runtime", "native", "--out", "imported", cwd=tmp_path)
    swept = printed_values(tmp_path / "results/study")
    assert {benchmark for benchmark, *_ in swept} == set(OSU)
    assert swept == printed_values(tmp_path / "imported")


def test_osu_runs_with_aes_gcm_inside_mpi(tmp_path):
    runtimes = ["native", "native-aesgcm-boringssl", "apptainer-aesgcm"]
    study = write_study(tmp_path, runtimes, benchmarks=OSU, nodes=2, ppn=1, size=1024)
    assert f"{3 * len(OSU)} ok" in sweep(tmp_path, study, "ofi", launcher="srun")
    rows = table(tmp_path / "results/study/measurements.csv")
    assert len([row for row in rows if row["metric"] == "cipher_GBs"]) == 2 * len(OSU)


def test_with_ucx_it_loses_wildcards_and_aes_gcm_says_so(tmp_path):
    study = write_study(tmp_path, ["native-aesgcm"], benchmarks=["osu-bw"], nodes=2, ppn=1, size=1024)
    assert "MPIR_CVAR_CH4_NETMOD=ofi" in sweep(tmp_path, study, expect=1, launcher="srun")


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_ranks_on_two_nodes_form_one_world(tmp_path, launcher):
    benchmarks = ["osu-latency", "pingpong"]
    study = write_study(tmp_path, ["native", "apptainer-bind"], benchmarks=benchmarks, nodes=2, ppn=1, size=8)
    assert "4 ok" in sweep(tmp_path, study, launcher=launcher)
