"""A user's own format file, as the manual shows it."""

import json
import re
from pathlib import Path

import pytest

from collect.test_import_cases import everything
from hpcc_study.collect.importing import rebuild
from hpcc_study.errors import InputError
from hpcc_study.store.folder import Results


def documented_format():
    page = (Path(__file__).parent.parent.parent / "docs/guide/5-after-an-upgrade.md").read_text()
    return re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], re.search(
        r"```text\n(.*?)```", page, re.DOTALL
    )[1]


def test_a_users_format_is_a_file_that_the_folder_keeps(folder, tmp_path):
    definition, output = documented_format()
    (file := tmp_path / "solver.toml").write_text(definition)
    assert folder.add(output, "--format", file).exit_code == 0
    file.unlink()
    rebuild(Results(folder.path))
    assert everything(folder) == [("solver", "16", "", "4000", "solve_s", "12.5")]
    assert folder.rows("metrics", "metric", "unit", "better") == [("solve_s", "s", "lower")]
    assert json.loads((folder.path / "runs/import-0001/import.json").read_text())["format"] == "solver"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"{cells}"', '"{cell}"', r"line \d+: key 'size': nothing gives \{cell\}"),
        ("{number}", "[0-9]+", "must hold {number} once"),
        ('unit = "s"', "", "key 'metric.unit': this key is required"),
        ("end =", "ends =", "no such key"),
        ("banner = '", "banner = '(", "no regular expression"),
    ],
)
def test_a_mistake_in_a_format_file_is_named(folder, tmp_path, old, new, said):
    definition, output = documented_format()
    (file := tmp_path / "solver.toml").write_text(definition.replace(old, new))
    with pytest.raises(InputError, match=said):
        folder.add(output, "--format", file)
    assert not folder.path.exists()
