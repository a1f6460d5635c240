"""Real relays and real processes, with the job's own `Relay`, and no cluster. Each node is a folder."""

import os
import secrets
import select
import signal
import subprocess
import time
from collections import deque
from contextlib import suppress
from functools import cache
from pathlib import Path

from hpcc_study.job.relay import Relay
from hpcc_study.provision.cache import cached, digest
from hpcc_study.resources import NATIVE, default_cache

RANK_SOURCE = Path(__file__).with_name("rank.c")

# What node/rank.sh does for each rank. The launcher itself has the variable that marks it, but not the limit.
LAUNCHER = """
for ((rank = FIRST; rank < FIRST + HPCC_STUDY_PPN; rank++)); do
  (ulimit -S -x "$HPCC_STUDY_MARK"; export HPCC_STUDY_RANK=$rank; exec bash -c "$0") &
done
eval "$1"
wait
"""


@cache
def programs():
    def build(out):
        for name in ("relay", "timer"):
            subprocess.run(["bash", NATIVE / name / "build.sh", out], check=True)
        flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-Wno-unused-function", "-pthread"]
        subprocess.run(["cc", *flags, f"-I{NATIVE}/record", RANK_SOURCE, "-o", out / "rank"], check=True)

    key = digest([RANK_SOURCE, *(NATIVE / name for name in ("relay", "timer", "record"))])
    return cached(default_cache() / "tests" / f"turns-{key}", "Building the relay and the timer", build)


class Nodes:
    """It stands in for the job's agents and their helper, which only pass the relays' lines on."""

    def __init__(self, folder, count=1, ppn=1, share=0.01):
        self.folder, self.count, self.ppn = folder, count, ppn
        self.lines, self.ended, self.children = deque(), set(), []
        self.environments = []
        for node in range(count):
            (scratch := folder / f"node{node}").mkdir()
            self.environments.append(
                {
                    "PATH": f"{programs()}:{os.environ['PATH']}",
                    "HPCC_STUDY_TMP": str(scratch),
                    "HPCC_STUDY_MARK": str(10**9 + secrets.randbelow(10**9)),
                }
            )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self.relays = [
            self.spawn(["relay", each["HPCC_STUDY_TMP"]], env=each, **pipes) for each in self.environments
        ]
        self.relay = Relay(self, "relay", folder)
        self.share, self.launchers = share, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self.children:
            with suppress(ProcessLookupError), child:
                os.killpg(child.pid, signal.SIGKILL)

    def spawn(self, command, **options):
        self.children.append(subprocess.Popen(command, start_new_session=True, **options))
        return self.children[-1]

    def start_helper(self, *_):
        return self

    def tell(self, line):
        for relay in self.relays:
            relay.stdin.write(f"{line}\n".encode())

    def wait(self):
        outputs = [relay.stdout for relay in self.relays]
        while not self.relay.is_done():
            ready = select.select(outputs, [], [], 60)[0]
            assert ready, "no relay answers"
            for output in ready:
                text = output.read(4096).decode()
                assert text, "a relay has ended"
                self.lines.extend((outputs.index(output), line) for line in text.splitlines())

    def variables(self, slot, node=0):
        return self.environments[node] | {"HPCC_STUDY_STEP": str(slot + 1)}

    def start(self, slot, line, in_launcher=""):
        """Start a launch whose ranks each run a line of bash, and wait until it sleeps."""
        if not self.launchers:  # As in a job, no process is just starting while the relay first lists them.
            self.relay.begin_block(self.ppn, self.ppn, self.share)
        self.relay.open(slot, slot + 1)
        self.wait()
        (work := self.folder / f"work{slot}").mkdir()
        (work / "launch.txt").touch()
        for node in range(self.count):
            variables = self.variables(slot, node)
            scratch = Path(variables["HPCC_STUDY_TMP"])
            (records := scratch / f"records{slot}").mkdir()
            variables |= {
                "FIRST": str(node * self.ppn),
                "HPCC_STUDY_PPN": str(self.ppn),
                "HPCC_STUDY_RANK_OF": variables["HPCC_STUDY_MARK"],
                "HPCC_STUDY_RECORDS": str(records),
                "HPCC_STUDY_TURNS": f"{scratch}/turns-{slot}",
            }
            launcher = self.spawn(["bash", "-c", LAUNCHER, line, in_launcher], env=variables, cwd=work)
            self.launchers.setdefault(slot, []).append(launcher)
        self.relay.expect_sleep(slot)
        self.wait()

    def turn(self, slot, sustained_rounds=0):
        self.relay.turn(slot, sustained_rounds)
        self.wait()

    def take_turns(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for slot in self.launchers:
                self.turn(slot)

    def close(self, slot):
        self.relay.close(slot)
        self.wait()
