"""The per-user network through a real Slurm and sshd, as two ordinary users and as the administrator."""

import json
import subprocess
from shlex import quote

import pytest

from outside_slurm import COMMAND, built_programs, wait_for
from private_network.cluster import FOLDER, OUTSIDE, SERVE, call, network_cluster

pytestmark = pytest.mark.slow
long = pytest.mark.long

# The database is an etcd of the user's own, on the port that it always has.
DATABASE = f"{FOLDER}/etcd --listen-client-urls=http://0.0.0.0:2379 --advertise-client-urls=http://db:2379"
ASK = """/usr/bin/python3 -c 'import sys, urllib.request
print(urllib.request.urlopen("http://db:2379/v3/kv/" + sys.argv[1], sys.argv[2].encode(), 5).read().decode())'"""
PUT, GET = f"""{ASK} put '{{"key": "a2V5", "value": "dmFsdWU="}}'""", f"""{ASK} range '{{"key": "a2V5"}}'"""
ON_NODE1, ON_NODE2 = "--nodelist=node1", "--nodelist=node2"
NOT_STARTED = "private network: this step does not start"


@pytest.fixture(scope="module")
def cluster():
    with network_cluster() as network:
        yield network


@pytest.fixture
def network(cluster):
    """Every test must leave nothing behind once its jobs are cancelled, and no node drained."""
    yield cluster
    cluster.stop()
    cluster.run("scancel", "--partition=embedded")
    cluster.wait_until_idle()
    cluster.wait_until_clean()
    assert cluster.shell("sinfo --noheader --format=%T").split() == ["idle"]


def serve(network, user, name, *options):
    """Return a job that says its user's name on port 8000, and its first pod's address."""
    job = network.submit(user, name, f"{SERVE} 8000 {user}", *options)
    wait_for(lambda: network.step(user, job, call("localhost", 8000)) != "nothing")
    return job, network.step(user, job, "echo $HPCC_NETWORK_ADDRESS")


def test_a_user_reaches_their_own_jobs_by_name_and_nobody_else_does(network):
    database = network.submit("alice", "db", f"{DATABASE} & {SERVE} 8000 alice", ON_NODE1)
    bobs, bobs_address = serve(network, "bob", "db", ON_NODE1)
    wait_for(lambda: "revision" in network.step("alice", database, f"{PUT} 2>/dev/null; :"))
    address = network.pods()["pod0.db.alice.embedded"]["address"]

    assert "dmFsdWU=" in network.user("alice", f"srun {ON_NODE2} {GET}")
    assert "dmFsdWU=" in network.login("alice", GET)
    assert network.login("alice", call("pod0.db", 8000)).startswith("alice ")
    assert network.login("bob", call("db", 8000)).startswith("bob ")

    tries = "; ".join(
        [
            "getent hosts db.alice.embedded pod0.db.alice.embedded any.embedded embedded || echo unknown",
            call(address, 8000),
            call("node1", 8000),
            f"ip address add {address}/20 dev eth0 2>/dev/null || echo refused",
        ]
    )
    refused = ["unknown", "nothing", "nothing", "refused"]
    assert network.step("bob", bobs, tries).split() == refused
    assert network.login("bob", tries).split() == refused
    for host in ("controller", "node1", "node2"):  # outside any pod
        assert network.user("bob", call(address, 8000), host) == "nothing"
    assert network.user("bob", call(bobs_address, 8000), "node1").startswith("bob ")
    assert "alice" not in network.user("bob", "hpcc-study network status")


