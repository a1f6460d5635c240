"""The release that an image starts from, and the packages of its base."""

import os
import platform

import pytest

from hpcc_study.provision.base_release import release_for_host, release_for_mpi


@pytest.mark.parametrize(
    ("system", "codename", "glibc", "package", "version", "bind", "hybrid"),
    [
        ("debian", "bookworm", "2.36", "openmpi-bin", "4.1.4", "bookworm", "bookworm"),
        ("debian", "bookworm", "2.36", "openmpi-bin", "5.0.3", "bookworm", "trixie"),
        ("debian", "trixie", "2.41", "openmpi-bin", "4.1.6", "trixie", "bookworm"),
        ("debian", "trixie", "2.41", "mpich", "4.2.1", "trixie", "trixie"),
        ("ubuntu", "plucky", "2.41", "openmpi-bin", "5.0.7", "plucky", "plucky"),
        ("rhel", "", "2.28", "openmpi-bin", "3.1.6", "bookworm", "bookworm"),
        ("rhel", "", "2.34", "openmpi-bin", "5.0.7", "bookworm", "trixie"),
        ("rhel", "", "2.39", "openmpi-bin", "4.1.6", "trixie", "bookworm"),
        ("fedora", "", "2.99", "mpich", "4.2.2", "trixie", "trixie"),
    ],
)
def test_the_release_fits_the_hosts_c_library_and_mpi(
    monkeypatch, system, codename, glibc, package, version, bind, hybrid
):
    monkeypatch.setattr(
        platform, "freedesktop_os_release", lambda: {"ID": system, "VERSION_CODENAME": codename}
    )
    monkeypatch.setattr(os, "confstr", lambda _: f"glibc {glibc}")
    assert (release_for_host().codename, release_for_mpi([package], version).codename) == (bind, hybrid)
