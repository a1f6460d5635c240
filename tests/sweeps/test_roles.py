"""A user's own server and client, and Kafka, through real Slurm."""

from statistics import median

import pytest

from as_user import hpcc_study, table
from outside_slurm import toml

pytestmark = pytest.mark.slow

SERVER = """#!/usr/bin/python3
import socket, sys, time
if sys.argv[2] == "crashes":
    sys.exit("no licence")
listener = socket.create_server((sys.argv[1], 4711))
print("starting" if sys.argv[2] == "hangs" else "listening", flush=True)
while True:
    listener.accept()[0].sendall(socket.gethostname().encode())
"""
CLIENT = '#!/bin/bash\necho "$HOSTNAME heard $(cat </dev/tcp/"$1"/4711)"\n'
PAIR = """parameters = { mood = "works" }
passed = '^node1 heard node2$'
[[roles]]
name = "server"
program = "./server"
arguments = ["{server}", "{mood}"]
node = "last"
ready = "^listening"
[[roles]]
name = "client"
program = "./client"
arguments = ["{server}"]
"""

# It holds each of the producer's requests back, and passes the broker's answers on at once.
PROXY = """#!/usr/bin/python3
import queue, socket, sys, threading, time

def carry(source, target, delay):
    held = queue.SimpleQueue()
    def send():
        while (item := held.get())[1]:
            time.sleep(max(0, item[0] - time.monotonic() - 0.0003))
            while time.monotonic() < item[0]:
                pass
            target.sendall(item[1])
    threading.Thread(target=send, daemon=True).start()
    while data := source.recv(1 << 20):
        held.put((time.monotonic() + delay, data))

listener = socket.create_server(("127.0.0.1", 19094))
print("listening", flush=True)
while True:
    ends = listener.accept()[0], socket.create_connection(("127.0.0.1", 19095))
    for end in ends:
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for way in ((*ends, float(sys.argv[1]) / 1000), (*ends[::-1], 0)):
        threading.Thread(target=carry, args=way, daemon=True).start()
"""
STALLER = """#!/bin/bash
broker=$(grep -lsaxz HPCC_STUDY_ROLE=broker /proc/[0-9]*/environ | cut -d / -f 3)
(($1)) && sleep 6 && kill -STOP $broker && sleep 0.4 && kill -CONT $broker
exit 0
"""
PLANTED = """extend = "kafka"
files = ["proxy", "staller"]
parameters = { delay = 0, stall = 0 }
[[roles]]
name = "broker"
program = "./broker.sh"
arguments = [
  "{broker}:19092", "--override", "listeners=CLIENTS://:19092,CONTROLLER://127.0.0.1:19093,OTHER://127.0.0.1:19095",
  "--override", "advertised.listeners=CLIENTS://{broker}:19092,OTHER://127.0.0.1:19094",
]
ready = "Kafka Server started"
[[roles]]
name = "proxy"
program = "./proxy"
arguments = ["{delay}"]
ready = "listening"
[[roles]]
name = "consumer"
program = "./client"
arguments = ["consume", "{broker}:19092", "{size}"]
ready = "^waiting for messages"
ends = true
[[roles]]
name = "staller"
program = "./staller"
arguments = ["{stall}"]
[[roles]]
name = "producer"
program = "./client"
arguments = ["produce", "127.0.0.1:19094", "{size}", "100", "20"]
"""
# It asks each of the broker's ports for the list of topics, without the password.
STRANGER = """#!/usr/bin/python3
import os, socket, struct, sys
assert os.stat("kafka-password").st_mode & 0o077 == 0
for port in (19092, 19093):
    with socket.create_connection(("127.0.0.1", port), timeout=20) as broker:
        request = struct.pack(">hhihi", 3, 1, 7, -1, -1)
        broker.sendall(struct.pack(">i", len(request)) + request)
        assert broker.recv(100) == b"", port
print("refused twice", flush=True)
os.execv("./client", ["client", "produce", *sys.argv[1:]])
"""
GUARDED = """extend = "kafka"
files = ["stranger"]
[[roles]]
name = "broker"
program = "./broker.sh"
arguments = ["{broker}:19092"]
ready = "Kafka Server started"
[[roles]]
name = "consumer"
program = "./client"
arguments = ["consume", "{broker}:19092", "{size}"]
ready = "^waiting for messages"
ends = true
[[roles]]
name = "stranger"
program = "./stranger"
arguments = ["{broker}:19092", "{size}", "{batch}", "{interval_ms}"]
"""


def sweep(folder, benchmark, scripts, *cells, expect=0, **keys):
    for name, text in scripts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    (folder / "mine.toml").write_text(benchmark)
    sweeps = "".join(f"[[sweep]]\n{toml({'benchmarks': ['mine.toml']} | each)}" for each in cells)
    (folder / "study.toml").write_text(toml({"runtimes": ["native"]} | keys) + sweeps)
    hpcc_study("sweep", "study.toml", "--no-report", "--no-check", cwd=folder, expect=expect)
    return folder / "results/study"


def test_a_server_is_awaited_and_ended_and_its_failures_are_named(tmp_path):
    cells = {"nodes": 2, "vary.mood": ["works", "crashes", "hangs"]}
    scripts = {"server": SERVER, "client": CLIENT}
    results = sweep(tmp_path, PAIR, scripts, cells, expect=1, repetitions=1, timeout="6s")
    runs = {run["benchmark"].rpartition(".")[2]: run for run in table(results / "runs.csv")}
    assert (runs["works"]["status"], runs["works"]["warnings"]) == ("ok", "")
    assert runs["crashes"]["reason"] == "the server ended with exit status 1. Its last output: no licence"
    assert runs["hangs"]["reason"] == (
        "the server was not ready within the time limit: no line matched ^listening. Its last output: starting"
    )


@pytest.mark.long
def test_only_the_launchs_roles_are_served_by_the_broker(tmp_path):
    results = sweep(tmp_path, GUARDED, {"stranger": STRANGER}, {"size": 600, "nodes": 1}, repetitions=1)
    (launch,) = (results / "runs").iterdir()
    assert "refused twice" in (launch / "launch-role-stranger.log").read_text()
    assert not (launch / "kafka-password").exists()


@pytest.mark.long
@pytest.mark.alone
def test_kafka_shows_a_planted_delay_and_a_planted_stall(tmp_path):
    cells = [{"size": 50_000, "vary.delay": [0, 5]}, {"size": 50_000, "vary.stall": [1]}]
    results = sweep(tmp_path, PLANTED, {"proxy": PROXY, "staller": STALLER}, *cells, repetitions=3)
    rows = table(results / "measurements.csv")

    def of(setting, metric):
        return median(
            float(r["value"]) for r in rows if (r["benchmark"], r["metric"]) == (f"mine+{setting}", metric)
        )

    print(
        {(s, m): of(s, f"delay_{m}_ms") for s in ("delay.0", "delay.5", "stall.1") for m in ("median", "p99")}
    )
    assert of("delay.5", "delay_median_ms") - of("delay.0", "delay_median_ms") == pytest.approx(5, rel=0.1)
    assert of("stall.1", "delay_p99_ms") > 250 > 5 * of("delay.0", "delay_p99_ms")
    assert of("stall.1", "delay_median_ms") < 2 * of("delay.0", "delay_median_ms")