@long
def test_a_pod_that_could_change_its_interface_still_reaches_no_other_user(network):
    """Root makes the changes, since a user cannot, not even as root of a user namespace."""
    _, address = serve(network, "alice", "web", ON_NODE1)
    job, own = serve(network, "bob", "web", ON_NODE1)
    assert "not permitted" in network.step(
        "bob", job, "unshare --user --map-root-user ip link set eth0 down; :"
    )
    in_pod = [*network.on("node1"), "nsenter", f"--net=/run/netns/hpn-job-{job}", "bash", "-c"]
    posing = address.rpartition(".")[0] + ".77"
    assert network.run(*in_pod, call(own, 8000)).stdout.startswith("bob")
    network.run(*in_pod, f"ip address add {posing}/20 dev eth0")
    assert network.run(*in_pod, call(address, 8000)).stdout.strip() == "nothing"
    network.run(*in_pod, f"ip route add {address} via 10.128.0.1 dev eth0 onlink src {posing}")
    assert network.run(*in_pod, call(address, 8000)).stdout.strip() == "nothing"
    network.run(*in_pod, f"ip route add 10.128.0.1 dev eth0 src {posing}")
    assert network.run(*in_pod, call("10.128.0.1", 53)).stdout.strip() == "nothing"


@long
def test_the_tunnel_takes_no_packet_from_a_user(network):
    serve(network, "alice", "web", ON_NODE1)
    number = json.loads(
        network.run(*network.on("node1"), "cat", "/run/hpcc-network/switches/5001.json").stdout
    )["user"][2]
    send = f"""/usr/bin/python3 -c 'import socket, sys
sender = socket.socket(type=socket.SOCK_DGRAM)
sender.bind(("", int(sys.argv[1])))
frame = bytes.fromhex("ffffffffffff 020000000001 88b5") + bytes(50)
sender.sendto(bytes.fromhex("08000000 {number:06x}00") + frame, ("node1", 4789))'"""
    switch = [*network.on("node1"), "nsenter", "--net=/run/netns/hpn-switch-5001"]

    def received():
        said = network.run(*switch, "ip", "-json", "-stats", "link", "show", "vxlan0").stdout
        return json.loads(said)[0]["stats64"]["rx"]["packets"]

    before = received()
    for host in ("controller", "node1", "node2"):
        network.user("bob", f"{send} 0", host)
    network.login("bob", f"{send} 0")
    assert "Permission denied" in network.user("bob", f"{send} 1000 2>&1 | tail -n 1")
    assert received() == before
    network.shell(f"{send} 1000")  # Root's arrives, so the packet was a sound one.
    assert received() == before + 1


@long
def test_a_user_can_neither_write_to_etcd_nor_ask_for_a_pod_of_their_choice(network):
    job, _ = serve(network, "alice", "web")
    write = f"""/usr/bin/python3 -c 'import ssl, urllib.request
tls = ssl.create_default_context(cafile="{FOLDER}/etcd.crt")
put = b"{{\\"key\\": \\"YQ==\\"}}"
urllib.request.urlopen("https://10.77.0.254:2379/v3/kv/put", put, 5, context=tls)' 2>&1 | tail -n 1"""
    assert "ssl" in network.user("bob", write).lower()
    assert "refused" in network.login("bob", write)
    assert "Permission denied" in network.user("bob", f"cat {FOLDER}/etcd.key", status=1)
    ask = """/usr/bin/python3 -c 'import socket, sys
daemon = socket.socket(socket.AF_UNIX)
daemon.connect("/run/hpcc-network/socket")
daemon.sendall(sys.argv[1].encode() + b"\\n")
print(daemon.makefile().readline())'"""
    for request in (f"start {job}", f"stop {job}", "check"):
        assert network.user("bob", f"{ask} '{request}'", "node1") == "failed only root may ask for that"
    assert network.user("bob", f"{ask} 'session 5001'") == "failed there is no such request"
    assert network.user("bob", f"{ask} session", "node1") == "failed you have no job on node1"


