"""A launch's folder stays small, and still gives the same judgement."""

import errno
import gzip
import itertools
import os
import random
import shutil
from pathlib import Path

import pytest

from as_user import LOCAL, hpcc_study
from hpcc_study.collect.survey import survey
from hpcc_study.collect.thinning import thin_outputs
from hpcc_study.job.records import keep, take
from hpcc_study.store.folder import Results
from hpcc_study.store.launch_folder import LaunchFolder
from hpcc_study.store.written import read_content, written_files

LONG = "".join(f"row {number} of the long table\n" for number in range(5000))


def unmasked(folder):
    """There are no secrets."""


def fill(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def contents(folder):
    return {file.name: read_content(file) for file in written_files(LaunchFolder(str(folder)))}


def test_the_files_do_not_grow_with_the_ranks(tmp_path):
    printed = [f"==> rank 0, 1 bytes <==\nrank {rank} \u00e9" + "x" * 300 for rank in range(256)]
    records = [f"status\t{rank}\n" for rank in range(256)]
    # The last ranks are in a runtime that hides their node's folder.
    places = [tmp_path / "node0", tmp_path / "node1", launch := tmp_path / "launch"]
    for rank in range(256):
        own = {f"launch-process-{rank}.txt": records[rank], f"launch-process-{rank}.log": printed[rank]}
        fill(places[rank // 100], own | {"extra.txt": f"from {rank // 100}\n"})
    parts = [take(node, unmasked) for node in places[:2]]
    assert len(parts[0]) < len("".join(printed[:100])) / 10
    keep(launch, parts, None, unmasked)
    assert listing(launch) == [
        "extra.txt",
        "launch-process-all.log.gz",
        "launch-process-all.txt",
        "launch.txt",
    ]
    folder = LaunchFolder(str(launch))
    assert (folder.process_records(256), folder.process_outputs(256)) == (records, printed)
    assert folder.raw("").extra == "from 2\nfrom 0\nfrom 1\n"


def test_only_changed_inputs_stay(tmp_path):
    given = fill(tmp_path / "given", {"a": "1", "b": "2", "gone": "", "case/c": "3", "deep/er/d": "4"})
    (given / "large").symlink_to(fill(tmp_path / "shared", {"e": "5"}))
    launch = fill(shutil.copytree(given, tmp_path / "launch", symlinks=True), {"b": "7", "case/result": "8"})
    (launch / "gone").unlink()
    keep(launch, [], given, unmasked)
    assert listing(launch) == ["b", "case", "case/result", "launch.txt"]
    assert LaunchFolder(str(launch)).noted_files("changed_inputs") == ["b", "gone"]
    assert listing(tmp_path / "shared") == ["e"]


def test_large_text_is_masked_and_then_gzipped(tmp_path):
    def mask(folder):
        for file in folder.glob("*.*"):
            file.write_bytes(file.read_bytes().replace(b"table", b"*****"))

    own = {"small.txt": "1", "noise": random.Random(1).randbytes(99_000), "own.gz": gzip.compress(b"2")}
    launch = fill(tmp_path / "launch", own | {"output.log": LONG, "out-7.txt": LONG})
    os.link(fill(tmp_path, {"users": LONG}) / "users", launch / "linked")
    keep(launch, [take(fill(tmp_path / "node", {"record.txt": LONG}), mask)], None, mask)
    packed = ["out-7.txt.gz", "output.log.gz", "record.txt.gz"]
    assert listing(launch) == sorted([*own, *packed, "launch.txt", "linked"])
    masked, folder = LONG.replace("table", "*****"), LaunchFolder(str(launch))
    assert {gzip.decompress((launch / name).read_bytes()).decode() for name in packed} == {masked}
    assert folder.raw("out-*")[:3] == (masked, masked, [masked])
    assert folder.stored_name("output.log") == "output.log.gz"
    assert list(contents(launch)) == ["linked", "noise", "out-7.txt", "own.gz", "small.txt"]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("failure", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
def test_nothing_is_lost_wherever_it_is_stopped(tmp_path, monkeypatch, failure):
    files = {"output.log": LONG, "out/a": LONG * 2, "launch-process-0.log": LONG, "launch-process-1.log": "1"}
    expected = contents(fill(tmp_path / "whole", files))
    for stop_at in itertools.count():
        launch, steps = fill(tmp_path / str(stop_at), files), itertools.count()

        def failing(real, steps=steps, stop_at=stop_at):
            def step(*arguments, **more):
                if next(steps) >= stop_at:
                    raise failure
                return real(*arguments, **more)

            return step

        with monkeypatch.context() as patch:
            for name in ("fsync", "replace", "unlink"):
                patch.setattr(os, name, failing(getattr(os, name)))
            try:
                keep(launch, [], None, unmasked)
            except (Killed, OSError) as error:
                assert error is failure
        folder = LaunchFolder(str(launch))
        assert (folder.log(), folder.process_outputs(2), contents(launch)) == (LONG, [LONG, "1"], expected)
        if next(steps) <= stop_at:
            break
    assert stop_at > 10


def test_a_cut_gzip_file_reads_as_a_cut_file_and_a_damaged_one_is_an_error(tmp_path):
    packed = gzip.compress(LONG.encode())
    folder = LaunchFolder(str(fill(tmp_path, {"output.log.gz": packed[:3000]})))
    assert LONG.startswith(folder.log())
    assert 0 < len(folder.log()) < len(LONG)
    fill(tmp_path, {"output.log.gz": packed[:-8] + bytes(8)})
    with pytest.raises(OSError, match=r"output\.log\.gz"):
        folder.log()


@pytest.fixture
def results(tmp_path):
    return Results(shutil.copytree(Path(__file__).with_name("format-3"), tmp_path / "results"))


def judgements(results):
    return {x.run_id: (x.outcome.status, x.outcome.reason) for x in survey(results).launches()}


def write_outputs(results, outputs):
    for launch in sorted(results.path.glob("runs/count-*")):
        keep(fill(launch, outputs(launch.name)), [], None, unmasked)


def test_one_copy_of_matching_outputs_stays_for_each_runtime(results):
    text = (" " * 50_000 + "a row\n") * 30

    def outputs(name):
        binary = b"\0" + random.Random(name).randbytes(1_200_000)
        return {"state.bin": binary, "same.txt": text, "long.txt": f"{text * 3}answer 42\n", "small": "1"}

    write_outputs(results, outputs)
    before = judgements(results)
    for _ in range(2):
        thin_outputs(results, survey(results))
    assert judgements(results) == before
    assert {status for status, _ in before.values()} == {"ok"}
    for name in ("state.bin", "long.txt.gz", "same.txt.gz"):
        assert len({file.stat().st_ino for file in results.path.glob(f"runs/*/{name}")}) == 3
    assert len(list(results.path.glob("runs/*/small"))) == 6
    # What is kept still shows a difference from a baseline that has changed.
    for file in results.path.glob("runs/count-*-native*/**/long.txt.gz"):
        file.write_bytes(
            gzip.compress(gzip.decompress(file.read_bytes()).replace(b"answer 42", b"answer 41"))
        )
    shutil.rmtree(results / "runs/count-n1-p1-t2-s0-b1-plain")
    reason = judgements(results)["count-n1-p1-t2-s0-b2-plain"][1]
    assert "'answer 42' where the baseline's has 'answer 41' (see launch-excerpts/long.txt.gz)" in reason


@pytest.mark.parametrize("same_output", ["true", "false"])
def test_outputs_that_do_not_match_all_stay(results, same_output):
    manifest = results / "manifest.json"
    manifest.write_text(
        manifest.read_text().replace('"program": "sh"', f'"same_output": {same_output}, "program": "sh"')
    )
    write_outputs(results, lambda name: {"state.bin": bytes(9_000_000 if "plain" in name else 5_000_000)})
    thin_outputs(results, survey(results))
    assert len(list(results.path.glob("runs/*-plain/state.bin.gz"))) == 2


def test_a_runtime_that_changes_an_input_did_other_work(results, tmp_path):
    given = fill(tmp_path / "given", {"data": "1"})
    for launch in results.path.glob("runs/count-*"):
        keep(fill(launch, {"data": "2" if "plain" in launch.name else "1"}), [], given, unmasked)
    assert "it changed or removed 'data'" in judgements(results)["count-n1-p1-t2-s0-b1-plain"][1]


@pytest.mark.parametrize(("choice", "copies"), [("one", 3), pytest.param("all", 6, marks=pytest.mark.long)])
def test_a_sweep_keeps_the_copies_that_its_study_asks_for(tmp_path, choice, copies):
    line = "seq 15000; head -c 2000000 /dev/urandom >state.bin"
    top = f'runtimes = ["native", "plain.toml"]\ncontrol = true\nrepetitions = 2\nkeep_outputs = "{choice}"\n'
    fill(
        tmp_path,
        {
            "plain.toml": 'command = ["env", "{program}"]',
            "s.toml": f"{top}[[sweep]]\nbenchmarks = ['b.toml']\nppn = 1",
        },
    )
    fill(tmp_path, {"b.toml": f"program = 'sh'\nmpi = false\narguments = ['-c', '{line}']"})
    assert "6 ok" in hpcc_study(
        "sweep", "s.toml", *LOCAL, "--out", "out", "--no-report", "--no-check", cwd=tmp_path
    )
    assert len(list(tmp_path.glob("out/runs/*/state.bin"))) == copies
    assert len(list(tmp_path.glob("out/runs/*/output.log.gz"))) == 6
    assert "6 ok" in hpcc_study("status", "out", cwd=tmp_path)
