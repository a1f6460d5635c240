"""`init`, `doctor`, `schema` and completion, and what the suite asks Slurm about a site."""

import json
import tomllib

import jsonschema
import pytest

from hpcc_study.resources import DEFINITIONS, HPCC_CONFIGS, SLURM_SCRIPTS
from outside_slurm import Machine, Study, outside_slurm

pytestmark = pytest.mark.slow

MIXED = """
NodeName=fat1 NodeAddr=10.77.0.100 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=65536 Features=fat
PartitionName=thin Nodes=node1 MaxTime=30
PartitionName=closed Nodes=node1 State=INACTIVE
"""


@pytest.fixture(scope="module")
def slurm():
    with outside_slurm(conf=MIXED) as slurm:
        yield slurm


@pytest.fixture
def study(slurm, tmp_path):
    return Study(slurm, tmp_path)


def plan(study):
    return json.loads(study.run("plan", *study.files(), "--json").stdout)


def test_a_mixed_partition_uses_like_nodes_unless_a_constraint_picks_others(study):
    (note,) = plan(study)["warnings"]
    assert "uses the 1 with 1x2x1 CPUs" in note and "2x4x2" in note and "features fat" in note
    study.sweep()
    assert {row["nodelist"] for row in study.assert_complete()} == {"node1"}
    study.results = study.folder / "other"
    study.site["constraint"] = "fast"
    assert "Did you mean 'fat'" in study.sweep(status=2).said

    study.site["constraint"], study.cells["ppn"], study.cells["threads"] = "fat", 2, None
    planned = plan(study)
    assert (planned["node_memory_bytes"], planned["cells"][0]["threads"]) == (64 << 30, 8)


def test_a_site_that_contradicts_slurm_is_refused(study):
    study.site |= {"partition": "thin", "sockets": 2}
    assert "Slurm says that the nodes have 1" in study.sweep(status=2).said
    study.site["partition"] = "thinn"
    assert "Did you mean 'thin'" in study.sweep(status=2).said


def test_jobs_fit_the_partition_and_carry_the_site(study):
    study.keys["repetitions"] = 1000
    study.site |= {"partition": "thin", "account": "a", "qos": "q", "reservation": "r", "sbatch": ["--hold"]}
    assert plan(study)["jobs"] > 1
    (script,) = study.results.glob("slurm_scripts/*.sh")
    options = {line[8:] for line in script.read_text().splitlines() if line.startswith("#SBATCH")}
    assert options >= {"--time=30", "--partition=thin", "--account=a", "--qos=q", "--reservation=r", "--hold"}
    assert "--exclusive" in options


def test_a_silent_cluster_is_an_error(tmp_path):
    with outside_slurm(conf="MessageTimeout=1") as slurm:
        slurm.stop_controller()
        study = Study(slurm, tmp_path)
        assert "never run on a login node" in study.sweep(status=1).said
        assert not study.results.exists()
        assert "FAILED  Slurm" in study.run("doctor", *study.files()[:3], status=1).said


def test_init_describes_the_cluster(study):
    study.run("init", "--partition", "thin")
    site = tomllib.loads((study.folder / "site.toml").read_text())
    assert (
        site.items()
        >= {"partition": "thin", "cores_per_socket": 2, "memory": "2048MiB", "max_nodes": 1}.items()
    )
    assert json.loads(study.run("plan", "study.toml", "--site", "site.toml", "--json").stdout)["launches"]
    assert "exists already" in study.run("init", status=2).said

    study.run("init", "mixed")
    assert "# The partition's nodes differ" in (study.folder / "mixed/site.toml").read_text()


def test_doctor_on_a_cluster(study, slurm):
    earlier = set(slurm.jobs("--states=all"))
    study.site["partition"] = "thin"
    said = study.run("doctor", *study.files()[:3]).said
    assert "Slurm would take a job" in said and "1 cells fit" in said

    study.site |= {"partition": "closed", "cache_dir": str(study.folder / "gate.sh/cache")}
    (study.folder / "gate.toml").write_text('command = ["no-such-tool", "{program}"]')
    said = study.run("doctor", *study.files()[:3], status=1).said
    assert all(f"FAILED  {item}:" in said for item in ("submitting", "cache_dir", "runtime gate"))
    assert said.count("Fix:") == said.count("FAILED"), said
    assert set(slurm.jobs("--states=all")) <= earlier


def test_doctor_fails_a_study_that_its_folder_would_refuse(study):
    study.site["partition"] = "thin"
    study.sweep()
    study.run("doctor", *study.files())
    study.cells |= {"size": None, "memory": "95%"}
    said = study.run("doctor", *study.files(), status=1).said
    assert "FAILED  results" in said and "--out" in said
    assert "may be killed for it. Lower 'memory'" in said


def test_doctor_says_why_a_broken_file_gives_no_bundle(study):
    study.site["acount"] = "x"
    assert "No bundle was written" in study.run("doctor", *study.files(), "--bundle", status=2).said


def test_init_and_doctor_without_a_cluster(tmp_path):
    study = Study(Machine(), tmp_path)
    study.run("init")
    assert "partition" not in tomllib.loads((tmp_path / "site.toml").read_text())
    assert "embedded Slurm: it starts" in study.run("doctor", "study.toml", "--site", "site.toml").said
    assert "no Slurm is configured" in study.run("init", "other", "--partition", "gpu", status=2).said


@pytest.mark.parametrize(
    ("kind", "folder"),
    [
        ("study", HPCC_CONFIGS / "studies"),
        ("site", SLURM_SCRIPTS / "sites"),
        ("runtime", DEFINITIONS / "runtimes"),
    ],
)
def test_schema_takes_the_shipped_files_and_no_unknown_key(tmp_path, kind, folder):
    schema = json.loads(Study(Machine(), tmp_path).run("schema", kind).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    files = [tomllib.loads(file.read_text()) for file in folder.glob("*.toml")]
    for keys in files:
        validator.validate(keys)
    assert not validator.is_valid(files[0] | {"unknown": 1})


def test_completion_offers_the_shipped_studies(tmp_path):
    env = {"_HPCC_STUDY_COMPLETE": "complete_bash", "COMP_WORDS": "hpcc-study sweep qu", "COMP_CWORD": "2"}
    assert Study(Machine(), tmp_path).run(env=env).stdout.split() == ["quick"]
