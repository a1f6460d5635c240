"""The suite's own part of a pack: its source, a Python, and the wheels that it needs."""

import platform
import subprocess
import tomllib
from collections.abc import Sequence
from pathlib import Path

import hpcc_study
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.provision import conda
from hpcc_study.provision.libraries import LIBRARIES
from hpcc_study.resources import ROOT
from hpcc_study.secrets.marks import Marker
from hpcc_study.secrets.toml_text import with_marks
from hpcc_study.store.files import read_raw, write_text

_PYTHON = ["python 3.12.*", "pip"]

_SOURCE = """
CHANGELOG.md LICENSE Makefile README.md pyproject.toml definitions docs figures hpcc_configs report slurm_scripts
stats runners/bootstrap.sh runners/native runners/unpack.sh
"""


def source_files() -> dict[str, Path]:
    """The files of a checkout, by their paths in it. An installed wheel has all but the manual and the licence."""
    package = Path(hpcc_study.__file__).parent
    modules = (file for file in package.rglob("*.py") if not file.is_relative_to(package / "data"))
    files = {f"runners/hpcc_study/{file.relative_to(package)}": file for file in modules}
    return files | {name: ROOT / name for name in _SOURCE.split() if (ROOT / name).exists()}


def toml_without_secrets(sources: dict[str, Path], scratch: Path) -> dict[str, Path]:
    """Copies with marks of those TOML files that hold a secret, as a user's own in a checkout may."""
    copies = {}
    for name, folder in sources.items():
        for file in folder.rglob("*.toml") if folder.is_dir() else ():
            if (marked := with_marks(text := read_raw(file), Marker(file.stem, file.resolve()))) != text:
                member = f"{name}/{file.relative_to(folder)}"
                copies[member] = scratch / member
                write_text(copies[member], marked)
    return copies


def python_files(downloads: Path, scratch: Path, libraries: Sequence[str]) -> dict[str, Path]:
    """Return what runners/bootstrap.sh and `fetch_library` install from, by its paths under packed/."""
    packages = conda.download(_PYTHON, downloads)
    conda.install_files(conda.download(["micromamba"], downloads), scratch / "installer")
    conda.install_files(packages, scratch / "python")
    _download_wheels(scratch / "python/bin/python3", scratch / "wheels", libraries)
    files = {"micromamba": scratch / "installer/bin/micromamba", "wheels": scratch / "wheels"}
    return files | {f"python/{file.name}": file for file in packages}


def _download_wheels(python: Path, folder: Path, libraries: Sequence[str]) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    # hatchling asks for editables only when it installs a checkout.
    needed = [*project["project"]["dependencies"], *project["build-system"]["requires"], "editables"]
    needed += [LIBRARIES[name] for name in libraries]
    newest = int(conda.OLDEST_GLIBC.partition(".")[2])
    systems = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, newest + 1))]
    command = [str(python), "-I", "-m", "pip", "download", "--only-binary=:all:", f"--dest={folder}"]
    command += [f"--platform={system}_{platform.machine()}" for system in systems]
    done = subprocess.run(
        [*command, *needed], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        raise StudyError(
            f"pip cannot download the suite's dependencies:\n{last_lines(done.stderr, 3)}\n"
            "Pack on a machine where 'pip download' works."
        )
