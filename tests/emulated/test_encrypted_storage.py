"""LUKS, its control and eCryptfs, on a kernel that has them. Only the emulated machine's devices are used."""

import pytest

from as_user import table
from emulated.machine import EmulatedMachine
from sites.cluster import HOME, user_home

pytestmark = [pytest.mark.slow, pytest.mark.long]

FILES = {
    "study.toml": 'runtimes = ["native-ext4", "native-luks", "native-ecryptfs"]\nrepetitions = 1\ntimeout = "10m"\n'
    '[[sweep]]\nbenchmarks = ["fio-large"]\nppn = 1\nthreads = 1\nsize = "8MiB"\n',
    "site.toml": 'cache_dir = "cache"\ncores_per_socket = 2\nmax_nodes = 1\nenv.LUKS_SIZE = "64M"\n',
}
AS_ROOT = f"""
set -o pipefail
export HOME=/root PATH=$PATH:{HOME}/hpcc-study/.venv/bin PYTHONDONTWRITEBYTECODE=1
cd {HOME}/work-storage
"""
# Here the suite would leave these runtimes out, and rightly.
BUILD = "sed 's/^runtimes.*/runtimes = [\"native\"]/' study.toml >plain.toml; hpcc-study build plain.toml --site site.toml"
SWEEP = """
modprobe --all dm_crypt loop xts ecryptfs ext4
hpcc-study sweep study.toml --site site.toml --out /tmp/results --no-report --no-check |& cat
cp -r /tmp/results results
echo "left: [$(ls /sys/devices/virtual/block | grep dm-)$(losetup --all)$(grep ecryptfs /proc/mounts)]"
"""


def test_each_holds_a_launchs_data_and_leaves_nothing():
    with user_home() as home:
        machine = EmulatedMachine(home)
        (folder := home / "work-storage").mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text)
        machine.run_natively(AS_ROOT + BUILD)
        said = machine.run(AS_ROOT + SWEEP, timeout=2400)
        assert [run["status"] for run in table(folder / "results/runs.csv")] == ["ok"] * 3, said
    assert "left: []" in said
