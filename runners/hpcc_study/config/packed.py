"""The record of what a pack holds. The suite finds it beside itself, if it was unpacked from one."""

from functools import cache
from pathlib import Path

from hpcc_study.config.mpi import load_mpi
from hpcc_study.config.site import Site
from hpcc_study.config.source import Model
from hpcc_study.errors import StudyError
from hpcc_study.resources import ROOT

PACKED = ROOT / "packed"
PACKED_STUDY = ROOT / "study"
RECORD = "pack.json"

USE_A_PACK = (
    "If this machine has no way to the internet, run 'hpcc-study pack STUDY' on one that has: "
    "see docs/guide/1-first-run.md#a-site-with-no-network."
)


class Pack(Model):
    """Files are named by their paths in PACKED."""

    study: str
    tools: dict[str, list[str]]
    """The conda packages of each tool."""
    libraries: list[str] = []
    """The optional Python libraries whose wheels it holds."""
    images: dict[str, str]
    """The images, by the shipped definition that they stand in for."""
    image_settings: dict[str, str]
    sizes: dict[str, int]

    def file(self, name: str) -> Path:
        path = PACKED / name
        if not path.exists() or (path.is_file() and path.stat().st_size != self.sizes[name]):
            raise _damaged(path)
        return path


def _damaged(path: Path) -> StudyError:
    return StudyError(f"{path} is missing or damaged. Unpack the pack again, into a new folder.")


@cache
def unpacked() -> Pack | None:
    if not PACKED.is_dir():
        return None
    try:
        return Pack.model_validate_json((PACKED / RECORD).read_bytes())
    except (OSError, ValueError):
        raise _damaged(PACKED / RECORD) from None


def image_settings(site: Site, hybrid: bool) -> dict[str, str]:
    """The site's keys that decide what an image holds. One that is not set is empty."""
    settings = {"base_image": Path(site.build.base_image or "").name}
    if hybrid:
        settings["cflags"] = site.build.cflags
        settings["openmpi_source"] = Path(site.build.openmpi_source or "").name
        settings["mpi"] = load_mpi(site.mpi).label if site.mpi else ""
    return settings
