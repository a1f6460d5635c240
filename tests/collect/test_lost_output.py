"""No lost, cut or unreadable file makes a collected value disappear, or mixes two set-ups."""

import json
import shutil
from pathlib import Path

import pytest

from as_user import hpcc_study, table
from hpcc_study.collect.pipeline import refreshed
from hpcc_study.store.folder import Results
from workloads.real_hpcc import fixture

FOLDERS = Path(__file__).parents[1] / "store"
LAUNCH = "hpl-n1-p2-t1-s400-b1-native"


def values(folder):
    return sorted(tuple(row.values()) for row in table(folder / "measurements.csv"))


def untraced(folder):
    return {row["run_id"] for row in table(folder / "runs.csv") if row["traced"] == "false"}


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def empty(path):
    path.write_text("")


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def unreadable(path):
    """Root can read a file of any mode, but not a link that leads to itself."""
    path.unlink()
    path.symlink_to(path.name)


@pytest.fixture(params=["format-1", "format-2"])
def folder(request, tmp_path):
    return shutil.copytree(FOLDERS / request.param, tmp_path / "copy")


@pytest.fixture
def current(tmp_path):
    return shutil.copytree(FOLDERS / "format-2", tmp_path / "copy")


@pytest.mark.parametrize(
    ("damage", "files", "lost"),
    [
        (remove, "runs", 8),
        (remove, "runs/*/record.txt", 8),
        (remove, f"runs/{LAUNCH}", 1),
        (empty, f"runs/{LAUNCH}/launch.txt", 1),
        (cut, f"runs/{LAUNCH}/hpccoutf.txt", 1),
        (cut, "runs/pingpong-*/output.log", 4),
        (unreadable, f"runs/{LAUNCH}/hpccoutf.txt", 1),
    ],
)
def test_damaged_raw_output_loses_no_value(folder, damage, files, lost):
    before, facts = values(folder), table(folder / "environment.csv")
    for path in list(folder.glob(files)):
        damage(path)
    for _ in range(2):
        assert f"raw output of {lost} launch(es)" in hpcc_study("collect", folder)
        assert (values(folder), len(untraced(folder))) == (before, lost)
    after = table(folder / "environment.csv")
    assert [{column: row[column] for column in facts[0]} for row in after] == facts


def test_launches_are_traced_again_when_their_mount_is_back(folder):
    (folder / "runs").rename(folder / "away")
    hpcc_study("collect", folder)
    (folder / "away").rename(folder / "runs")
    assert "raw output" not in hpcc_study("collect", folder)
    assert not untraced(folder)


@pytest.mark.parametrize("files", [("runs", "runs.csv"), ("runs", "plan.csv", "logs"), ("plan.csv",)])
def test_several_losses_at_once_lose_no_value(folder, files):
    before, nodes = values(folder), json.loads((folder / "manifest.json").read_text())["nodes"]
    for name in files:
        remove(folder / name)
    hpcc_study("collect", folder)
    assert values(folder) == before
    assert json.loads((folder / "manifest.json").read_text())["nodes"] == nodes


@pytest.mark.parametrize("kept", [0, 150, 333, 520])
def test_a_cut_plan_loses_no_value(current, kept):
    before = values(current)
    (current / "plan.csv").write_bytes((current / "plan.csv").read_bytes()[:kept])
    assert "plan.csv is missing, cut or edited" in hpcc_study("collect", current)
    assert values(current) == before


@pytest.mark.parametrize("kept", [200, 330, 400, 700])
def test_a_purge_and_a_cut_table_of_runs_lose_no_value(current, kept):
    before = values(current)
    remove(current / "runs")
    (current / "runs.csv").write_bytes((current / "runs.csv").read_bytes()[:kept])
    hpcc_study("collect", current)
    assert values(current) == before


def test_a_launch_with_neither_output_nor_values_is_not_ok(current):
    remove(current / "runs" / LAUNCH)
    remove(current / "measurements.csv")
    said = hpcc_study("collect", current, expect=1)
    assert f"{LAUNCH}: incomplete: both its raw output and its collected values are gone" in said
    assert "values are kept" not in said


def test_values_are_dropped_only_on_request(current):
    remove(current / "runs" / LAUNCH)
    assert "1 pending" in hpcc_study("collect", current, "--drop-untraced", expect=1)
    assert LAUNCH not in {row[0] for row in values(current)}


def test_whole_output_that_shows_a_failure_is_judged_again(folder):
    file = folder / "runs" / LAUNCH / "hpccoutf.txt"
    file.write_text(file.read_text().replace("Success=1", "Success=0"))
    assert f"{LAUNCH}: invalid" in hpcc_study("collect", folder, expect=1)


def test_a_launch_is_judged_from_its_own_folder(current):
    before = values(current)
    manifest = json.loads((current / "manifest.json").read_text())
    (current / "manifest.json").write_text(json.dumps(manifest | {"benchmarks": {}}))
    for name in ("hpcc_configs", "measurements.csv", "runs.csv"):
        remove(current / name)
    hpcc_study("collect", current)
    assert values(current) == before


def test_a_launch_of_another_set_up_is_not_counted(current):
    notes = current / "runs" / LAUNCH.replace("-b1-", "-b2-") / "launch.txt"
    notes.write_text(notes.read_text().replace("identity\t", "identity\t0"))
    assert f"other settings, programs or images than {LAUNCH}" in hpcc_study("collect", current, expect=1)


