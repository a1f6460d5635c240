"""The Python that runs the jobs."""

import re
import shutil
import subprocess

import pytest

from hpcc_study.provision.conda import OLDEST_GLIBC
from hpcc_study.provision.interpreter import build_interpreter
from hpcc_study.resources import default_cache

USES_THE_LIBRARY = """
import base64, concurrent.futures, ctypes, dataclasses, fcntl, gzip, hashlib, hmac, json, lzma, os, pathlib
import random, resource, selectors, shlex, shutil, signal, socket, subprocess, sys, tarfile, tempfile, threading
import zipfile
assert gzip.decompress(gzip.compress(b"text")) == b"text"
assert subprocess.run(["/bin/sh", "-c", "exit 3"]).returncode == 3
print(sys.version_info[:2], sys.prefix, hmac.digest(b"key", b"text", "sha256").hex()[:8])
print(open("/proc/self/maps").read())
"""


@pytest.fixture(scope="module")
def folder():
    return build_interpreter(default_cache()).parents[1]


def test_a_copy_needs_only_glibc_whatever_a_module_has_set(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "a copy")
    (module := tmp_path / "module").mkdir()
    for library in (copy / "lib").glob("*.so*"):
        (module / library.name).write_text("not a library")
    env = {"LD_LIBRARY_PATH": str(module), "PYTHONHOME": str(module), "LC_ALL": "C"}
    command = [copy / "bin/python3", "-I", "-S", "-c", USES_THE_LIBRARY]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.stderr, done.stdout.splitlines()[0]) == ("", f"(3, 11) {copy} 6afa9046")
    mapped = set(re.findall(r" (/.*)", done.stdout.partition("\n")[2]))
    others = {path.rpartition("/")[2] for path in mapped if not path.startswith(f"{copy}/")}
    assert all(re.match(r"ld-|lib(c|dl|m|pthread|rt|util)[.-]", name) for name in others), others


def test_it_is_small_and_fits_the_oldest_glibc(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert len(files) < 80
    assert sum(file.stat().st_size for file in files) < 30e6
    binaries = [folder / "bin/python3", *folder.rglob("*.so*")]
    symbols = subprocess.run(["readelf", "-V", *binaries], capture_output=True, text=True, check=True).stdout
    newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols)))
    assert newest <= int(OLDEST_GLIBC.partition(".")[2])
