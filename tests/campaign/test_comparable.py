"""A folder refuses a change that would make its old and new launches incomparable, and takes any other."""

import json
import shutil
import subprocess
from copy import copy, deepcopy

import pytest

from outside_slurm import GATE, Study, local_study, toml

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def finished(shared_slurm, tmp_path_factory):
    study = Study(shared_slurm, tmp_path_factory.mktemp("finished"))
    study.keys |= {"runtimes": ["native", "gate.toml"], "control": False, "repetitions": 2}
    study.sweep()
    study.assert_complete(4)
    return study


@pytest.fixture
def study(finished, tmp_path):
    study = copy(finished)
    study.keys, study.cells, study.site = deepcopy((finished.keys, finished.cells, finished.site))
    study.results = shutil.copytree(finished.results, tmp_path / "copy")
    study.keys["repetitions"] = 3
    study.runtime("gate", GATE)
    return study


def assert_refused(study, naming):
    before = study.raw_output(), (study.results / "measurements.csv").read_text()
    said = study.sweep(status=2).said
    assert naming in said and "new folder" in said
    assert before == (study.raw_output(), (study.results / "measurements.csv").read_text())


@pytest.mark.parametrize(
    ("file", "change", "naming"),
    [
        ("keys", {"runtimes": ["native"]}, "'gate' is no longer"),
        ("keys", {"runtimes": ["apptainer-bind", "native", "gate.toml"]}, "is the baseline"),
        ("keys", {"repetitions": 1}, "2 blocks already"),
        ("keys", {"single_copy": "off"}, "'single_copy'"),
        ("keys", {"seed": 2}, "'seed'"),
        ("cells", {"size": 300}, "no longer has the cell hpl-n1-p1-t1-s200"),
        ("cells", {"nb": 16}, "deck of 'hpl-n1-p1-t1-s200'"),
        ("site", {"launcher": "srun"}, "'launcher'"),
        ("site", {"partition": "other"}, "'partition'"),
        ("site", {"exclusive": False}, "'exclusive'"),
        ("site", {"mpi_options": ["--mca", "btl", "tcp,self"]}, "'mpi_options'"),
        ("site", {"modules": ["gcc"]}, "'modules'"),
        ("site", {"env.UCX_TLS": "tcp"}, "'UCX_TLS'"),
        ("site", {"build.cflags": "-O1"}, "'cflags'"),
    ],
)
def test_a_changed_file_is_refused(study, file, change, naming):
    getattr(study, file).update(change)
    assert_refused(study, naming)


def test_a_changed_runtime_is_refused(study):
    (study.folder / "gate.toml").write_text('command = ["env", "{program}"]')
    assert_refused(study, "runtime 'gate' changed in 'command'")


def test_an_upgraded_tool_is_refused(study):
    study.runtime("gate", GATE.replace("here=", "[[ $1 != --version ]] || echo gate 2.0\nhere=", 1))
    assert_refused(study, "version of 'gate'")


def test_an_edited_script_is_refused(study):
    study.runtime("gate", GATE.replace("here=", "sleep 1\nhere=", 1))
    assert_refused(study, "a file of 'gate' changed in 'gate.sh'")


def test_a_rebuilt_library_is_refused(tmp_path):
    def build(value):
        command = ["cc", "-shared", "-xc", "-", "-o", tmp_path / "libmine.so"]
        subprocess.run(command, input=f"int mine = {value};", text=True, check=True)

    study = local_study(tmp_path)
    (tmp_path / "mine.toml").write_text('preload = ["./libmine.so"]')
    study.keys |= {"runtimes": ["mine.toml"], "control": False, "repetitions": 1}
    build(1)
    study.sweep()
    build(2)
    study.keys["repetitions"] = 2
    assert_refused(study, "a file of 'mine' changed in 'libmine.so'")


def test_a_changed_image_is_refused(tmp_path):
    study = local_study(tmp_path)
    box = 'exec bwrap $(for top in /*; do [ ! -d $top ] || echo --dev-bind $top $top; done) "$@"'
    (tmp_path / "boxed.sh").write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\nshift\n{box}\n')
    (tmp_path / "boxed.sh").chmod(0o755)
    keys = {"command": ["./boxed.sh", "{image}", "{program}"], "image": "mine.tar"}
    (tmp_path / "boxed.toml").write_text(toml(keys))
    (tmp_path / "root/usr").mkdir(parents=True)
    shutil.make_archive(tmp_path / "mine", "tar", tmp_path / "root")
    study.keys |= {"runtimes": ["native", "boxed.toml"], "control": False, "repetitions": 1}
    study.sweep()
    (tmp_path / "root/added").touch()
    shutil.make_archive(tmp_path / "mine", "tar", tmp_path / "root")
    study.keys["repetitions"] = 2
    assert_refused(study, "image of 'boxed'")


def test_the_provenance_is_of_the_jobs_that_measured(study):
    (study.results / "logs/9999.nodes").write_text("node\tfar\tcpu\t1\tnone\nruntime\tfar\tgate\t--old\t\n")
    study.run("collect", study.results)
    manifest = study.manifest()
    assert [node["name"] for node in manifest["nodes"]] == ["node1"]
    assert {entry["flags"] for entry in manifest["runtimes"]} == {""}


@pytest.mark.parametrize(("kind", "name"), [("program", "hpcc"), ("software", "Open MPI")])
def test_a_folder_from_other_software_is_refused(study, kind, name):
    manifest = study.manifest()
    manifest["identity"][kind][name] = "another"
    (study.results / "manifest.json").write_text(json.dumps(manifest))
    assert_refused(study, f"{kind} '{name}' was 'another'")


def test_changes_that_touch_no_measurement_are_taken(study):
    study.keys |= {"margin": "2%", "alpha": 0.01, "timeout": "100s", "runtimes": ["gate.toml", "native"]}
    study.keys |= {"title": "Ours", "authors": ["A"]}
    study.site |= {"max_jobs": 5, "max_time": "1h", "account": "another", "sbatch": ["--comment=x"]}
    (
        study.results / "hpcc_configs/hpl-n1-p1-t1-s200.hpccinf.txt"
    ).unlink()  # and a lost deck is written again
    study.sweep()
    study.assert_complete()