@pytest.mark.parametrize("command", ["status", "collect", "cancel"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "manifest.json is missing"),
        ("", "is damaged: it is not JSON"),
        ("[]", "has no 'format_version'"),
        ('{"format_version": 2, "runtimes": [{}]}', "is damaged at the key 'runtimes.0.name'"),
        ('{"format_version": 2, "identity": 5}', "is damaged at the key 'identity'"),
    ],
)
def test_a_damaged_manifest_gets_a_true_message(current, command, text, message):
    before = values(current)
    (current / "manifest.json").unlink() if text is None else (current / "manifest.json").write_text(text)
    assert message in hpcc_study(command, current, expect=2)
    assert values(current) == before


@pytest.mark.parametrize("purged", ["runs", "runs/*/hpccoutf.txt", "runs/*/import.json"])
def test_purged_imports_keep_their_values_and_count_once_when_imported_again(tmp_path, purged):
    folder = shutil.copytree(FOLDERS / "format-1-imported", tmp_path / "copy")
    before = values(folder)
    for path in list(folder.glob(purged)):
        remove(path) if "0003" not in str(path) else remove(path.parent)
    assert "values are kept" in hpcc_study("collect", folder)
    assert values(folder) == before
    (tmp_path / "again.txt").write_text(fixture("whole"))
    hpcc_study("import", tmp_path / "again.txt", "--runtime", "native", "--out", folder)
    assert values(folder) == before
    assert "import-0001" not in untraced(folder) and "import-0002" in untraced(folder)


def test_an_imported_run_is_still_removed_by_deleting_its_folder(tmp_path):
    folder = shutil.copytree(FOLDERS / "format-1-imported", tmp_path / "copy")
    before = (folder / "measurements.csv").read_text()
    remove(folder / "runs/import-0002")
    assert "measurements.before-removal-1.csv" in hpcc_study("collect", folder)
    assert {row[0] for row in values(folder)} == {"import-0001", "import-0004"}
    assert (folder / "measurements.before-removal-1.csv").read_text() == before


@pytest.mark.slow
@pytest.mark.parametrize(("source", "out"), [("format-1", "copy"), ("format-2", "elsewhere")])
def test_the_report_of_a_purged_folder_has_its_results_and_says_so(tmp_path, source, out):
    folder, out = shutil.copytree(FOLDERS / source, tmp_path / "copy"), tmp_path / out
    before, runs = (
        [row["overhead_pct"] for row in table(folder / "comparisons.csv")],
        table(folder / "runs.csv"),
    )
    remove(folder / "runs")
    hpcc_study("report", folder, *["--out", out] * (out != folder))
    assert [row["overhead_pct"] for row in table(out / "comparisons.csv")] == before
    page = (out / "report/report.html").read_text()
    assert "traced" in page and LAUNCH in page
    assert out == folder or table(folder / "runs.csv") == runs


@pytest.fixture
def in_rounds(tmp_path):
    folder = shutil.copytree(FOLDERS / "format-2-budget", tmp_path / "copy")
    hpcc_study("collect", folder)
    return folder


def with_a_hole(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:200] + bytes(100) + whole[300:])


@pytest.mark.parametrize("damage", [cut, empty, remove, with_a_hole])
@pytest.mark.parametrize("name", ["rounds.csv", "measurements.csv", "environment.csv", "runs.csv"])
def test_a_damaged_table_is_repaired_before_it_is_analysed(in_rounds, name, damage):
    before = (in_rounds / name).read_text()
    damage(in_rounds / name)
    for read_only in (True, False):
        with refreshed(Results(in_rounds), read_only=read_only) as current:
            assert (current / name).read_text() == before


@pytest.mark.slow
def test_an_edited_table_is_used_and_pointed_out(current):
    header, _, *lines = (current / "measurements.csv").read_text().splitlines(keepends=True)
    (current / "measurements.csv").write_text(edited := "".join([header, *lines]))
    assert "measurements.csv has been edited" in hpcc_study("compare", current)
    assert (current / "measurements.csv").read_text() == edited


@pytest.mark.parametrize(("name", "damage"), [("rounds.csv", cut), ("environment.csv", remove)])
def test_damage_that_cannot_be_repaired_is_named(in_rounds, capsys, name, damage):
    remove(in_rounds / "runs")
    damage(in_rounds / name)
    with refreshed(Results(in_rounds), read_only=False):
        assert f"{name} in {in_rounds}: missing, cut or edited" in " ".join(capsys.readouterr().err.split())


def test_dropped_values_come_back_as_the_message_says(in_rounds):
    remove(in_rounds / "runs")
    assert "--drop-untraced" not in hpcc_study("collect", in_rounds)
    before = {
        name: (in_rounds / name).read_text() for name in ("measurements.csv", "rounds.csv", "environment.csv")
    }
    assert "give those files their old names" in " ".join(
        hpcc_study("collect", in_rounds, "--drop-untraced", expect=1).split()
    )
    assert not table(in_rounds / "rounds.csv")
    for copy in in_rounds.glob("*.before-removal-1.csv"):
        copy.rename(str(copy).replace(".before-removal-1", ""))
    assert "edited" not in hpcc_study("collect", in_rounds)
    assert {name: (in_rounds / name).read_text() for name in before} == before


def test_a_users_own_folder_is_not_taken_for_one_that_lost_its_manifest(tmp_path):
    shutil.copy(FOLDERS / "format-2/study.toml", tmp_path)
    (tmp_path / "slurm_scripts/node").mkdir(parents=True)
    (tmp_path / "plan.csv").write_text("my own plan\n")
    assert "which no sweep wrote" in hpcc_study("plan", "study.toml", "--out", ".", cwd=tmp_path, expect=2)
