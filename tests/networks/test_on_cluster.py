"""Private networks with real Slurm, MPI, VXLAN and WireGuard."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hpcc_study.resources import DEFINITIONS
from outside_slurm import Machine, Study, finish, kill, outside_slurm, toml, unprivileged, wait_for

pytestmark = pytest.mark.slow

NETWORKS = ("vxlan", "wireguard")
SHIPPED = [f"apptainer-{network}" for network in NETWORKS]

# Ends a rank's stay in its network: the launcher, its parent, is still outside.
LEAVES = '#!/bin/bash\n[[ $1 == --version ]] || exec nsenter --net="/proc/$PPID/ns/net" "$@"\n'
# While the file `hold` exists, a launch of block 1 waits.
WAITS = """#!/bin/bash
[[ $1 != --version ]] || exit
if [[ $PWD == */runs/* ]]; then
  touch "${0%/*}/reached"
  while [[ -e ${0%/*}/hold ]]; do sleep 0.2; done
fi
exec "$@"
"""
LISTEN = """import socket, sys
server = socket.create_server(("", 5000))
print("ready", flush=True)
while True:
    server.accept()[0].sendall(sys.argv[1].encode())
"""
CALL = """import socket, sys
for port, name in ((5000, "member2"), (5000, "node2"), (5001, "member2"), (6818, "10.77.0.2")):
    try:
        print(socket.create_connection((name, port), 5).recv(99).decode())
    except OSError as error:
        print(error.strerror)
"""


def two_nodes(machine, folder, runtimes, *command):
    study = Study(machine, folder, *command)
    study.keys |= {"runtimes": runtimes, "control": False, "repetitions": 1}
    study.cells = {"benchmarks": ["launch"], "nodes": 2, "ppn": 1, "threads": 1}
    study.site["env.OMPI_MCA_mpi_yield_when_idle"] = "1"  # the nodes share their cores
    return study


def on_network(study, network, name=None, script=None):
    """A runtime with no container, which starts faster."""
    name = name or f"on-{network}"
    (file := study.folder / f"{name}.toml").write_text("")
    if script:
        study.runtime(name, script)
    file.write_text(file.read_text() + toml({"network": network}))
    study.keys["runtimes"].append(file.name)


def networks_of(study):
    return {entry["name"]: entry["network"] for entry in study.manifest()["runtimes"]}


@pytest.mark.long
def test_all_six_benchmarks_pass_over_each_network(tmp_path):
    with outside_slurm(2) as slurm:
        # Jumbo frames: b_eff sends gigabytes at any size, and wireguard-go's cost is by the packet.
        slurm.shell(
            "for n in 1 2; do ip link set port$n mtu 32000; nsenter --net=/run/netns/node$n ip link set eth0 mtu 32000; done"
        )
        study = two_nodes(slurm, tmp_path, SHIPPED)
        study.cells |= {"benchmarks": ["hpl", "stream", "ptrans", "randomaccess", "fft", "beff"], "size": 130}
        study.sweep()
    valid = study.assert_complete(12)

    named = networks_of(study)
    assert named["apptainer-vxlan"] == "vxlan: VXLAN, MTU 31950"
    assert re.fullmatch(
        "wireguard: (the kernel's WireGuard|wireguard-go, in user space), MTU 31920, encrypted as a capture shows",
        named["apptainer-wireguard"],
    )
    job_of = {row["run_id"]: row["job_id"] for row in valid}
    setups = [row for row in study.table("measurements.csv") if row["metric"] == "network_setup_s"]
    assert sorted((job_of[row["run_id"]], row["runtime"]) for row in setups) == sorted(
        {(row["job_id"], row["runtime"]) for row in valid}
    )
    assert all(float(row["value"]) > 0 and row["unit"] == "s" for row in setups)
    key = re.compile(rb"(?<![\w+/])[A-Za-z0-9+/]{43}=(?![\w=])")
    assert not [file for file in study.results.rglob("*") if file.is_file() and key.search(file.read_bytes())]


@pytest.mark.long
def test_srun_starts_several_ranks_a_node_in_each_network(tmp_path):
    study = two_nodes(Machine(), tmp_path, SHIPPED)
    study.site["launcher"] = "srun"
    study.cells["ppn"] = 2
    study.sweep()
    study.assert_complete(2)
    assert [re.findall(r"MTU (\d+)", networks_of(study)[name]) for name in SHIPPED] == [["1450"], ["1420"]]


def test_the_wire_shows_payloads_unless_they_are_encrypted(tmp_path):
    readable = {"native": True, "apptainer-vxlan": True, "apptainer-wireguard": False, "native-aesgcm": False}
    with outside_slurm(2) as slurm:
        study = two_nodes(slurm, tmp_path, list(readable))
        study.cells |= {"benchmarks": ["pingpong"], "size": 2048}
        capture = slurm.start(sys.executable, Path(__file__).with_name("capture.py"), stdin=subprocess.PIPE)
        assert capture.stdout.readline() == "ready\n"
        study.sweep()
        frames = json.loads(finish(capture).stdout)
    for row in study.assert_complete(4):
        fields = dict(
            re.findall(r"(\w+)\t(.*)", (study.results / "runs" / row["run_id"] / "launch.txt").read_text())
        )
        began, lasted = int(fields["started_us"]), int(fields["wall_us"])
        seen = [(size, marked) for time, size, marked in frames if began <= time <= began + lasted]
        assert sum(size > 1000 for size, _ in seen) > 100, "the capture missed the messages"
        assert any(marked for _, marked in seen) == readable[row["runtime"]], row["runtime"]


def test_a_bypassed_or_broken_network_is_named_and_stops_no_other_runtime(tmp_path):
    study = two_nodes(Machine(), tmp_path, ["native"])
    on_network(study, "vxlan")
    on_network(study, "vxlan", "leaves", LEAVES)
    on_network(study, "half.sh", "half")
    script = (DEFINITIONS / "networks/vxlan.sh").read_text()
    (tmp_path / "half.sh").write_text(
        script.replace("  card=", '  ((member == 1)) || refuse "no cable here"\n  card=')
    )
    study.sweep(status=1)

    runs = {row["runtime"]: (row["status"], row["reason"]) for row in study.table("runs.csv")}
    assert runs == {
        "native": ("ok", ""),
        "on-vxlan": ("ok", ""),
        "leaves": ("invalid", "MPI bypassed its network: 2 of 2 nodes exchanged no messages over vxlan"),
        "half": ("failed", "its network could not be set up: half failed on node2: no cable here"),
    }
    said = study.run("runtimes", "check", "on-vxlan.toml", "leaves.toml", "half.toml", status=1).stdout
    assert re.findall(r"(\w+) +network: (.{21})", said) == [
        ("ok", "it carried MPI's traf"),
        ("FAILED", "MPI bypassed its netw"),
        ("FAILED", "its network could not"),
    ]


def traces(slurm):
    """Every network namespace that a process is in, and each node's devices, UDP sockets and networks' files."""
    return slurm.shell(
        """readlink /proc/[0-9]*/ns/net | sort -u
        for node in node1 node2; do
          nsenter --net=/run/netns/$node sh -c 'ip -brief link; ip route; ss -Hlun'
          find /proc/"$(</run/cluster/$node/slurmd.pid)"/root/run/ -name 'network-*' -o -name wireguard
        done
        grep -shxE 'wireguard-go|join' /proc/[0-9]*/comm || true"""
    )


def test_two_jobs_cannot_reach_each_other_and_leave_nothing_however_they_end(tmp_path):
    with outside_slurm(2, "PartitionName=shared Nodes=ALL OverSubscribe=FORCE:3") as slurm:
        before = traces(slurm)
        for job in ("1", "2", "3"):
            study = two_nodes(slurm, tmp_path / job, [])
            study.site |= {"partition": "shared", "exclusive": False}
            for network in NETWORKS:
                on_network(study, network, script=WAITS)
            study.held_sweep()
        joiner = re.search("joiner=(.*)", (study.results / "slurm_scripts/runtimes/on-vxlan.sh").read_text())[
            1
        ]

        def python_in(job, node, network, *arguments):
            enter = f"""exec nsenter --target "$(</run/cluster/{node}/slurmd.pid)" --mount --net bash -c \
                'exec {joiner} /run/tmp/hpcc-study-0/job-{job}/network-{network}-* "$@"' - "$@" """
            return slurm.start("bash", "-c", enter, "-", sys.executable, "-c", *arguments)

        for network in NETWORKS:
            # Jobs give their members the same addresses. Only job 2 listens on port 5001.
            servers = [
                python_in(1, "node2", network, LISTEN, "job 1"),
                python_in(2, "node2", network, LISTEN, "job 2"),
                python_in(2, "node2", network, LISTEN.replace("5000", "5001"), "job 2"),
            ]
            assert [server.stdout.readline() for server in servers] == ["ready\n"] * 3
            heard = [finish(python_in(job, "node1", network, CALL)).stdout.splitlines() for job in (1, 2)]
            assert heard == [
                ["job 1", "job 1", "Connection refused", "Network is unreachable"],
                ["job 2", "job 2", "job 2", "Network is unreachable"],
            ]
            for server in servers:
                kill(server)

        assert traces(slurm) != before
        slurm.run("scancel", "1")
        slurm.run("scontrol", "update", "JobId=2", "EndTime=now+1")
        slurm.run("scancel", "--signal=KILL", "--full", "3")
        slurm.wait_until_idle()
        wait_for(lambda: traces(slurm) == before)


def test_an_ordinary_user_needs_the_prolog_and_no_more():
    with unprivileged() as (home, command):
        site = shutil.copytree(DEFINITIONS / "networks/site", home / "site")
        hooks = f"Prolog={site}/prolog.sh\nEpilog={site}/epilog.sh\nPrologFlags=Alloc"
        with outside_slurm(2, hooks) as slurm:
            before = traces(slurm)
            study = two_nodes(slurm, home / "study", ["native"], command)
            study.folder.chmod(0o777)
            on_network(study, "vxlan")
            if os.geteuid() == 0:  # for any other user, the embedded cluster runs jobs as its root
                study.sweep(status=1)
                assert "CAP_SYS_ADMIN and CAP_NET_ADMIN, or a prolog" in "".join(
                    row["reason"] for row in study.table("runs.csv")
                )
            study.site["sbatch"] = ["--comment=private-network"]
            study.sweep()
            study.assert_complete(2)
            assert networks_of(study)["on-vxlan"].endswith("from the site's prolog")
            slurm.wait_until_idle()
            wait_for(lambda: traces(slurm) == before)


OWN_NETWORK = """
network_up() { card="card-of-$member"; description="mine, with ${#members[@]} members"; }
network_connect() { [[ ${cards[1]},${cards[2]} == card-of-1,card-of-2 && -d $state && $network_id ]] || refuse no; }
network_join() { exec "$@"; }
network_counters() { echo "$(date +%s%N) 0 0"; }
network_down() { :; }
"""


def test_a_users_script_has_the_names_that_the_manual_gives(tmp_path):
    study = two_nodes(Machine(), tmp_path, ["native"])
    on_network(study, "mine.sh", "mine")
    (tmp_path / "mine.sh").write_text(OWN_NETWORK)
    study.sweep()
    assert study.manifest()["runtimes"][1]["network"] == "mine: mine, with 2 members"