@long
def test_the_gateway_follows_the_administrators_rules(network):
    for port in (8001, 8002, 8003):
        network.start("nsenter", "--net=/run/netns/outside", "bash", "-c", f"{SERVE} {port} outside")
        wait_for(lambda port=port: "outside" in network.shell(call(OUTSIDE, port)))
    network.start(*network.on("node2"), "bash", "-c", f"{SERVE} 8000 node")
    calls = "; ".join(f"{call(OUTSIDE, port)}; echo" for port in (8001, 8002, 8003))
    through_nat = ["outside", "192.0.2.1"]
    assert network.user("alice", f"srun bash -c {quote(calls)}").split() == [
        *through_nat,
        *through_nat,
        "nothing",
    ]
    assert network.login("bob", calls).split() == [*through_nat, "nothing", "nothing"]

    job, address = serve(network, "bob", "web", ON_NODE1)
    assert network.step("bob", job, call("node2", 8000)) == f"node {address}"  # with no NAT
    assert (
        network.login("alice", call(address, 8000)) == "nothing"
    )  # although she may call port 8000 everywhere
    outside = ["nsenter", "--net=/run/netns/outside", "bash", "-c"]
    said = network.run(*outside, f"ip route replace default via 192.0.2.1; {call(address, 8000)}").stdout
    assert said.strip() == "nothing"


@long
def test_sessions_share_a_login_pod_that_ends_with_the_last(network):
    name = "controller.login.alice.embedded"
    held = network.start(
        *network.ssh("alice", "controller", f"{SERVE} 8000 login & read; kill $!"), stdin=subprocess.PIPE
    )
    wait_for(
        lambda: network.user("alice", f"srun bash -c {quote(call('controller.login', 8000))}").startswith(
            "login "
        )
    )
    assert network.login("alice", "echo $HPCC_NETWORK_POD; id -u; id -ru").split() == [name, "5001", "5001"]
    said = network.user(
        "alice",
        "TMPDIR=/x hpcc-study network shell bash -c 'echo $HPCC_NETWORK_POD $TMPDIR; exit 3'",
        status=3,
    )
    assert said == f"{name} /x"
    assert network.user("alice", "echo 'echo $HPCC_NETWORK_POD' | hpcc-study network shell") == name
    # salloc and srun listen in the pod, where Slurm's daemons must reach them.
    assert sorted(network.login("alice", "salloc --quiet -N2 srun hostname").split()) == ["node1", "node2"]
    assert network.user("alice", "hpcc-study network status").splitlines()[1].split()[::2] == [
        name,
        "controller",
    ]
    assert network.login("root", "echo ${HPCC_NETWORK_POD:-outside}") == "outside"
    network.shell("sleep 8")  # The lease is of 6 s.
    assert name in network.pods()
    held.communicate("\n")
    network.wait_until_clean()


@long
def test_ssh_to_a_node_enters_the_most_recent_job(network):
    assert "you have no job on node1" in network.login("alice", "true", "node1", status=1)
    network.submit("alice", "first", "sleep 600", ON_NODE1)
    second = network.submit("alice", "second", "sleep 600", ON_NODE1)
    network.submit("bob", "third", "sleep 600", ON_NODE1)
    assert network.login("alice", "echo $HPCC_NETWORK_POD", "node1") == "pod0.second.alice.embedded"
    session = network.start(*network.ssh("alice", "node1", "echo in; exec sleep 600"))
    assert session.stdout.readline() == "in\n"
    network.run("scancel", second)
    assert session.wait(60) != 0
    wait_for(lambda: "pod0.second.alice.embedded" not in network.pods())
    assert network.login("alice", "echo $HPCC_NETWORK_POD", "node1") == "pod0.first.alice.embedded"
    assert not network.leftovers(["node2"])[: -len(network.pods())]  # A node with no pod carries nothing.


