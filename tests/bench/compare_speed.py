"""Time the compare stage on a made-up study of 10,000 launches: python tests/bench/compare_speed.py"""

import itertools
import random
import resource
import tempfile
import time
from pathlib import Path

from hpcc_study.analyse.compare import compare
from hpcc_study.analyse.options import Options
from hpcc_study.store.files import write_table
from hpcc_study.store.folder import Results
from hpcc_study.store.schema import ENVIRONMENT, MEASUREMENTS
from hpcc_study.workloads.tables import shipped_benchmarks


def write_study(folder):
    chance = random.Random(1)
    cells = itertools.product(range(1, 41), (1, 2, 4), shipped_benchmarks().items())
    measurements, environment = [], []
    for nodes, ppn, (benchmark, about) in itertools.islice(cells, 500):
        for block, runtime in itertools.product(range(1, 6), ("native", "a", "b", "c")):
            run_id = f"{benchmark}-{nodes}-{ppn}-{block}-{runtime}"
            launch = [run_id, block, runtime, benchmark, nodes, ppn, 1, "divided", 2000]
            for metric in dict.fromkeys((about["headline"], "elapsed_s", "launch_s")):
                measurements.append([*launch, metric, chance.lognormvariate(0, 0.1), "", nodes * ppn])
            masks = " ".join(["0-1"] * nodes * ppn)
            facts = {"run_id": run_id, "blas": f"blas-{runtime}", "cpu_masks": masks}
            environment.append([facts.get(column, "alike") for column in ENVIRONMENT])
    write_table(folder / "measurements.csv", MEASUREMENTS, measurements)
    write_table(folder / "environment.csv", ENVIRONMENT, environment)
    return len(environment)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        launches = write_study(Path(scratch))
        start = time.perf_counter()
        compare(Results(Path(scratch)), Options())
        seconds = time.perf_counter() - start
    own, child = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    cpu = own.ru_utime + child.ru_utime
    print(
        f"compare: {launches} launches in {seconds:.1f} s ({cpu:.1f} CPU s), R: {child.ru_maxrss >> 10} MiB"
    )
