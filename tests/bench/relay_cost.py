"""Print what the relay costs for one turn, with 2 and with 128 processes a launch. Run it on an idle machine.

Three launches take turns that do nothing. Each of their ranks has an idle helper, as under most runtimes.
"""

import ctypes
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parent.parent))
from native.nodes import Nodes

LAUNCHES, ROUNDS = 3, 200


def cpu_seconds(pid):
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def measure(ppn):
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder), ppn=ppn) as nodes:
        for slot in range(LAUNCHES):
            nodes.start(slot, "rank 0 10 0; :")
        relay, turns = nodes.relays[0].pid, []
        before = cpu_seconds(relay)
        for slot in list(range(LAUNCHES)) * ROUNDS:
            began = time.perf_counter()
            nodes.turn(slot)
            turns.append(time.perf_counter() - began)
        used = (cpu_seconds(relay) - before) / len(turns)
    print(
        f"{ppn:>3} processes: an empty turn takes {1e3 * median(turns):.2f} ms, and the relay {1e3 * used:.2f} ms of CPU"
    )


if __name__ == "__main__":
    for ppn in (2, 128):
        measure(ppn)
