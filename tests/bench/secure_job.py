"""What the secure workflow adds to a job: python tests/bench/secure_job.py [--pairs 10]

A job of two nodes runs a script that does nothing in the bind image. It runs plainly on other nodes, and through the
prolog, Vault, the encrypted image and the encrypted folders.
Each is timed from `sbatch` until it has left the queue, in shuffled pairs.
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from secure.workflow import TWO_TASKS, image_of, secure_site

MOST_SECONDS = 3
TIMED = 'id=$(sbatch --parsable "$@"); while [[ $(squeue --noheader --jobs="$id") ]]; do sleep 0.05; done'


def timed(site, folder, script):
    time.sleep(1)  # Slurm starts at most one round of jobs a second.
    began = time.perf_counter()
    site.cluster.run("bash", "-ec", TIMED, "-", script, cwd=folder, env={"PATH": site.shell.env["PATH"]})
    return time.perf_counter() - began


def measure(site, pairs):
    site.image, shuffler = image_of("apptainer-bind"), random.Random(1)
    (site.folder / "plain.sh").write_text(
        f"{TWO_TASKS}#SBATCH --partition=open\nsrun apptainer exec --userns {site.image} sh -c true && touch ran\n"
    )
    for number in range(pairs):
        job = site.submit(f"job-{number}", ":", "--no-submit")
        ways = {"plain": (site.folder, "plain.sh"), "secure": (job, "job.sbatch")}
        taken = {name: timed(site, *ways[name]) for name in shuffler.sample(list(ways), 2)}
        assert site.outcome(job) == "ended: exit status 0"
        (site.folder / "ran").unlink()
        yield taken["plain"], taken["secure"]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--pairs", type=int, default=10)
pairs = parser.parse_args().pairs
with tempfile.TemporaryDirectory() as scratch, secure_site(Path(scratch)) as site:
    plain, secure = zip(*measure(site, pairs), strict=True)
added = [with_it - without for without, with_it in zip(plain, secure, strict=True)]
print(
    f"A plain job takes {median(plain):.2f} s, and a secure one {median(secure):.2f} s (medians of {pairs})."
)
print(
    f"The workflow adds {median(added):.2f} s ({min(added):.2f} to {max(added):.2f}); the target is under {MOST_SECONDS} s."
)
sys.exit(median(added) >= MOST_SECONDS)
