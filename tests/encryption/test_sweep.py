"""HPCC and the message programs pass their own checks under both shipped runtimes, on two real nodes."""

import pytest

from as_user import hpcc_study, table, write_study
from hpcc_study.resources import DEFINITIONS

STUDY = """
runtimes = ["{runtime}"]
repetitions = 1
link_rate = "10Gbit"

[[sweep]]
benchmarks = ["hpl", "stream", "ptrans", "fft", "beff"]
nodes = 2
ppn = {ppn}
size = 500

[[sweep]]
benchmarks = ["randomaccess"]
nodes = 2
ppn = {ppn}
size = 64

[[sweep]]
benchmarks = ["pingpong", "multipair", "allgather", "alltoall", "bcast"]
nodes = 2
ppn = {ppn}
size = 300000
"""


@pytest.mark.slow
@pytest.mark.parametrize(("runtime", "ppn"), [("native-aesgcm", 2), ("apptainer-aesgcm", 1)])
def test_every_benchmark_passes_its_own_checks(tmp_path, runtime, ppn):
    (tmp_path / "study.toml").write_text(STUDY.format(runtime=runtime, ppn=ppn))
    hpcc_study("sweep", "study.toml", "--out", "out", "--no-report", "--no-check", cwd=tmp_path)

    runs = table(tmp_path / "out/runs.csv")
    assert [(run["status"], run["reason"]) for run in runs] == [("ok", "")] * 11
    # Only a launch in which the library started and stopped has this line.
    extras = [file.read_text() for file in tmp_path.glob("out/runs/*/extra.txt")]
    assert [text.count("metric\tcipher_GBs\t") for text in extras] == [1] * 11


@pytest.mark.slow
@pytest.mark.long
def test_each_cipher_library_and_the_helpers_work_in_a_container(tmp_path):
    names = ["aesgcm-boringssl", "aesgcm-libsodium", "aesgcm-cryptopp", "aesgcm-threads"]
    for name in names:
        shipped = (DEFINITIONS / "runtimes" / f"native-{name}.toml").read_text()
        (tmp_path / f"{name}.toml").write_text(shipped.replace('"native-aesgcm"', '"apptainer-aesgcm"'))
    runtimes = [f"{name}.toml" for name in names]
    study = write_study(tmp_path, runtimes, benchmarks=["pingpong"], nodes=2, ppn=1, size=300000)
    hpcc_study("sweep", study, "--out", "out", "--no-report", "--no-check", cwd=tmp_path)

    assert {(run["status"], run["warnings"]) for run in table(tmp_path / "out/runs.csv")} == {("ok", "")}
    rows = table(tmp_path / "out/measurements.csv")
    assert {row["runtime"] for row in rows if row["metric"] == "cipher_GBs_1048576B"} == set(names)
