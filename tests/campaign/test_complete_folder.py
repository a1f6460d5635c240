"""A results folder holds all that its study names, and survives the loss of any one of its own files."""

import json
import shutil

import pytest

from outside_slurm import GATE, local_study, toml

pytestmark = pytest.mark.slow


@pytest.fixture
def study(tmp_path):
    study = local_study(tmp_path / "home")
    study.keys |= {"runtimes": ["native", "gate.toml"], "control": False, "repetitions": 1}
    return study


def two_solvers(study):
    for number, name in enumerate("ab", 1):
        (program := study.folder / name / "solver").parent.mkdir()
        program.write_text(f"#!/bin/sh\necho took {number}\n")
        program.chmod(0o755)
        (study.folder / f"{name}.toml").write_text(toml({"program": f"{name}/solver", "mpi": False}))
    study.cells |= {"benchmarks": ["hpl", "a.toml", "b.toml"]}


def test_a_copy_is_resumed_and_repeated_where_the_originals_are_gone(study, tmp_path):
    two_solvers(study)
    (study.folder / "child.toml").write_text('extend = "gate.toml"\nisolates = "nothing"')
    study.keys["runtimes"] = ["native", "child.toml"]
    study.sweep()
    first = study.assert_complete(6)
    assert {"solver (a)", "solver (b)"} < study.manifest()["programs"].keys()

    elsewhere = local_study(tmp_path / "elsewhere")
    elsewhere.results = shutil.copytree(study.results, elsewhere.folder / "copy")
    shutil.rmtree(study.folder)
    for file in elsewhere.folder.glob("gate.*"):
        file.unlink()
    stored = elsewhere.results / "study.toml"
    stored.write_text(stored.read_text().replace("repetitions = 1", "repetitions = 2"))
    assert "To run: 6 launches" in elsewhere.run("plan", stored, "--out", "copy").said
    elsewhere.run("sweep", stored, "--out", "copy", "--no-check", "--no-report")
    assert elsewhere.assert_complete(12)[:6] == first

    elsewhere.run("sweep", stored, "--out", "again", "--no-check", "--no-report")
    elsewhere.results = elsewhere.folder / "again"
    assert {row["identity"] for row in elsewhere.assert_complete(12)} == {row["identity"] for row in first}
    assert elsewhere.manifest()["runtimes"][1]["extends"] == "gate"


def test_one_of_two_programs_of_one_name_cannot_change_unnoticed(study):
    two_solvers(study)
    study.sweep()
    (study.folder / "a/solver").write_text("#!/bin/sh\necho took 5\n")
    study.keys["repetitions"] = 2
    assert "program of 'a under " in study.sweep(status=2).said


def test_no_lost_file_lets_an_edited_runtime_in(study, tmp_path):
    study.sweep()
    whole, study.keys["repetitions"] = study.results, 2
    study.runtime("gate", GATE.replace("here=", "sleep 1\nhere=", 1))
    losses = ("plan.csv", "manifest.json", "runs.csv", "runs", "runs/*/launch-spec.json", "slurm_scripts")
    for number, lost in enumerate(losses):
        study.results = shutil.copytree(whole, tmp_path / str(number))
        for path in study.results.glob(lost):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        assert "a file of 'gate' changed in 'gate.sh'" in study.sweep(status=2).said, lost


def test_a_purged_study_is_topped_up_and_a_lost_manifest_is_written_again(study):
    study.sweep()
    before = study.table("measurements.csv")
    (study.results / "manifest.json").unlink()
    assert "It is written again" in study.run("plan", *study.files()).said
    shutil.rmtree(study.results / "runs")
    study.keys["repetitions"] = 2
    assert "To run: 2 launches" in study.sweep().said
    assert [row["traced"] for row in study.assert_complete(4)] == ["false", "false", "true", "true"]
    assert study.table("measurements.csv")[: len(before)] == before


def test_edited_tables_survive_a_retry(study):
    study.runtime("gate", '#!/bin/sh\n[ "$1" = --version ] || { [ -e "${0%/*}/fixed" ] && exec "$@"; }\n')
    study.keys["repetitions"] = 2
    study.sweep(status=1)
    labels, values = study.results / "benchmarks.csv", study.results / "measurements.csv"
    labels.write_text(labels.read_text().replace("HPL,", "My label,", 1))
    values.write_text(first_edit := values.read_text().replace("Tflop/s", "TF"))
    (study.folder / "fixed").touch()
    assert "kept as measurements.edited-1.csv" in study.sweep().said
    assert (study.results / "measurements.edited-1.csv").read_text() == first_edit

    values.write_text(second_edit := values.read_text().replace("Tflop/s", "TF"))
    study.sweep()
    compared = json.loads(study.run("compare", study.results, "--json").stdout)
    assert (values.read_text(), compared["summary"][0]["unit"]) == (second_edit, "TF")
    assert "My label" in labels.read_text()
