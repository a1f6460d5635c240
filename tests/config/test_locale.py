"""Users' text survives a locale that is not UTF-8, as older login nodes have."""

import os

import pytest

from as_user import hpcc_study, write_study

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize(
    ("settings", "shown"), [(ASCII, "Zoë's"), ({"PYTHONIOENCODING": "ascii"}, r"Zo\xeb's")]
)
def test_text_reaches_the_terminal(tmp_path, settings, shown):
    file = tmp_path / "definitions/runtimes/mine.toml"
    file.parent.mkdir(parents=True)
    file.write_text('description = "Zoë\'s"\ncommand = ["{program}"]\n', encoding="utf-8")
    assert shown in hpcc_study("runtimes", cwd=tmp_path, env=os.environ | settings)


def test_a_file_finds_the_path_that_it_names(tmp_path):
    (tmp_path / "Zoë").mkdir()
    (tmp_path / "Zoë/mine.toml").write_text('command = ["{program}"]\n')
    study = write_study(tmp_path, ["native", "Zoë/mine.toml"])
    hpcc_study("plan", study, "--site", "das5", "--out", "out", cwd=tmp_path, env=os.environ | ASCII)
    assert "mine" in (tmp_path / "out/plan.csv").read_text()
