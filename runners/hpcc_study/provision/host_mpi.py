"""The bind model: find the host's MPI and BLAS, their plug-ins and all they load, to mount them into an image."""

import glob
import json
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.blas_files import BlasFiles, blas_files
from hpcc_study.provision.cache import cached, digest
from hpcc_study.provision.toolchain import Toolchain, output_of

# Mounted at their own path, these would hide the image's C library.
_SYSTEM = re.compile(r"(/usr(/local)?)?/lib(64)?(/|$)")
_SHARED_FOLDERS = ("", "/", "/etc", "/usr", "/usr/local")
_HOST = "/opt/hpcc-study/host"

# The C library must match the image's loader, so it alone is the image's own.
_GLIBC = re.compile(r"ld-|ld64|libnss_|lib(c|m|mvec|dl|rt|pthread|util|resolv|anl)(-[\d.]+)?\.so")

# Folders beside a library, from which it loads more at run time. ldd does not show these.
_PLUG_INS = {
    "libpmix": "pmix",
    "libucs": "ucx",
    "libibverbs": "libibverbs",
    "libfabric": "libfabric",
    "libhwloc": "hwloc",
}
_SETTINGS = ("/etc/libibverbs.d", "/etc/ucx", "/etc/rdma")


@dataclass(frozen=True)
class HostMpi:
    """A compute node may have other versions of the libraries, so each finds their files itself."""

    listing: Path  # tells node/host_libraries.sh where to look
    mounts: list[tuple[str, str]]
    libraries: list[str]
    glibc: str  # the oldest that an image may have


def is_glibc(path: str) -> bool:
    return bool(_GLIBC.match(Path(path).name))


def _needed(files: Iterable[Path], toolchain: Toolchain) -> dict[str, Path]:
    """The libraries that `files` load, by the name that they ask for."""
    listing = subprocess.run(["ldd", *files], env=toolchain.env, capture_output=True, text=True).stdout
    found = re.findall(r"^\s*(\S+) => (/.*) \(0x", listing, re.MULTILINE)
    return {name: Path(path).resolve() for name, path in reversed(found) if not is_glibc(name)}


def _mpi_folders(toolchain: Toolchain) -> tuple[list[Path], list[Path]]:
    """The folders of the library's plug-ins, and its other folders, where its MPI file says how to ask."""
    if not toolchain.mpi or not toolchain.mpi.spec.folders_command:
        return [], []
    spec = toolchain.mpi.spec
    name, *arguments = spec.folders_command
    tool = toolchain.cc.with_name(name)
    if not (listing := output_of([tool if tool.exists() else name, *arguments], toolchain.env)):
        raise StudyError(
            f"{name} does not run, so the plug-ins of {toolchain.cc} cannot be found. Install it."
        )
    plug_ins, data = (
        [Path(path) for path in re.findall(pattern, listing, re.MULTILINE) if path not in _SHARED_FOLDERS]
        for pattern in (spec.plug_in_folders, spec.data_folders)
    )
    return plug_ins, data


def _inside(path: Path) -> str:
    return f"{_HOST}{path}" if _SYSTEM.match(str(path)) else str(path)


def _outermost(folders: Iterable[Path]) -> list[Path]:
    unique = set(folders)
    return sorted(folder for folder in unique if unique.isdisjoint(folder.parents))


def _listing(**rows: Iterable[str | Path]) -> str:
    return "".join(f"{kind}\t{entry}\n" for kind, entries in rows.items() for entry in entries)


def _find_blas(programs: Sequence[Path], toolchain: Toolchain) -> tuple[BlasFiles, list[Path]]:
    """Find what the programs' BLAS opens, and the libraries among that. A back end of FlexiBLAS may be MKL."""
    folders = blas_files(_needed(programs, toolchain), toolchain.env).back_ends
    back_ends = sorted(file for folder in folders for file in folder.glob("*.so*"))
    blas = blas_files(_needed([*programs, *back_ends], toolchain), toolchain.env)
    named = [Path(file) for pattern in blas.named for file in sorted(glob.glob(pattern))]  # noqa: PTH207
    return blas, [*back_ends, *named]


