"""The JSON that the real hyperfine writes. The case `hyperfine-2` is a file of version 2."""

import json
import subprocess

import pytest

from collect.test_import_cases import CASES, values
from collect.test_large_logs import small_blocks  # noqa: F401
from hpcc_study.collect.importing import rebuild
from hpcc_study.errors import InputError
from hpcc_study.store.folder import Results


def hyperfine(folder, *arguments):
    file = folder.root / "times.json"
    command = ["hyperfine", "--shell=none", "--runs=3", "--export-json", file, *arguments]
    subprocess.run(command, check=True, capture_output=True)
    return file.read_text()


def means(text):
    return [result["mean"] for result in json.loads(text)["results"]]


def test_each_command_is_one_run_with_its_mean_in_seconds(folder):
    text = hyperfine(folder, "--time-unit=millisecond", "true", "sleep 0.01")
    assert folder.add(text).exit_code == 0
    assert folder.rows("measurements", "benchmark", "unit") == [
        ("hyperfine", "s"),
        ("hyperfine+command.sleep0.01", "s"),
    ]
    assert values(folder) == means(text) and means(text)[1] > 0.01
    before = folder.files()
    rebuild(Results(folder.path))
    assert folder.files() == before


@pytest.mark.parametrize(
    "commands",
    [("echo a b", "echo ab", "echo 'a|b'"), [f"echo {'x' * 200} {end}" for end in "abc"]],
    ids=["punctuation", "far end"],
)
def test_commands_that_hardly_differ_are_not_taken_for_repeats(folder, commands):
    folder.add(hyperfine(folder, "true", *commands))
    assert len(set(folder.rows("measurements", "benchmark"))) == 4


def test_the_runtimes_of_one_file_meet_at_each_value_of_a_parameter(folder):
    text = hyperfine(folder, "-L", "n", "1,2", "echo {n}", "env echo {n}")
    folder.add(text, "--only", "echo *")
    folder.add(text, "--only", "env *", runtime="boxed")
    assert folder.rows("measurements", "runtime", "benchmark") == [
        (runtime, benchmark)
        for runtime in ("native", "boxed")
        for benchmark in ("hyperfine", "hyperfine+n.2")
    ]
    assert values(folder, runtime="boxed") == means(text)[1::2]
    with pytest.raises(InputError, match=r"matches no run of \S+ Give one of 'echo 1', 'env echo 1'"):
        folder.add(text, "--only", "echo")


def test_a_parameter_named_runtime_is_no_work(folder):
    text = hyperfine(folder, "-L", "runtime", "nice,env", "{runtime} true")
    folder.add(text, "--only", "nice true")
    folder.add(text, "--only", "env true", runtime="boxed")
    assert folder.rows("measurements", "benchmark") == ["hyperfine", "hyperfine"]


def test_a_command_that_failed_or_was_killed_is_invalid(folder):
    text = hyperfine(folder, "--ignore-failure", "false", "sh -c 'kill -KILL $$'", "true")
    assert folder.add(text).exit_code == 1
    assert folder.rows("runs", "status") == ["invalid", "invalid", "ok"]


def test_a_file_is_known_again_however_it_was_laid_out(folder):
    text = hyperfine(folder, "true", "echo '\"{é}\"'")
    folder.add(text)
    for options in ({"separators": (",", ":")}, {"sort_keys": True, "indent": 4}):
        said = folder.add(f"{{}}\n{json.dumps(json.loads(text), **options)}\ndone\n", name="other")
        assert "0 added, 0 updated, 2 already there" in said.output


def test_a_file_that_is_cut_gives_no_value(folder):
    text = hyperfine(folder, "true", "echo")
    folder.add(text[:-20], "--only", "true")
    assert folder.rows("runs", "status", "reason") == [("incomplete", "its JSON is cut off or damaged")]


@pytest.mark.usefixtures("small_blocks")
def test_a_long_file_is_read_whole(folder):
    document = json.loads(hyperfine(folder, "true", "echo"))
    for result in document["results"]:
        result["times"] *= 1000
    folder.add(text := json.dumps(document, indent=2))
    assert values(folder) == means(text)


def test_version_2_has_names_variables_and_exit_codes_elsewhere(folder):
    document = json.loads(CASES["hyperfine-2"])
    first, second = document["results"]
    folder.add(CASES["hyperfine-2"], "--only", "nap")
    assert values(folder) == [each["summary"]["time_wall_clock"]["mean"] for each in (first, second)]
    assert folder.rows("environment", "work") == ["N=1, n=1", "N=2, n=2"]
    first["summary"]["time_wall_clock"]["mean"] += 1
    first["measurements"][-1]["exit_code"] = 1
    folder.add(json.dumps(document))
    assert folder.rows("runs", "status") == ["ok", "ok", "invalid"]
