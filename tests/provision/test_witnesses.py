"""The files by which a process tells its image from others."""

import json
import os
import shutil
import subprocess

import pytest

from hpcc_study.model.inside import stamp
from hpcc_study.provision.tools import find_tool
from hpcc_study.provision.witnesses import witnesses_of
from hpcc_study.resources import default_cache

ADDED = {"/opt/app/bin/solver": b"x" * 5000, "/usr/local/bin/tool": b"tool", "/version": b"2\n"}
UNSTEADY = ("/etc/hosts", "/tmp/file", "/opt/app/__pycache__/a.pyc", "/opt/a:b", "/closed/file")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """An old base with many folders, and a few newer files."""
    folder = tmp_path_factory.mktemp("bundle") / "rootfs"

    def add(files):
        for name, contents in files.items():
            (file := folder / name[1:]).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(contents)

    add({f"/usr/share/base-{number}/file": b"base" for number in range(30)})
    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))
    add(ADDED | dict.fromkeys(UNSTEADY, b"text"))
    subprocess.run(["chmod", "-R", "go+rX", folder], check=True)
    (folder / "closed").chmod(0o700)
    os.utime(folder / "usr/local/bin/tool", (5e8, 5e8))  # A copied file keeps its date.
    return folder


def witnesses(image):
    return witnesses_of(str(image), "1", default_cache(), os.environ["PATH"])


def test_the_newest_steady_files_are_chosen(root):
    found = witnesses(root)
    assert {name: found.get(name) for name in ADDED} == {n: stamp(len(c), c) for n, c in ADDED.items()}
    assert not found.keys() & UNSTEADY


def test_every_form_gives_the_same(root, tmp_path):
    (root.parent / "config.json").write_text(json.dumps({"root": {"path": "rootfs"}}))
    tools = find_tool("apptainer", default_cache(), "").path.parent
    sqsh, sif = tmp_path / "a.sqsh", tmp_path / "a.sif"
    partition = ["--datatype=4", "--parttype=2", "--partfs=1", "--partarch=2", "--groupid=1"]
    for command in (
        [tools / "mksquashfs", root, sqsh, "-quiet"],
        [tools / "apptainer", "sif", "new", sif],
        [tools / "apptainer", "sif", "add", *partition, sif, sqsh],
    ):
        subprocess.run(command, check=True, capture_output=True)
    forms = [root.parent, shutil.make_archive(tmp_path / "a", "gztar", root), sqsh, sif]
    assert [witnesses(form) for form in forms] == [witnesses(root)] * len(forms)