def _survey(programs: Sequence[Path], probed: Sequence[Path], toolchain: Toolchain, out: Path) -> None:
    plug_in_folders, data_folders = _mpi_folders(toolchain)
    plug_ins = sorted(file for folder in plug_in_folders for file in folder.glob("*.so"))
    libraries = _needed([*programs, *plug_ins, *probed], toolchain)
    blas, opened_by_blas = _find_blas(programs, toolchain)
    plug_ins += opened_by_blas
    own_path = [*plug_in_folders, *data_folders, *blas.back_ends, *map(Path, _SETTINGS)]

    folders = {}
    for name, path in libraries.items():
        kind = _PLUG_INS.get(name.partition(".")[0], "")
        if kind and (folder := path.with_name(kind)).is_dir():
            plug_ins += sorted(folder.glob("*.so*"))
            folders[kind] = folder
            own_path += [folder, path.parent.parent / "share" / kind]
    libraries = _needed([*programs, *plug_ins, *probed], toolchain)
    known = {*libraries.values(), *(file.resolve() for file in plug_ins)}

    loaded = [glob.escape(str(file)) for file in programs]
    loaded += [f"{glob.escape(str(folder))}/*.so" for folder in plug_in_folders]
    loaded += [f"{glob.escape(str(folder))}/*.so*" for folder in (*folders.values(), *blas.back_ends)]
    # These are opened by name, most likely a shorter one than the file's. So are the verbs providers.
    stems = {file.with_name(file.name.partition(".so")[0]) for file in set(probed) - known}
    named = [f"{glob.escape(str(stem))}.so*" for stem in sorted(stems)]
    named += [f"{glob.escape(str(folders['libibverbs']))}/*.so*"] if "libibverbs" in folders else []
    beside = [*folders.values(), *blas.back_ends[:1]]
    listing = _listing(loaded=loaded, named=named + blas.named, folder=beside, etc=filter(None, [blas.etc]))
    (out / "listing.txt").write_text(listing)

    everything = sorted(known | set(probed))
    homes = _outermost(path.parent for path in everything)
    own_path = [folder for folder in own_path if folder.is_dir() or str(folder) in _SETTINGS] + blas.settings
    mounts = [(str(home), _inside(home)) for home in homes if _SYSTEM.match(str(home))]
    mounts += [
        (str(f), str(f)) for f in _outermost(own_path + [h for h in homes if not _SYSTEM.match(str(h))])
    ]
    wanted = re.compile(rb"\0GLIBC_2\.(\d+)")
    here = [file for file in (*programs, *everything) if file.is_file()]
    glibc = max((int(minor) for file in here for minor in wanted.findall(file.read_bytes())), default=0)
    summary = {"mounts": mounts, "libraries": list(map(str, everything)), "glibc": f"2.{glibc}"}
    (out / "survey.json").write_text(json.dumps(summary, indent=1))


def find_host_mpi(
    programs: Sequence[Path], probed: Sequence[str], toolchain: Toolchain, cache: Path
) -> HostMpi:
    """`probed` are libraries that a bare-metal run was seen to load on a compute node."""
    extra = [Path(path) for path in probed]
    # An update of the system's libraries can bring new folders, and a need for a newer C library.
    loader_cache = [path for path in [Path("/etc/ld.so.cache")] if path.exists()]
    direct = _needed(programs, toolchain)
    blas = repr(blas_files(direct, toolchain.env))
    key = digest([*map(str, (*programs, *extra, *direct.values())), blas, *loader_cache, Path(__file__)])
    folder = cached(
        cache / "host-mpi" / key,
        "Finding the host's libraries",
        lambda out: _survey(programs, extra, toolchain, out),
    )
    survey = json.loads((folder / "survey.json").read_text())
    mounts = [(source, target) for source, target in survey["mounts"]]
    return HostMpi(folder / "listing.txt", mounts, survey["libraries"], survey["glibc"])
