"""`make setup` where the only Python is 3.6, with the pip 9.0.3 that both RHEL 8 and Python 3.6.5 bring."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from hpcc_study.provision.pack_suite import source_files
from hpcc_study.provision.tools import install_prefix
from hpcc_study.resources import default_cache

pytestmark = pytest.mark.slow

AS_PLATFORM_PYTHON = 'mount -t tmpfs tmpfs /usr/libexec && ln -s "$0" /usr/libexec/platform-python && "$@"'


@pytest.fixture
def make_setup(tmp_path):
    python = install_prefix(default_cache() / "tests/python-3.6", ["python 3.6.5.*"], "Python 3.6")
    (programs := tmp_path / "bin").mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith(("python", "pip", "conda", "mamba", "micromamba")):
            (programs / program.name).symlink_to(program)
    for name, source in source_files().items():
        (copy := tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
    env = {name: value for name, value in os.environ.items() if "CERT" in name or name.endswith("_BUNDLE")}
    env |= {"PATH": str(programs), "HOME": str(tmp_path / "home")}

    def run(place, *namespaces):
        command = ["unshare", "--map-root-user", "--mount", *namespaces]
        if place == "platform-python":
            command += ["sh", "-c", AS_PLATFORM_PYTHON, python / "bin/python3.6"]
        else:
            (programs / place).symlink_to(python / "bin/python3.6")
        command += ["make", "-C", tmp_path / "checkout", "setup"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


@pytest.mark.long
@pytest.mark.parametrize("place", ["platform-python", "python3"])
def test_set_up_fetches_a_newer_python(tmp_path, make_setup, place):
    done = make_setup(place)
    assert done.returncode == 0, done.stderr + "".join(
        log.read_text() for log in tmp_path.rglob("python.log")
    )
    assert (tmp_path / "checkout/.venv/bin/python").resolve().is_relative_to(tmp_path / "home")
    subprocess.run([tmp_path / "checkout/.venv/bin/hpcc-study", "plan", "quick"], cwd=tmp_path, check=True)


def test_with_no_network_it_points_to_a_pack(make_setup):
    done = make_setup("python3", "--net")
    assert done.returncode and "make pack" in done.stderr and "Traceback" not in done.stderr
