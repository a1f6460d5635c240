"""Seeded, made-up results folders for tests and benchmarks. Nothing here is a measurement."""

import itertools
import json
import math
import random
from dataclasses import dataclass, field

from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.store import schema
from hpcc_study.store.files import write_table

# benchmark: {metric: (unit, the value on one rank, whether higher is better)}
HPCC = {
    "hpl": {"HPL_Tflops": ("Tflop/s", 0.02, True)},
    "stream": {f"StarSTREAM_{kind}": ("GB/s", 10, True) for kind in ("Copy", "Scale", "Add", "Triad")},
    "ptrans": {"PTRANS_GBs": ("GB/s", 1, True)},
    "randomaccess": {"MPIRandomAccess_GUPs": ("GUP/s", 0.01, True)},
    "fft": {"MPIFFT_Gflops": ("Gflop/s", 2, True)},
    "beff": {
        "RandomlyOrderedRingLatency_usec": ("us", 5, False),
        "RandomlyOrderedRingBandwidth_GBytes": ("GB/s", 3, True),
    },
}


def sweep(benchmarks=tuple(HPCC), nodes=(1, 2), ppn=(1, 2), sizes=(2000,), cpus=2, oversubscribe=()):
    """Cells as the planner gives them: one that both threadings share is listed once."""
    cells = []
    for benchmark, count, per_node, size in itertools.product(benchmarks, nodes, ppn, sizes):
        cell = {"benchmark": benchmark, "nodes": count, "ppn": per_node, "size": size}
        both = benchmark in oversubscribe
        also = "oversubscribed" if both and per_node == 1 else ""
        cells.append(cell | {"threads": cpus // per_node, "threading": "divided", "also": also})
        if both and per_node > 1:
            cells.append(cell | {"threads": cpus, "threading": "oversubscribed", "also": ""})
    return cells


@dataclass
class Synthetic:
    """`runtimes` maps a name to its true slowdown; `slowdown` overrides it for (runtime, benchmark)."""

    cells: list
    runtimes: dict
    blocks: int = 5
    noise: float = 0.03
    slowdown: dict = field(default_factory=dict)
    metrics: dict = field(default_factory=lambda: HPCC)
    manifest: dict = field(default_factory=dict)
    blas: dict = field(default_factory=dict)
    outcomes: dict = field(default_factory=dict)  # a launch's number: (status, reason)
    overcommit_above: int = 10**9  # ranks
    day: int = 0

    def values(self, launch, drift, rng):
        slow = self.slowdown.get((launch["runtime"], launch["benchmark"]), self.runtimes[launch["runtime"]])
        scale = launch["ranks"] ** 0.7 * (launch["size"] / 2000) ** 0.5

        def time():
            return slow * drift * math.exp(rng.gauss(0, self.noise))

        yield "elapsed_s", time() / launch["ranks"] ** 0.5, "s"
        yield "launch_s", (0.3 + 0.01 * launch["ranks"]) * time(), "s"
        for metric, (unit, one, higher) in self.metrics[launch["benchmark"]].items():
            yield metric, one * scale / time() if higher else one * scale * time(), unit

    def write(self, folder):
        rng = random.Random(1 + self.day)
        launches, values = [], []
        for cell, block in itertools.product(self.cells, range(1, self.blocks + 1)):
            drift = math.exp(rng.gauss(0, 0.04))
            for runtime in rng.sample(list(self.runtimes), len(self.runtimes)):
                number, ranks = len(launches), cell["nodes"] * cell["ppn"]
                status, reason = self.outcomes.get(number, ("ok", ""))
                launch = cell | {
                    "run_id": f"synthetic-{number}",
                    "block": block,
                    "runtime": runtime,
                    "ranks": ranks,
                    "status": status,
                    "reason": reason,
                    "started": 1_700_000_000 + 86400 * self.day + number,
                    "overcommitted": str(ranks > self.overcommit_above).lower(),
                }
                launches.append(launch)
                if status == "ok":
                    values += [
                        launch | {"metric": metric, "value": value, "unit": unit}
                        for metric, value, unit in self.values(launch, drift, rng)
                    ]
        facts = [
            {"run_id": launch["run_id"], "blas": self.blas.get(launch["runtime"], "libopenblas.so.0")}
            for launch in launches
            if launch["status"] == "ok"
        ]
        for name, columns, rows in (
            ("plan", schema.PLAN, launches),
            ("runs", schema.RUNS, launches),
            ("measurements", schema.MEASUREMENTS, values),
            ("environment", schema.ENVIRONMENT, facts),
        ):
            write_table(folder / f"{name}.csv", columns, ([row.get(c, "") for c in columns] for row in rows))
        manifest = {
            "format_version": FORMAT_VERSION,
            "name": "synthetic (made-up numbers)",
            "analysis": {"baseline": "native", "control": "control" if "control" in self.runtimes else None},
            "runtimes": [{"name": name} for name in self.runtimes],
        }
        (folder / "manifest.json").write_text(json.dumps(manifest | self.manifest))
        return folder


def quick(**changes):
    """The shape of the shipped quick study."""
    return Synthetic(
        **{
            "cells": sweep(("hpl", "ptrans", "fft", "beff", "randomaccess"), oversubscribe=("fft",))
            + sweep(("stream",), nodes=(1,), oversubscribe=("stream",)),
            "runtimes": {"native": 1, "control": 1, "box-bind": 1.01, "box-hybrid": 1.04},
            "slowdown": {("box-hybrid", "hpl"): 2},
            "blas": {"box-hybrid": "libblas.so.3"},
            "overcommit_above": 2,
            "manifest": {"site": {"embedded": True, "launcher": "mpirun", "memory_bytes": 8 << 30}},
        }
        | changes
    )


def usual():
    """A quiet machine: nearly every verdict is `equivalent`, with intervals near 2%."""
    runtimes = {"native": 1, "control": 1, "box-bind": 1.002, "box-hybrid": 1.008}
    return quick(runtimes=runtimes, slowdown={}, blas={}, noise=0.022)


def crowded(folder):
    """32 runtimes with long names on 25 benchmarks. The higher a runtime's number, the slower it is."""
    benchmarks = [f"a-benchmark-with-a-long-name-{number:02}" for number in range(25)]
    boxes = {f"a-runtime-with-quite-a-long-name-{number:02}": 1 + number / 100 for number in range(31)}
    return Synthetic(
        sweep(benchmarks, (1,), (1,)),
        {"native": 1, "control": 1} | boxes,
        blocks=3,
        noise=0.01,
        metrics={name: {} for name in benchmarks},
        outcomes={5: ("failed", "it crashed"), 70: ("pending", "")},
        manifest={
            "name": "synthetic " * 40,
            "warnings": ["A long warning. " * 60],
            "site": {"embedded": True},
        },
    ).write(folder)


def large():
    """10,000 launches: 8 runtimes, 5 blocks and 250 cells, on up to 40 node counts."""
    cells = sweep(("hpl",), range(1, 41), (2, 4), (200_000,), 32)
    cells += sweep(("ptrans", "fft", "beff"), (1, 2, 4, 8, 40), (2, 4, 8, 16), (600_000,), 32, tuple(HPCC))
    cells += sweep(("randomaccess",), (1, 2, 4, 8, 16, 40), range(2, 16, 2), (600_000,), 32)
    cells += sweep(("stream",), (1,), (2, 4, 8, 16), (60_000,), 32, ("stream",))
    names = ("box-bind", "box-hybrid", "whale-bind", "whale-hybrid", "pod", "cloud-of-charlie")
    runtimes = {"native": 1, "control": 1} | {name: 1 + 0.02 * i**1.5 for i, name in enumerate(names)}
    return Synthetic(cells, runtimes)


HOSTILE = "<script>document.title='x'</script> `r stop()` $a_b$ 5% | & \\input{x} ``` *b* [l](u) #1 ~^"


def messages_and_steps(folder):
    """Users' own benchmarks, runtimes that isolate one thing, failures, and hostile text throughout."""
    cells = sweep(("pingpong",), (2,), (1,), [4**power for power in range(1, 12)], 1)
    cells += sweep(("step",), (1, 2), (1, 2), (0,))
    runtimes = [
        {"name": "native", "description": HOSTILE},
        {"name": "box", "command": HOSTILE},
        {"name": "box-ipc", "extends": "box", "isolates": "IPC namespace"},
        {"name": "NA", "extends": "box", "isolates": HOSTILE},
    ]
    study = Synthetic(
        cells,
        {"native": 1, "control": 1.2, "box": 2, "box-ipc": 3, "NA": 2},
        noise=0.01,
        metrics={
            "pingpong": {"latency": ("us", 5, False), "bandwidth": ("MB/s", 100, True)},
            "step": {},
        },
        blas={"NA": HOSTILE},
        outcomes={3: ("invalid", HOSTILE), 30: ("pending", ""), 31: ("pending", "")},
        overcommit_above=2,
        manifest={
            "name": f"synthetic {HOSTILE}",
            "runtimes": runtimes,
            "unavailable": [{"name": "whale", "reason": f"={HOSTILE}"}],
            "left_out": [{"cell": "step on 3 nodes", "reason": HOSTILE}],
            "notes": [HOSTILE],
            "site": {"embedded": True},
            "software": {"MPI": "4.1"},
            "settings": {"OMP_PLACES": HOSTILE},
            "nodes": [{"name": f"n{i}", "cpu": "Some CPU", "kernel": "6.1"} for i in (1, 2)],
        },
    )
    study.write(folder)
    metrics = [("latency", "Latency", "us", "lower"), ("bandwidth", HOSTILE, "MB/s", "higher")]
    write_table(folder / "metrics.csv", schema.METRICS, metrics)
    benchmarks = [("pingpong", HOSTILE, "latency", "network", "bytes"), ("step", "Step", "launch_s", "", "")]
    write_table(folder / "benchmarks.csv", schema.BENCHMARKS, benchmarks)
    return folder
