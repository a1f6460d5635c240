"""The copy that `fetch` makes, against the list that a job's own shell function writes."""

import os
import shutil
import subprocess

import pytest

from hpcc_study.errors import StudyError
from hpcc_study.resources import SLURM_SCRIPTS
from hpcc_study.secure.fetch import appearing_whole
from hpcc_study.secure.output import Listing, copy_output

NAMES = [
    ".tmp-0",
    "a b",
    "new\nline",
    "back\\slash",
    "two  ./parts/x",
    os.fsdecode(b"\xff"),
    "DAMAGED/own",
    "-n",
]
SIGN = """declare -A key; source "$1"; memory=$PWD
key[signing]=$(openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 | base64); sign_output 3"""


@pytest.fixture
def output(tmp_path):
    files = tmp_path / "output/files"
    for name in NAMES:
        (files / name).parent.mkdir(parents=True, exist_ok=True)
        (files / name).write_bytes(os.fsencode(name))
    (files / "empty").mkdir()
    (files / "link").symlink_to("/nowhere")
    os.mkfifo(files / "pipe")
    subprocess.run(["bash", "-c", SIGN, "-", SLURM_SCRIPTS / "secure/node.sh"], cwd=tmp_path, check=True)
    (tmp_path / "copy").mkdir()
    return files, tmp_path / "copy", Listing.parse((tmp_path / "output/list").read_bytes())


def test_any_name_comes_back(output):
    files, copy, listing = output
    assert listing.status == 3 and not copy_output(files, copy, listing).problems
    assert all((copy / name).read_bytes() == os.fsencode(name) for name in NAMES)
    assert str((copy / "link").readlink()) == "/nowhere" and (copy / "empty").is_dir()


def test_what_is_not_as_listed_is_named_and_set_aside(output):
    files, copy, listing = output
    (files / "a b").rename(files / "added")
    (files / "-n").write_text("-")
    shutil.rmtree(files / "empty")
    copied = copy_output(files, copy, listing)
    assert list(copied.problems) == ["-n", "a b", "added", "empty"]
    assert {file.name for file in (copy / copied.damaged).iterdir()} == {"-n", "added"}
    assert not (copy / "-n").exists() and (copy / "DAMAGED/own").exists()


def test_a_folder_appears_whole_or_not_at_all(tmp_path):
    to = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt), appearing_whole(to) as copy:
        (copy / "half").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())

    (tmp_path / ".out.partial/output/left-by-a-killed-run").mkdir(parents=True)
    with appearing_whole(to) as copy:
        (copy / "whole").touch()
        with pytest.raises(StudyError, match="Another command"), appearing_whole(to):
            pass
        assert not to.exists()
    assert list(tmp_path.rglob("*")) == [to, to / "whole"]
