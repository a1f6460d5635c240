"""Python libraries that only some studies need. They are fetched into the cache when they are first used."""

import sys
from importlib import invalidate_caches
from pathlib import Path

from hpcc_study.config.packed import PACKED, USE_A_PACK, unpacked
from hpcc_study.provision.cache import cached, digest, run_logged

LIBRARIES = {
    "hvac": "hvac>=2.3,<3",
    "kubernetes": "kubernetes>=35,<36",
}


def library_folder(name: str, cache: Path) -> Path:
    """Return where the library is, or will be once it is fetched."""
    return cache / "tools" / f"{name}-{digest([LIBRARIES[name], sys.version])}"


def fetch_library(name: str, cache: Path) -> None:
    """Install the library unless the cache has it, and let this process import it."""

    def install(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        if (pack := unpacked()) and name in pack.libraries:
            pip += ["--isolated", "--no-index", f"--find-links={PACKED / 'wheels'}"]
        run_logged([*pip, f"--target={folder}", LIBRARIES[name]], folder / "build.log", fix=USE_A_PACK)

    folder = str(cached(library_folder(name, cache), f"Installing the Python library {name}", install))
    if folder not in sys.path:
        sys.path.insert(0, folder)
        invalidate_caches()
