"""What the real fio and GROMACS print. The cases `gromacs*` are the lines that matter of real logs."""

import re
import subprocess

import pytest

from collect.test_import_cases import CASES, values
from hpcc_study.provision.tools import find_tool, install_prefix
from hpcc_study.resources import default_cache

TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
SOL 216
"""


def printed(folder, *command):
    done = subprocess.run(command, cwd=folder.root, capture_output=True, text=True, check=True, timeout=120)
    return done.stdout + done.stderr


def fio(folder, options):
    return printed(folder, find_tool("fio", default_cache()).path, "--size=4m", *options.split())


@pytest.mark.slow
def test_of_fios_interim_reports_the_last_counts(folder):
    text = fio(
        folder,
        "--time_based --runtime=700ms --rate=2m --status-interval=500ms "
        "--name=a --rw=write --name=b --stonewall --rw=randread --bs=8k",
    )
    rates = re.findall(r"(?:READ|WRITE): bw=([0-9]+)KiB/s", text)
    assert folder.add(text).exit_code == 0 and len(rates) > 2
    assert values(folder) == [int(rate) / 1024 for rate in rates[-2:]]
    assert folder.rows("measurements", "size", "metric") == [("4096", "write_MiBs"), ("8192", "read_MiBs")]


@pytest.mark.slow
def test_a_group_of_fio_with_another_second_job_is_no_repeat(folder):
    for access in ("read", "randread"):
        folder.add(fio(folder, f"--unified_rw_reporting=mixed --name=a --rw=write --name=b --rw={access}"))
    assert folder.rows("measurements", "metric") == ["mixed_MiBs"] * 2
    assert len(set(folder.rows("runs", "benchmark"))) == 2


def test_a_log_of_gromacs_gives_its_rate_and_layout(folder):
    assert "warning" not in folder.add(CASES["gromacs"]).output
    assert folder.rows("measurements", "nodes", "ranks", "threads", "size", "value") == [
        ("1", "2", "1", "648", "430.663")
    ]


def test_a_restart_of_gromacs_does_not_get_the_rate_that_the_earlier_part_left(folder):
    assert "762.262" in CASES["gromacs-restart"]
    folder.add(CASES["gromacs-restart"])
    assert folder.rows("runs", "status") == ["incomplete", "ok"]
    assert values(folder) == [797.064]


@pytest.mark.slow
@pytest.mark.long
def test_the_log_and_the_screen_of_the_real_gromacs_are_one_run(folder):
    root = install_prefix(default_cache() / "tests/gromacs", ["gromacs >=2024 nompi_h*"], "GROMACS")
    gmx, water = root / "bin/gmx", root / "share/gromacs/top/spc216.gro"
    (folder.root / "topol.top").write_text(TOPOLOGY)
    (folder.root / "grompp.mdp").write_text("nsteps = 200\ncoulombtype = PME\nrcoulomb = 0.7\nrvdw = 0.7\n")
    printed(folder, gmx, "grompp", "-c", water, "-maxwarn", "3")
    screen = printed(folder, gmx, "mdrun", "-nt", "1")
    assert folder.command(folder.root / "md.log").exit_code == 0
    assert "1 already there" in folder.add(screen).output
    assert values(folder, size="648") == [float(re.search(r"Performance: +(\S+)", screen)[1])]
