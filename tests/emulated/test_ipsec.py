"""MPI over Swarm's overlay with IPsec, on a kernel that has ESP."""

import json

import pytest

from as_user import table
from emulated.machine import EmulatedMachine
from sites.cluster import HOME, user_home

# Beside other tests, the emulated machine is too slow to start a container in the time that a network is given.
pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.alone]

FILES = {
    "study.toml": 'runtimes = ["native", "ipsec.toml"]\nrepetitions = 1\ntimeout = "10m"\n'
    '[[sweep]]\nbenchmarks = ["pingpong"]\nnodes = 2\nppn = 1\nthreads = 1\nsize = 16384\n',
    "ipsec.toml": 'extend = "native"\nnetwork = "swarm-ipsec"\nembedded_service = "services/swarm.sh"\n',
    "site.toml": 'modules = ["openmpi/5.0", "openblas/0.3"]\ncache_dir = "cache"\ncores_per_socket = 2\n',
}
AS_ROOT = f"""
set -o pipefail
export HOME=/root MODULEPATH=/mnt/sites/modulefiles PATH=$PATH:{HOME}/hpcc-study/.venv/bin PYTHONDONTWRITEBYTECODE=1
source /usr/share/lmod/lmod/init/bash
cd {HOME}/work-ipsec
"""


def test_a_capture_shows_the_overlay_to_be_encrypted():
    with user_home() as home:
        machine = EmulatedMachine(home)
        (folder := home / "work-ipsec").mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text)
        machine.run_natively(f"{AS_ROOT}hpcc-study build study.toml --site site.toml")
        modules = "modprobe --all esp4 xfrm_user gcm seqiv vxlan bridge veth overlay xt_u32 xt_bpf xt_policy xt_mark"
        sweep = "hpcc-study sweep study.toml --site site.toml --no-report --no-check |& cat"
        said = machine.run(f"{AS_ROOT}{modules}\n{sweep}", timeout=2400)
        assert [run["status"] for run in table(folder / "results/study/runs.csv")] == ["ok"] * 2, said
        manifest = json.loads((folder / "results/study/manifest.json").read_text())
    assert manifest["runtimes"][1]["network"].endswith("encrypted as a capture shows")
