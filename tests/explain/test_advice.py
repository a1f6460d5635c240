"""What `explain` prints, and the commands that it advises."""

import json
import shlex

from hpcc_study.analyse.explanation import next_step, print_explanations
from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.store.folder import MANIFEST, Results


def swept(folder):
    folder.mkdir()
    (folder / MANIFEST).write_text(json.dumps({"format_version": FORMAT_VERSION, "identity": {}}))
    return Results(folder)


def command(action, results):
    return shlex.split(next_step({"action": action, "text": "Do this:"}, results, results.path)["command"])


def test_a_command_keeps_its_folder_whole_and_never_names_a_used_one(tmp_path):
    results = swept(tmp_path / "my $results")
    assert command("test", results) == ["hpcc-study", "explain", str(results.path), "--test"]
    (tmp_path / "my $results-2").mkdir()
    new = str(tmp_path / "my $results-3")
    assert command("measure again", results) == [
        *("hpcc-study", "sweep", str(results / "study.toml"), "--out", new, "&&"),
        *("hpcc-study", "explain", new, "--test"),
    ]


def test_no_search_is_advised_for_imported_runs(tmp_path):
    assert command("test", Results(tmp_path)) == []


def test_the_one_command_is_printed_once_and_last(capsys):
    step = {"text": "To find the cause:", "command": "hpcc-study explain out --test"}
    benchmark = {
        "sentence": "It is slower.",
        "confirmed": [],
        "parts": [],
        "traces": [],
        "causes": [{"text": "A"}],
        "next": step,
    }
    print_explanations([{"runtime": name, "sentence": "", "benchmarks": [benchmark]} for name in "ab"])
    printed = capsys.readouterr().out
    assert printed.count("Untested candidates") == 2 and printed.count("--test") == 1
    assert printed.endswith("  hpcc-study explain out --test\n")
