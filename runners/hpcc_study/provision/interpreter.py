"""Build the Python that runs jobs: a small folder that works wherever it is copied, on RHEL 8 or newer.

Every node starts it from the shared file system, so it has few files. The standard library is one zip file.
"""

import platform
import shutil
import subprocess
from pathlib import Path

from hpcc_study.config.packed import PACKED, USE_A_PACK, unpacked
from hpcc_study.errors import StudyError
from hpcc_study.provision import conda
from hpcc_study.provision.cache import built_at, cached, digest, run_logged

IN_PACK = "job-python"

_PACKAGES = ["python 3.11.* *_cpython"]
_PROGRAM = "bin/python3"
_STANDARD_LIBRARY = "lib/python3.11"
_ZIP = "lib/python311.zip"  # Python finds its folder by this name.

# Each extension's RPATH leads to these, and outranks LD_LIBRARY_PATH. glibc needs libgcc_s to end a thread.
_LIBRARIES = "libbz2.so.1.0 libffi.so.? libgcc_s.so.1 liblzma.so.? libz.so.?"
# Without OpenSSL's _hashlib, hashlib and hmac use Python's own hash functions.
_UNUSED_EXTENSIONS = """
_crypt _ctypes_test _curses* _hashlib _sqlite3 _ssl _test* _tkinter _uuid _xx* audioop nis ossaudiodev pyexpat
_elementtree readline xx*
"""
_UNUSED_PACKAGES = """
config-* curses distutils ensurepip idlelib lib2to3 pydoc_data site-packages sqlite3 test tkinter turtledemo
unittest venv wsgiref xml xmlrpc
"""

# The fetched Python runs this, since byte code belongs to one version.
_WRITE_ZIP = """
import pathlib, sys, zipfile
library = pathlib.Path(sys.argv[1])
with zipfile.PyZipFile(sys.argv[2], "w") as archive:
    for path in (library, *(file.parent for file in sorted(library.glob("*/__init__.py")))):
        archive.writepy(path)
"""
_IMPORT_EXTENSIONS = """
import os, sys
for name in os.listdir(sys.path[-1]):
    __import__(name.partition(".")[0])
"""


def _matches(folder: Path, patterns: str) -> list[Path]:
    return [path for pattern in patterns.split() for path in folder.glob(pattern)]


def _copy_binaries(full: Path, folder: Path) -> list[Path]:
    """Copy the program, its extensions and their libraries, and return the copies."""
    extensions = full / _STANDARD_LIBRARY / "lib-dynload"
    used = set(extensions.glob("*.so")).difference(
        *(extensions.glob(f"{name}.*") for name in _UNUSED_EXTENSIONS.split())
    )
    copies = []
    for file in (full / _PROGRAM, *_matches(full / "lib", _LIBRARIES), *used):
        copy = folder / file.relative_to(full)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy).chmod(0o755)
        copies.append(copy)
    return copies


def _succeeds(command: list[str | Path]) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def _cut_down(full: Path, folder: Path) -> None:
    """Fill `folder` from the whole installation in `full`."""
    log, library = folder / "build.log", full / _STANDARD_LIBRARY
    binaries = _copy_binaries(full, folder)
    for package in _matches(library, _UNUSED_PACKAGES):
        shutil.rmtree(package)
    run_logged([full / _PROGRAM, "-I", "-S", "-c", _WRITE_ZIP, library, folder / _ZIP], log)
    shutil.copyfile(library / "LICENSE.txt", folder / "LICENSE.txt")
    trial: list[str | Path] = [folder / _PROGRAM, "-I", "-S", "-c", _IMPORT_EXTENSIONS]
    # Debugging symbols are two thirds of the size. An old strip can damage a file whose RPATH was edited.
    if shutil.which("strip") and not (_succeeds(["strip", *binaries]) and _succeeds(trial)):
        _copy_binaries(full, folder)
    run_logged(trial, log, fix="The cache must be in a folder where programs may run: set 'cache_dir'.")


def _cannot_fetch(error: conda.FetchError) -> str:
    return f"The Python that runs the jobs cannot be fetched: {error}"


def _make(folder: Path) -> None:
    if pack := unpacked():
        for name in pack.sizes:
            if name.startswith(f"{IN_PACK}/"):
                pack.file(name)
        shutil.copytree(PACKED / IN_PACK, folder, dirs_exist_ok=True)
        return
    full = folder / "full"
    try:
        conda.install_portable(_PACKAGES, full)
    except conda.FetchError as error:
        raise StudyError(f"{_cannot_fetch(error)}. {USE_A_PACK}") from None
    _cut_down(full, folder)
    shutil.rmtree(full)


def _folder(cache_dir: Path) -> Path:
    recipe = [*_PACKAGES, _LIBRARIES, _UNUSED_EXTENSIONS, _UNUSED_PACKAGES, _WRITE_ZIP]
    return cache_dir / "tools" / f"job-python-{digest([*recipe, platform.machine()])}"


def build_interpreter(cache_dir: Path) -> Path:
    """Return the path of the program. The folder above its `bin` holds all that it needs."""
    return cached(_folder(cache_dir), "Installing the Python that runs the jobs", _make) / _PROGRAM


def interpreter_files(cache_dir: Path) -> dict[str, Path]:
    """Return the interpreter's files, by their paths in a pack."""
    folder = build_interpreter(cache_dir).parents[1]
    files = (file for file in folder.rglob("*") if file.is_file() and file.name not in (".done", "build.log"))
    return {f"{IN_PACK}/{file.relative_to(folder)}": file for file in files}


def why_no_interpreter(cache_dir: Path) -> str:
    """Say why the interpreter is neither here nor to be had, or return an empty text. It installs nothing."""
    try:
        if not built_at(_folder(cache_dir)) and not unpacked():
            conda.try_fetching(_PACKAGES)
    except conda.FetchError as error:
        return _cannot_fetch(error)
    return ""
