"""What a runtime's network needs: its system packages, and the programs that join it and prove that it works."""

from pathlib import Path

from hpcc_study.config.scripts import Script
from hpcc_study.config.site import Site
from hpcc_study.provision import confine
from hpcc_study.provision.cache import cached, digest, run_logged
from hpcc_study.provision.system import ensure_packages, known_needs
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.resources import NATIVE

_SOURCES = {"join": NATIVE / "join/join.c", "prove": NATIVE / "join/prove.c", confine.CONFINE: confine.SOURCE}


def packages_of(network: Script) -> list[str]:
    return [need] if (need := f"{network.name}-network") in known_needs() else []


def build_joiner(network: Script | None, site: Site, toolchain: Toolchain, embedded: bool) -> Path | None:
    """`embedded` says that the jobs run on this machine, so that installing a package here helps."""
    if not network:
        return None
    if embedded:
        ensure_packages(packages_of(network), toolchain.env)

    def make(folder: Path) -> None:
        for name, source in _SOURCES.items():
            run_logged(
                ["cc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", folder / name, source],
                folder / "build.log",
                env=toolchain.env,
                fix="Check that 'cc' is a working C compiler.",
            )

    folder = site.cache / "programs" / f"join-{digest([*_SOURCES.values(), toolchain.compiler])}"
    return cached(folder, "Building the program that joins a network", make) / "join"
