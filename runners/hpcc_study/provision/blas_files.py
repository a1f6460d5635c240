"""The files that a BLAS opens while it runs, which `ldd` does not show. OpenBLAS and BLIS open none."""

import glob
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# MKL picks its kernels by the node's CPU. Its single library, libmkl_rt, also picks an interface and threads.
_MKL_KERNELS = ("libmkl_def", "libmkl_mc*", "libmkl_avx*", "libmkl_vml_*")
_MKL_LAYERS = ("libmkl_core", "libmkl_*lp64", "libmkl_*_thread", "libmkl_sequential")


@dataclass
class BlasFiles:
    named: list[str] = field(default_factory=list)  # patterns of libraries that are opened by name
    back_ends: list[Path] = field(default_factory=list)  # folders of libraries that are opened by path
    settings: list[Path] = field(default_factory=list)  # files and folders
    etc: Path | None = None  # the folder that FlexiBLAS may look for at ../etc from its library


def blas_files(libraries: Mapping[str, Path], env: Mapping[str, str]) -> BlasFiles:
    """List what is opened by any BLAS among `libraries`, which holds each file by the name that loads it."""
    found = BlasFiles()
    for name, file in libraries.items():
        stem = name.partition(".")[0]
        if stem in ("libmkl_core", "libmkl_rt"):
            wanted = _MKL_KERNELS + _MKL_LAYERS if stem == "libmkl_rt" else _MKL_KERNELS
            found.named += [f"{glob.escape(str(file.parent))}/{each}.so*" for each in wanted]
        elif re.fullmatch("libflexiblas(64)?", stem):
            _add_flexiblas(found, stem.removeprefix("lib"), file.parent, env)
    return found


def _add_flexiblas(found: BlasFiles, name: str, folder: Path, env: Mapping[str, str]) -> None:
    prefix = next((each.parent for each in (folder, folder.parent) if each.name in ("lib", "lib64")), folder)
    # The library knows its back ends' folder by one name, and lib64 is often a link to lib.
    folders = [folder / name, prefix / "lib" / name, prefix / "lib64" / name]
    folders += map(Path, filter(None, env.get(f"{name.upper()}_LIBRARY_PATH", "").split(":")))
    found.back_ends += [each for each in dict.fromkeys(folders) if each.is_absolute() and each.is_dir()]

    found.etc = Path("/etc") if prefix in (Path("/"), Path("/usr")) else prefix / "etc"
    settings = [found.etc / f"{name}rc", found.etc / f"{name}rc.d"]
    settings += Path(env.get("HOME", "/")).glob(f".{name}rc*")
    settings.append(Path(env.get(f"{name.upper()}_CONFIG", "")))
    found.settings += [each for each in settings if each.is_absolute() and each.exists()]
