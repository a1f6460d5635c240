"""The runtimes of the study private-network, on the embedded cluster."""

import pytest

from as_user import hpcc_study, table

pytestmark = [pytest.mark.slow, pytest.mark.long]

# It notes where each rank runs, and how long its own node took to make the pod.
NOTING = """#!/bin/bash
[[ $1 != --version ]] || exit 0
echo "$(hostname -I) ${HPCC_NETWORK_SETUP_S:-}" >"$PWD/seen-$SLURM_PROCID"
exec "$@"
"""


def sweep(folder, service, expect=0):
    (tool := folder / "noting.sh").write_text(NOTING)
    tool.chmod(0o755)
    command = f'command = ["{tool}", "{{program}}"]\n'
    (folder / "outside.toml").write_text(f'extend = "native-no-pod"\n{command}')
    (folder / "inside.toml").write_text(f'{command}network = "private"\n{service}')
    (folder / "site.toml").write_text('launcher = "srun"\n')
    (folder / "study.toml").write_text(
        'runtimes = ["outside.toml", "inside.toml"]\nrepetitions = 1\nmax_attempts = 1\n'
        '[[sweep]]\nbenchmarks = ["launch"]\nnodes = 2\nppn = 1\nthreads = 1\n'
    )
    options = "--site", "site.toml", "--out", "out", "--no-report", "--no-check"
    hpcc_study("sweep", "study.toml", *options, cwd=folder, expect=expect)
    return {run["runtime"]: run for run in table(folder / "out/runs.csv")}


def test_the_baseline_is_outside_and_the_set_up_is_the_slowest_nodes(tmp_path):
    runs = sweep(tmp_path, 'embedded_service = "services/private-network.sh"\n')
    assert [run["status"] for run in runs.values()] == ["ok", "ok"]
    seen = {
        name: [
            file.read_text().split()
            for file in sorted((tmp_path / "out/runs" / run["run_id"]).glob("seen-*"))
        ]
        for name, run in runs.items()
    }
    assert seen["outside"] == [["10.77.0.1"], ["10.77.0.2"]]
    assert [address for address, _ in seen["inside"]] == ["10.128.16.1", "10.128.16.2"]
    (setup,) = [row for row in table(tmp_path / "out/measurements.csv") if row["metric"] == "network_setup_s"]
    assert float(setup["value"]) == max(float(seconds) for _, seconds in seen["inside"])


def test_a_site_without_the_network_gives_no_result(tmp_path):
    run = sweep(tmp_path, "", expect=1)["inside"]
    assert run["status"] == "failed" and "the site has no per-user network" in run["reason"]
