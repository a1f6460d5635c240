"""NCCL's transport, from its log, and the shipped benchmark that runs nccl-tests."""

import pytest

from hpcc_study.collect.nccl import nccl_transport
from hpcc_study.model.cell import Cell
from hpcc_study.workloads.catalog import load_benchmark


def log(*lines):
    return "".join(f"node1:7:9 [0] NCCL INFO {line}\n" for line in lines)


def channel(transport):
    return f"Channel 00/0 : 0[0] -> 1[1] [send] via {transport}"


@pytest.mark.parametrize(
    ("lines", "nodes", "expected"),
    [
        (["Using network Socket", channel("P2P/CUMEM/read")], 1, "P2P/CUMEM/read"),
        (["Using network Socket", channel("P2P/IPC")], 2, "NET/Socket P2P/IPC"),
        (["Using network IB", channel("NET/IB/0/GDRDMA"), channel("NET/IB/3/GDRDMA")], 2, "NET/IB/GDRDMA"),
        ([channel("NET/IB/2(5)/GDRDMA"), channel("NET/IB/1")], 2, "NET/IB NET/IB/GDRDMA"),
        ([channel("NET/AWS Libfabric/0/GDRDMA")], 2, "NET/AWS_Libfabric/GDRDMA"),
        (["Using network AWS Libfabric"], 2, "NET/AWS_Libfabric"),
        (
            [channel("P2P/direct pointer"), channel("SHM/direct/direct")],
            1,
            "P2P/direct_pointer SHM/direct/direct",
        ),
        ([channel("direct shared memory comm 0x55d0 nRanks 02")], 1, "direct_shared_memory"),
        (["Using network IB"], 1, ""),
    ],
)
def test_the_transports_of_a_log(lines, nodes, expected):
    assert nccl_transport(log(*lines), nodes) == expected


OUTPUT = """# nThread 1 nGpus 1 minBytes 1048576 maxBytes 1048576 step: 1048576(bytes) warmup iters: 5 iters: 20
#  Rank  0 Group  0 Pid     10 on n1 device  0 [0000:04:00] Large GPU
#  Rank  1 Group  0 Pid     11 on n2 device  0 [0x07] Small GPU
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
     1048576        262144     float     sum      -1     80.0   13.11   13.11      0     90.0   11.65   11.65      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 12.38
"""


def test_the_benchmark_reads_the_bandwidth_the_devices_and_the_driver():
    benchmark, cell = load_benchmark("nccl-all-reduce"), Cell("nccl-all-reduce", 2, 1, 1, "explicit", 1 << 20)
    assert benchmark.parse(OUTPUT, cell, {}).values == {"latency_us": 80, "bus_bandwidth_GBs": 13.11}
    assert benchmark.gpu_facts(OUTPUT + log("cudaDriverVersion 12040"), cell) == {
        "gpu_device": "Large GPU and Small GPU",
        "gpu_driver": "cudaDriverVersion 12040",
    }
