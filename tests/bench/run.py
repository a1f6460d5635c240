"""`make bench`: run the benchmarks of the suite's own cost and precision, one by one. The machine should be idle."""

import subprocess
import sys
from pathlib import Path

from hpcc_study.provision.tools import rscript

SCRIPTS = (
    "planning.py",
    "launching.py",
    "scaling.py",
    "recording.py",
    "collecting.py",
    "compare_speed.py",
    "large_folder.py",
    "report_speed.py",
    "history_speed.py",
    "secure_job.py",
    "network_setup.py",
    "answering.py",
    "planted_slowdown.py",
    "planted_percent.py",
    "hidden_costs.py",
    "hyperfine_peer.py",
    "sliced_mpi.py",
    "luck.py",
    "simulate_search.py",
    "settling.py",
    "answer_delay.py",
    "searching.py",
    "commands.py",
)

rscript()
missed = []
for name in SCRIPTS:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, Path(__file__).with_name(name)]).returncode:
        missed.append(name)
sys.exit(f"\nA target was missed in: {', '.join(missed)}" if missed else 0)
