"""Our HPL against Debian's `hpcc`: the same deck and BLAS, one thread a rank, in alternating order.

Debian's program can only run all of HPCC. Ours does the same unless --alone is given, so that HPL finds
the machine in the same state. Exits 1 if the 95% interval shows ours to be slower.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from hpcc_study.provision.tools import rscript
from hpcc_study.workloads.hpcc.output import Output
from workloads.real_hpcc import cell_of, inputs_of, launch, program


def blas_of(executable):
    """The folder of the BLAS that it loads. Debian's libblas.so.3 is a link into the chosen one's."""
    libraries = subprocess.run(["ldd", executable], capture_output=True, text=True, check=True).stdout
    return {Path(path).resolve().parent for path in re.findall(r"lib(?:open|c)?blas\S* => (/\S+)", libraries)}


def gflops(executable, arguments, ranks, inputs):
    with tempfile.TemporaryDirectory() as folder:
        mpirun = ["mpirun", "--bind-to", "core"]
        run = launch(Path(folder), ranks, arguments, inputs, executable=executable, mpirun=mpirun)
    output = Output(run.text)
    if failure := output.failure():
        sys.exit(f"{executable}: {failure}")
    return 1000 * output.measurement("HPL_Tflops")


def geometric_mean_and_interval(ratios):
    command, env = rscript()
    code = "with(t.test(log(as.numeric(commandArgs(TRUE)))), cat(exp(c(estimate, conf.int))))"
    return map(float, subprocess.check_output([command, "-e", code, *map(str, ratios)], env=env).split())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--pairs", type=int, default=60)
    parser.add_argument("--alone", action="store_true", help="run only HPL in our program, as a study does")
    options = parser.parse_args()

    peer = shutil.which("hpcc") or sys.exit("Debian's hpcc is not on PATH: apt-get install hpcc")
    programs = {"ours": (program(), ["hpl"] if options.alone else []), "Debian": (peer, [])}
    if blas_of(program()) != blas_of(peer):
        sys.exit(f"The two load different BLAS libraries: {blas_of(program())} and {blas_of(peer)}")
    inputs = inputs_of(cell_of("hpl", options.ranks, options.size))
    print(f"N={options.size}, {options.ranks} rank(s), BLAS in {os.path.commonpath(blas_of(peer))}")

    rates = {name: [] for name in programs}
    for pair in range(options.pairs):
        for name in sorted(programs, reverse=bool(pair % 2)):
            rates[name].append(gflops(*programs[name], options.ranks, inputs))
        print(f"pair {pair + 1}:", ", ".join(f"{name} {rates[name][-1]:.2f}" for name in rates), flush=True)
    for name, values in rates.items():
        print(
            f"{name}: median {statistics.median(values):.2f} Gflop/s, {min(values):.2f} to {max(values):.2f}"
        )
    ratios = [ours / theirs for ours, theirs in zip(*rates.values(), strict=True)]
    mean, low, high = geometric_mean_and_interval(ratios)
    print(f"ours / Debian: {mean:.3f}, 95% interval {low:.3f} to {high:.3f}")
    return int(high < 1)


if __name__ == "__main__":
    sys.exit(main())