@long
def test_job_names_are_text(network):
    names = [
        "My Job.v2/../ü",
        "db",
        "db",
        "any",
        "login",
        "$(touch x); *",
        "日本",
        "x" * 300,
        "a\n1|0|5002|node1|",
    ]
    jobs = [network.submit("alice", name, "sleep 600") for name in names]
    labels = [
        "my-job-v2-u",
        "db",
        f"db-{jobs[2]}",
        f"any-{jobs[3]}",
        f"login-{jobs[4]}",
        "touch-x",
        f"job-{jobs[6]}",
    ]
    labels += ["x" * 40, "a"]
    pods = {str(pod["job"]): pod for pod in network.pods().values()}
    assert [pods[job]["name"] for job in jobs] == [f"pod0.{label}.alice.embedded" for label in labels]
    found = network.login("alice", f"getent hosts {' '.join(labels)}").splitlines()
    assert [line.split()[0] for line in found] == [pods[job]["address"] for job in jobs]


@long
def test_each_task_of_an_array_has_its_own_pod(network):
    network.user(
        "alice", "sbatch --wait --array=1-3 -J part -o part-%a --wrap 'echo $HPCC_NETWORK_POD; sleep 3'"
    )
    names = network.user("alice", "cat part-?").split()
    assert len(names) == 3 and all(name.startswith("pod0.part") for name in names)


@long
def test_mpi_runs_in_the_pods_under_either_launcher(network):
    network.shell('cp "$1"/{launch,librecord.so} /run/cluster/home/alice', built_programs())
    script = """export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_mpi_yield_when_idle=1
getent ahostsv4 mpi | awk '{ print $1 }' | sort -u | wc -l
srun --mpi=pmix bash -c './launch && echo $HPCC_NETWORK_POD' | sort
mpirun --bind-to none bash -c './launch && echo $HPCC_NETWORK_POD' | sort"""
    network.user("alice", f"sbatch --wait -N2 --ntasks-per-node=2 -J mpi -o mpi.out --wrap {quote(script)}")
    ranks = ["pod0.mpi.alice.embedded"] * 2 + ["pod1.mpi.alice.embedded"] * 2
    assert network.user("alice", "cat mpi.out").splitlines() == ["2", *ranks, *ranks]


@long
def test_a_step_that_waits_for_another_starts_when_that_ends(network):
    script = "srun --exact -n1 sleep 2 & sleep 1; srun --exact -n1 true; wait; echo $SECONDS"
    network.user("alice", f"sbatch --wait -n1 -o steps.out --wrap {quote(f'bash -c {quote(script)}')}")
    assert int(network.user("alice", "tail -n 1 steps.out")) < 20


@long
def test_a_step_leaves_its_pod_only_if_it_asks_and_the_site_allows(network):
    job = network.submit("alice", "both", "sleep 600", ON_NODE1)
    where = "srun bash -c 'echo ${HPCC_NETWORK_POD:-outside}; hostname -I'"
    assert network.step("alice", job, f"HPCC_NETWORK=shared SLURM_OVERLAP=1 {where}").split() == [
        "outside",
        "10.77.0.1",
    ]
    network.shell(f"sed -i 's/ shared_steps//' {FOLDER}/plugstack.conf")
    try:
        said = network.user("alice", f"HPCC_NETWORK=shared {where}", status=1)
    finally:
        network.shell(f"sed -i 's/$/ shared_steps/' {FOLDER}/plugstack.conf")
    assert "this site does not allow HPCC_NETWORK=shared" in said and "outside" not in said


