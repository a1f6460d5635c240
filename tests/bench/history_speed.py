"""Time `history` on 100 made-up studies of 1,000 launches: python tests/bench/history_speed.py [KEEP]"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from hpcc_study.store.folder import Results
from hpcc_study.store.tables import COLLECTED, replace_tables
from report import synthetic

STUDIES, MOST_SECONDS = 100, 30


def night(folder, day):
    """25 cells, 4 runtimes and 10 blocks. One runtime gets slower on the 60th night."""
    cells = [*synthetic.sweep(), *synthetic.sweep(("hpl",), (4,), (1,))]
    runtimes = {"native": 1, "control": 1, "box-bind": 1.01, "box-hybrid": 1.12 if day >= 60 else 1.04}
    nodes = [{"name": "n1", "kernel": "6.12" if day >= 60 else "6.1"}]
    synthetic.quick(
        cells=cells, runtimes=runtimes, blocks=10, slowdown={}, day=day, manifest={"nodes": nodes}
    ).write(folder)
    # A sweep notes the hashes of its tables, and has about this many facts of its processes.
    facts = "".join(f"{name},,library,lib{n}.so,sha256:{n:016}\n" for name in runtimes for n in range(300))
    texts = {name: (folder / name).read_text() for name in COLLECTED}
    replace_tables(Results(folder), texts | {"processes.csv": f"runtime,benchmark,kind,name,value\n{facts}"})
    return folder


with tempfile.TemporaryDirectory() as scratch:
    root = Path(sys.argv[1] if sys.argv[1:] else scratch)
    folders = [night(root / f"night-{day:03}", day) for day in range(STUDIES)]
    command = [Path(sys.executable).with_name("hpcc-study"), "history", *folders, "--out", root / "history"]
    began = time.perf_counter()
    subprocess.run(command, check=True)
    seconds = time.perf_counter() - began
print(f"history: {STUDIES} synthetic studies of 1,000 launches: {seconds:.1f} s; limit {MOST_SECONDS} s")
sys.exit(seconds >= MOST_SECONDS)
