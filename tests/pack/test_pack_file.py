"""A pack's file unpacks itself, and refuses where that would go wrong."""

import os
import subprocess

import pytest

from hpcc_study.errors import StudyError
from hpcc_study.provision import pack_file
from outside_slurm import stand_in


def write(folder):
    (folder / "bootstrap.sh").write_text("mkdir .venv\n")
    (folder / "data").mkdir(exist_ok=True)
    (folder / "data/image").write_bytes(bytes(range(256)) * 200)
    members = {"runners/bootstrap.sh": folder / "bootstrap.sh", "packed": folder / "data"}
    pack_file.write_pack(folder / "my study.pack", "tiny", members)
    return folder / "my study.pack"


def unpack(pack, *arguments, status=0, env=None):
    done = subprocess.run(
        ["sh", pack, *arguments],
        cwd=pack.parent,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    assert (pack.parent / "hpcc-study-tiny").exists() == (not status and not arguments)
    return done.stdout + done.stderr


@pytest.mark.parametrize("folder", [(), ("a new/folder",)])
def test_it_unpacks_and_sets_up(tmp_path, folder):
    assert "hpcc-study sweep tiny" in unpack(write(tmp_path), *folder)
    there = tmp_path.joinpath(*folder or ["hpcc-study-tiny"])
    assert (there / "packed/image").read_bytes() == (tmp_path / "data/image").read_bytes()
    assert (there / ".venv/.setup").exists()


DAMAGE = {
    "cut off": lambda whole: whole[:20_000],
    "cut off before the archive": lambda whole: whole[:5000],
    "one byte changed": lambda whole: whole[:30_000] + bytes([whole[30_000] ^ 1]) + whole[30_001:],
    "a variable changed": lambda whole: whole.replace(b"offset=8192", b"offset=8193"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_pack_is_refused(tmp_path, damage):
    pack = write(tmp_path)
    pack.write_bytes(DAMAGE[damage](pack.read_bytes()))
    assert "is damaged or cut off" in unpack(pack, status=2)


def test_a_pack_for_another_architecture_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pack_file.platform, "machine", lambda: "ppc64le")
    said = unpack(write(tmp_path), status=2)
    assert (
        f"is for Linux ppc64le, and this is Linux {os.uname().machine}. Run 'hpcc-study pack STUDY'" in said
    )


@pytest.mark.parametrize(("glibc", "status"), [("2.17", 2), ("2.9", 2), ("2.28", 0), ("2.100", 0)])
def test_the_c_library_must_be_as_new_as_rhel_8s(tmp_path, glibc, status):
    said = unpack(write(tmp_path), status=status, env=stand_in(tmp_path, "getconf", f"echo glibc {glibc}"))
    assert ("needs glibc 2.28 or newer" in said) == bool(status)


def test_it_overwrites_nothing(tmp_path):
    assert "exists and is not empty" in unpack(write(tmp_path), "data", status=2)
    assert [file.name for file in (tmp_path / "data").iterdir()] == ["image"]


def test_a_failed_write_keeps_the_older_pack(tmp_path):
    whole, files = (pack := write(tmp_path)).read_bytes(), set(tmp_path.iterdir())
    with pytest.raises(StudyError, match=r"Cannot write the pack: .*absent"):
        pack_file.write_pack(pack, "tiny", {"image": tmp_path / "absent"})
    assert (pack.read_bytes(), set(tmp_path.iterdir())) == (whole, files)
