"""What is remembered of a results folder saves reading, and never changes a table."""

import json
import os
import shutil
from pathlib import Path

import pytest

from hpcc_study.analyse import round_index
from hpcc_study.analyse.compare import compare
from hpcc_study.analyse.options import Options
from hpcc_study.collect import remembering
from hpcc_study.collect.pipeline import collect
from hpcc_study.collect.same_work import cells
from hpcc_study.collect.survey import survey
from hpcc_study.errors import InputError
from hpcc_study.store import memory, round_tables
from hpcc_study.store.folder import Results
from hpcc_study.store.tables import ALL_COLLECTED, launch_parts

OWN, MODEL, HPL = "count-n1-p1-t2-s0-b2-plain", "count-n1-p1-t2-s0-b1-native", "hpl-n1-p2-t1-s400-b1-plain"


@pytest.fixture
def results(tmp_path, monkeypatch):
    """A small folder that is remembered as a large and settled one is."""
    monkeypatch.setattr(memory, "default_cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(memory, "SETTLED_NS", 0)
    monkeypatch.setattr(memory, "LEAST_ENTRIES", 0)
    return Results(shutil.copytree(Path(__file__).with_name("format-3"), tmp_path / "results"))


@pytest.fixture
def read(monkeypatch):
    """The launches that are judged or compared from their files."""
    names = set()

    def watch(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda launch, *more: names.add(launch.run_id) or real(launch, *more)
        )

    watch(remembering, "judge")
    watch(cells, "products_of")
    return names


def collected(results):
    """The tables that a new command writes."""
    memory._memory_at.cache_clear()
    collect(results, over_edits=True)
    return {name: (results / name).read_text() for name in ALL_COLLECTED}


def rewrite(file, old, new):
    """Change a file as quietly as a tool can: it keeps its inode and its time of modification."""
    state, text = file.stat(), file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))
    os.utime(file, ns=(state.st_atime_ns, state.st_mtime_ns))


def test_only_a_new_launch_is_read(results, read, tmp_path):
    whole = collected(results)
    shutil.move(results / "runs" / HPL, tmp_path)
    collect(results, survey(results, drop_untraced=True))
    shutil.copytree(tmp_path / HPL, results / "runs" / HPL)
    read.clear()
    assert collected(results) == whole
    assert read == {HPL}


def other_baseline(folder):
    rewrite(folder / "manifest.json", '"baseline": "native"', '"baseline": "plain"')
    rewrite(folder / "runs" / MODEL / "count", "9", "8")


def other_definition(folder):
    for spec in folder.glob("runs/count-*/launch-spec.json"):
        keys = json.loads(spec.read_text())
        keys["expectations"]["definition"]["passed"] = ["^10$"]
        spec.write_text(json.dumps(keys))


def other_models(folder):
    for file in folder.glob("runs/count-*-native*/count"):
        rewrite(file, "9", "8")


CHANGES = {
    "a failed check": lambda folder: rewrite(
        folder / "runs" / HPL / "hpccoutf.txt", "Success=1", "Success=0"
    ),
    "a new file": lambda folder: (folder / "runs" / HPL / "extra.txt").write_text("metric\tmine_s\t1\n"),
    "a lost file": lambda folder: (folder / "runs" / HPL / "record.txt").unlink(),
    "other work": lambda folder: rewrite(folder / "runs" / OWN / "count", "9", "8"),
    "the baseline's work": other_models,
    "the definition": other_definition,
    "the baseline": other_baseline,
}


@pytest.mark.parametrize("change", CHANGES)
def test_after_a_change_the_tables_are_those_of_a_fresh_read(results, change, tmp_path):
    before = collected(results)
    CHANGES[change](results.path)
    fresh = Results(shutil.copytree(results.path, tmp_path / "fresh"))
    assert collected(results) == collected(fresh) != before


def test_all_is_read_again_by_other_code_or_from_a_damaged_memory(results, read, monkeypatch, tmp_path):
    whole = collected(results)
    (stored,) = (tmp_path / "cache").glob("*/*")
    for spoil in (
        lambda: stored.write_bytes(stored.read_bytes().replace(b"elapsed_s", b"elapsed_m")),
        lambda: stored.parent.chmod(0o777),
        lambda: stored.parent.chmod(0o700) or monkeypatch.setattr(memory, "code_version", lambda: bytes(32)),
    ):
        spoil()
        read.clear()
        assert collected(results) == whole
        assert read == set(os.listdir(results / "runs"))  # noqa: PTH208


def test_the_version_follows_the_shipped_definitions(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "DEFINITIONS", tmp_path)
    (tmp_path / "format.toml").write_text("a")
    before = memory.code_version.__wrapped__()
    (tmp_path / "format.toml").write_text("ab")
    assert memory.code_version.__wrapped__() != before


def test_a_file_that_has_only_just_changed_is_not_trusted(results, read, monkeypatch):
    monkeypatch.setattr(memory, "SETTLED_NS", 3600 * 10**9)
    survey(results)
    read.clear()
    survey(results)
    assert len(read) == 12


@pytest.mark.parametrize("chunk", [50, 700, 1 << 20])
def test_the_index_finds_each_launchs_rounds(results, chunk, monkeypatch):
    monkeypatch.setattr(round_tables, "_CHUNK_BYTES", chunk)
    rounds = {x.run_id: list(x.outcome.rounds) for x in collect(results).launches() if x.outcome.rounds}
    parts = launch_parts(results, "rounds.csv")
    assert {
        name: round_tables.read_part(results / "rounds.csv", part) for name, part in parts.items()
    } == rounds
    rewrite(results / "rounds.csv", ",s,", ",h,")
    assert launch_parts(results, "rounds.csv") is None


def test_r_gives_the_same_verdicts_from_what_it_remembers(results, monkeypatch, tmp_path):
    def verdicts(least_bytes):
        monkeypatch.setattr(round_index, "LEAST_BYTES", least_bytes)
        compare(results, Options())
        return (results / "comparisons.csv").read_text()

    collected(results)
    before = verdicts(0)
    remembered = {
        file: file.stat().st_ino for file in tmp_path.glob("cache/*/*") if file.suffix != ".launches"
    }
    assert {file.suffix for file in remembered} == {".rounds", ".sustained"}
    # The launch's own mean stays, so only its rounds can move the verdicts.
    record = next((results / "runs" / OWN).glob("launch-process-*.txt"))
    times = next(line for line in record.read_text().splitlines() if line.startswith("elapsed_s")).split("\t")
    rewrite(record, "\t".join(times), "\t".join([*times[:-2], times[-1], times[-2]]))
    collected(results)
    assert verdicts(0) == verdicts(1 << 30) != before
    assert {file.suffix for file, inode in remembered.items() if file.stat().st_ino != inode} == {".rounds"}


def test_r_refuses_a_table_that_changes_under_its_index(results, monkeypatch):
    def parts_then_change(folder, name):
        parts = launch_parts(folder, name)
        os.utime(folder / name, (0, 0))
        return parts

    monkeypatch.setattr(round_index, "LEAST_BYTES", 0)
    monkeypatch.setattr(round_index, "launch_parts", parts_then_change)
    with pytest.raises(InputError, match="was written again while it was read"):
        compare(results, Options())
