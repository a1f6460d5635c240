"""Every shipped runtime, for real and briefly, and runtimes that users add."""

import json
import re
import shutil

import pytest

from as_user import LOCAL, hpcc_study, table, write_study
from hpcc_study.config.runtime import known_runtimes
from hpcc_study.provision.toolchain import output_of
from hpcc_study.resources import DEFINITIONS, ROOT
from hpcc_study.study.loading import load_study

CONTAINERS = load_study("runtimes").spec.runtimes[1:]


def documented(name):
    """The TOML example in docs/guide/4-add-a-runtime.md that starts with this comment."""
    return re.search(
        rf"```toml\n(# {name}\n.*?)```", (ROOT / "docs/guide/4-add-a-runtime.md").read_text(), re.DOTALL
    )[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("launcher", "nodes"),
    [("mpirun", 1), *(pytest.param(name, 2, marks=pytest.mark.long) for name in ("mpirun", "srun"))],
)
def test_each_container_runtime_runs_as_bare_metal_does(tmp_path, launcher, nodes):
    """test_turns.py runs each tool on two nodes."""
    assert len(CONTAINERS) == 8
    (tmp_path / "site.toml").write_text(f'launcher = "{launcher}"\nmax_nodes = {nodes}')
    study = write_study(
        tmp_path, ["native", *CONTAINERS], top='repetitions = 1\nsingle_copy = "same"', nodes=nodes
    )
    hpcc_study(
        "sweep", study, "--site", "site.toml", "--out", "out", "--no-report", "--no-check", cwd=tmp_path
    )

    runs = table(tmp_path / "out/runs.csv")
    assert {(run["status"], run["warnings"]) for run in runs} == {("ok", "")}
    # The same executable, MPI, BLAS, masks and settings everywhere: so all hybrid images hold the same.
    seen = {row.pop("run_id"): tuple(row.values()) for row in table(tmp_path / "out/environment.csv")}
    assert (len(seen), len(set(seen.values()))) == (9, 1)
    assert {file.stat().st_uid for file in (tmp_path / "out/runs").rglob("*")} == {tmp_path.stat().st_uid}
    entries = json.loads((tmp_path / "out/manifest.json").read_text())["runtimes"]
    daemons = {entry["name"]: entry["daemon_version"] for entry in entries if entry["daemon_version"]}
    version = re.search(r"version ([^,]+)", output_of([shutil.which("dockerd") or "/usr/sbin/dockerd", "-v"]))
    assert daemons == dict.fromkeys(("docker-bind", "docker-hybrid"), version[1])


@pytest.mark.slow
def test_the_isolation_runtimes_pass_the_check():
    said = hpcc_study("runtimes", "check", *load_study("isolation").spec.runtimes[1:], *LOCAL)
    sections = dict(re.findall(r"^(\S+):\n((?: .*\n)+)", said, re.MULTILINE))
    assert [name for name, text in sections.items() if "warning single-copy" in text] == ["isolate-user"]


@pytest.mark.slow
def test_bubblewrap_from_the_docs_appears_in_the_report(tmp_path):
    text = documented("bubblewrap.toml")
    assert len(text.splitlines()) <= 15
    (tmp_path / "bubblewrap.toml").write_text(text)
    (tmp_path / "absent.toml").write_text('command = ["no-such-tool", "{program}"]')
    top = "repetitions = 2\nskip_unavailable = true"
    study = write_study(tmp_path, ["native", "bubblewrap.toml", "absent.toml"], top=top)
    hpcc_study("sweep", study, "--out", "out", *LOCAL, cwd=tmp_path)

    assert {row["runtime"] for row in table(tmp_path / "out/comparisons.csv")} == {"bubblewrap"}
    page = (tmp_path / "out/report/report.html").read_text()
    assert "bubblewrap" in page
    assert "no-such-tool is not on PATH" in " ".join(page.split())


@pytest.mark.slow
@pytest.mark.long
def test_a_reference_blas_is_slower_and_named(tmp_path):
    (tmp_path / "reference-blas.toml").write_text(documented("reference-blas.toml"))
    top = "repetitions = 6\ncontrol = true"
    study = write_study(tmp_path, ["native", "reference-blas.toml"], top=top, ppn=1, size=1200)
    hpcc_study("sweep", study, "--out", "out", "--no-report", "--no-check", *LOCAL, cwd=tmp_path)
    hpcc_study("compare", "out", "--fail-on", "slower", "--alpha", "0.01", cwd=tmp_path, expect=1)

    pooled = {row["runtime"]: row for row in table(tmp_path / "out/summary.csv")}
    assert pooled["reference-blas"]["verdict"] == "slower"
    assert re.search(
        "BLAS: .*reference BLAS.* vs OpenBLAS|BLAS: OpenBLAS.* vs .*reference",
        pooled["reference-blas"]["confounders"],
    )
    assert pooled["native-control"]["confounders"] == ""
    assert "left on" in json.loads((tmp_path / "out/manifest.json").read_text())["notes"][0]


def test_shipped_runtime_files_are_short():
    for file in (DEFINITIONS / "runtimes").iterdir():
        launching, _, cold_steps = file.read_text().partition("\n[cold_start")
        assert len(launching.splitlines()) <= 30 and len(cold_steps.splitlines()) <= 15, file.name


def test_no_runtime_is_named_in_the_source():
    names = "|".join(
        {*known_runtimes(), "apptainer", "singularity", "docker\\b", "ch-run", "bwrap"} - {"native", "pod"}
    )
    files = [
        f
        for d in ("runners", "stats", "figures", "report")
        for f in (ROOT / d).rglob("*")
        if f.suffix in (".py", ".R", ".Rmd")
    ]
    naming = {file.name for file in files if re.search(names, file.read_text(), re.IGNORECASE)}
    # These know the forms of images, and the tools that build, convert and read them.
    assert naming == {
        *(
            "formats.py",
            "definition_files.py",
            "sif_tools.py",
            "own_base.py",
            "own_image.py",
            "image_files.py",
        ),
        *(
            "image_names.py",
            "image_settings.py",
            "registries.py",
            "image_tree.py",
            "view.py",
            "runtime.py",
            "pack.py",
            "run.py",
        ),
    }


def test_runtimes_lists_each_and_says_how_to_get_a_missing_one(tmp_path):
    hpcc_study("runtimes", "new", "mine", cwd=tmp_path)
    assert "exists already" in hpcc_study("runtimes", "new", "mine", cwd=tmp_path, expect=2)
    folder = tmp_path / "definitions/runtimes"
    (folder / "absent.toml").write_text('command = ["no-such-tool", "{program}"]\ninstall = "Ask for it."')
    (folder / "broken.toml").write_text("command = 3")
    said = hpcc_study("runtimes", cwd=tmp_path)
    assert re.search(r"^mine +env \d", said, re.MULTILINE)
    assert "no-such-tool is not on PATH. Ask for it." in said
    assert "broken.toml, line 1" in said
    assert all(re.search(f"^{name} ", said, re.MULTILINE) for name in CONTAINERS)