@long
@pytest.mark.parametrize(
    ("part", "host", "reason"),
    [
        ("daemon", "node1", "network daemon cannot be reached"),
        ("daemon", "controller", "its daemon or CoreDNS is down"),
        ("dns", "controller", "its daemon or CoreDNS is down"),
        ("etcd", "controller", "etcd on 10.77.0.254 cannot be reached"),
    ],
)
def test_with_a_part_down_jobs_stay_connected_and_no_new_one_runs(network, part, host, reason):
    _, address = serve(network, "alice", "web", ON_NODE1)
    client = network.submit("alice", "client", "sleep 600", ON_NODE2)
    doomed = network.submit("bob", "doomed", "sleep 600", "--nodes=2")
    network.kill(part, host)
    try:
        assert network.step("alice", client, call(address, 8000)).startswith("alice ")
        if part == "daemon":
            assert network.step("alice", client, call("web", 8000)).startswith("alice ")
        network.user(
            "alice", f"rm -f ran; sbatch --wait {ON_NODE1} -o refused.out --wrap 'touch ran'", status=1
        )
        said = network.user("alice", "cat refused.out; test ! -e ran")
        assert NOT_STARTED in said and reason in said
        network.run("scancel", doomed)
        wait_for(lambda: len(network.jobs()) == 2)
        assert "drain" not in network.shell("sinfo --noheader --format=%T")
    finally:
        network.revive(part, host)
    wait_for(
        lambda: (
            not any(word in left for left in network.leftovers() for word in ("bob", "5002", f"job-{doomed}"))
        )
    )
    wait_for(lambda: network.step("alice", client, call("web", 8000)).startswith("alice "))
    assert network.user("alice", f"srun {ON_NODE1} bash -c {quote(call('web', 8000))}").startswith("alice ")


@long
def test_a_login_loses_its_name_while_its_daemon_is_down_and_gets_it_back(network):
    name = "controller.login.alice.embedded"
    held = network.start(*network.ssh("alice", "controller", "echo in; read"), stdin=subprocess.PIPE)
    assert held.stdout.readline() == "in\n"
    before = network.pods()[name]
    network.kill("daemon")
    try:
        assert "network daemon cannot be reached" in network.login("alice", "echo ran", status=1)
        wait_for(lambda: name not in network.run(*network.on("node1"), *COMMAND, "network", "status").stdout)
    finally:
        network.revive("daemon")
    assert wait_for(lambda: network.pods().get(name)) == before
    held.communicate("\n")


@long
def test_the_check_names_what_is_wrong(network):
    check = [*COMMAND, "network", "check"]
    for host in ("controller", "node1"):
        assert network.run(*network.on(host), *check).stdout.count("  ok  ") == 6
    assert "only root may ask" in network.user("alice", "hpcc-study network check", status=1)
    network.shell(f"chmod o+r {FOLDER}/etcd.key; mv /run/cluster/plugstack.conf{{,.off}}; nft flush ruleset")
    try:
        said = network.run(*check, status=1).stdout
    finally:
        network.shell(f"chmod o-r {FOLDER}/etcd.key; mv /run/cluster/plugstack.conf{{.off,}}")
    assert "etcd.key can be read by others" in said and "jobs run on the shared network" in said
    assert "policy drop" in network.shell("nft list ruleset")


@long
def test_a_second_set_up_keeps_the_key_and_refuses_other_addresses(network):
    set_up = [*COMMAND, "network", "set-up", "/run/cluster/network.toml", "--out", FOLDER]
    key = network.shell(f"sha256sum {FOLDER}/etcd.key")
    assert "PrologFlags=Contain" in network.run(*set_up).stdout
    assert network.shell(f"sha256sum {FOLDER}/etcd.key") == key
    assert network.login("alice", "srun printenv HPCC_NETWORK_POD") == "pod0.printenv.alice.embedded"
    network.shell("sed '1i user_prefix = 24' /run/cluster/network.toml >/run/cluster/other.toml")
    set_up[-3] = "/run/cluster/other.toml"
    assert "was set up with 20" in network.run(*set_up, status=2).said


@long
def test_a_dead_node_leaves_no_address_or_name():
    with network_cluster() as network:
        network.submit("alice", "gone", "sleep 600", "--nodes=2", "--no-requeue")
        lasting = network.submit("alice", "lasting", "sleep 600", "--nodes=2", "--no-kill")
        wait_for(lambda: len(network.pods()) == 4)
        network.kill_node("node2")
        network.shell("scontrol update nodename=node2 state=down reason=dead")
        wait_for(lambda: list(network.pods()) == ["pod0.lasting.alice.embedded"])
        network.run("scancel", lasting)
        network.wait_until_clean(hosts=["controller", "node1"])
