"""With no key set, other builds of real programs raise no false alarm, and each is caught when it is cut short."""

import os
import shutil

import pytest

from as_user import hpcc_study, table
from hpcc_study.config.runtime import load_runtime
from hpcc_study.provision import conda
from outside_slurm import toml
from own_images import add_libraries, run, small_root

pytestmark = [pytest.mark.slow, pytest.mark.long]

ON_HOST = ["lammps 2025.* cpu*nompi*", "gromacs 2026.* nompi_h*", "numpy>=2"]
IN_IMAGE = ["lammps 2023.* cpu*nompi*", "gromacs 2024.* nompi_h*", "numpy<2", "coreutils", "gzip"]
INPUTS = {
    "melt.in": """units lj
lattice fcc 0.85
region cube block 0 5 0 5 0 5
create_box 1 cube
create_atoms 1 box
mass 1 1.0
velocity all create 2.0 20261 loop geom
pair_style lj/cut 2.5
pair_coeff * * 1.0 1.0
fix move all nve
dump atoms all atom 1000 melt.dump
thermo 500
run ${steps}
""",
    "topol.top": """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
SOL 216
""",
    "md.mdp": """nsteps = 5000
dt = 0.002
coulombtype = PME
rcoulomb = 0.7
rvdw = 0.7
gen-vel = yes
nstxout-compressed = 500
""",
    "power.py": """import platform, sys, time
import numpy as np

print("NumPy", np.__version__, "on", platform.node(), "from", sys.executable)
began = time.time()
matrix = np.random.default_rng(1).random((400, 400), dtype=np.float32)
vector = np.ones(400, dtype=np.float32)
for step in range(1, int(sys.argv[1]) + 1):
    vector = matrix @ vector
    vector /= (length := np.linalg.norm(vector))
    if step % 1000 == 0:
        print("step", step, "eigenvalue", length)
print("sum", matrix.sum(), "residual", np.abs(matrix @ vector - length * vector).max())
np.savetxt("vector.txt", vector)
np.save("vector.npy", vector)
print(f"elapsed {time.time() - began:.0f}")
""",
    "rows.txt": "".join(f"{number * 7919 % 300007}\n" for number in range(300_000)),
}
LINES = {
    "melt": ("lmp -in melt.in -var steps ${STEPS:-5000}", "melt.in"),
    "water": ("gmx mdrun -s md.tpr -nt 1 -nsteps ${STEPS:-5000}", "md.tpr"),
    "power": ("python3 power.py ${STEPS:-5000}", "power.py"),
    "pipeline": ("sort rows.txt | head -n ${STEPS:-5000} | gzip >top.gz", "rows.txt"),
}
# Two busy loops share the launch's one CPU with the program.
SLOW = 'spin() { while :; do :; done; }; spin & a=$!; spin & b=$!; "$@"; s=$?; kill $a $b; exit $s'


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("applications")
    conda.install(ON_HOST, host := folder / "host")
    conda.install(IN_IMAGE, prefix := small_root(root := folder / "root") / "opt/env")
    for name, text in INPUTS.items():
        (folder / name).write_text(text)
    water = prefix / "share/gromacs/top/spc216.gro"
    run(prefix / "bin/gmx", "grompp", "-f", "md.mdp", "-c", water, "-o", "md.tpr", cwd=folder)
    for unused in ("include", "libexec", "x86_64-conda-linux-gnu", "lib/gcc", "share/doc", "bin/gmx"):
        run("rm", "-rf", prefix / unused)
    for program in ("bin/lmp", "bin.SSE2/gmx", "bin/sort"):
        add_libraries(root, prefix / program)
    run("sh", "-c", f"cp /lib/x86_64-linux-gnu/lib[dur][lt]*.so.[12] {root}/lib/x86_64-linux-gnu")
    (folder / "own.def").write_text(
        "Bootstrap: localimage\nFrom: root\n%environment\n  export PATH=/opt/env/bin.SSE2:/opt/env/bin:$PATH\n"
    )

    own = 'extend = "apptainer-hybrid"\nimage = "own.def"\n'
    (folder / "own.toml").write_text(own)
    (folder / "short.toml").write_text(own + 'env = { STEPS = "4000" }')
    slow = SLOW.replace("{", "{{").replace("}", "}}")
    command = ["sh", "-c", slow, "sh", *load_runtime("apptainer-hybrid").spec.command]
    (folder / "slow.toml").write_text(own + toml({"command": command}))
    for name, (line, file) in LINES.items():
        arguments = ["-c", line.replace("{", "{{").replace("}", "}}")]
        keys = {"program": "sh", "arguments": arguments, "files": [file], "mpi": False}
        (folder / f"{name}.toml").write_text(toml(keys))
    study = toml({"runtimes": ["native", "own.toml", "slow.toml", "short.toml"], "repetitions": 2})
    sweep = toml({"benchmarks": [f"{name}.toml" for name in LINES], "ppn": 1, "threads": 1})
    (folder / "study.toml").write_text(f"{study}[[sweep]]\n{sweep}")
    env = os.environ | {"PATH": f"{host}/bin:{os.environ['PATH']}"}
    hpcc_study("sweep", "study.toml", "--out", "out", "--no-report", cwd=folder, env=env, expect=1)
    for large in (host, root):
        shutil.rmtree(large)
    return table(folder / "out/runs.csv")


@pytest.mark.parametrize("benchmark", LINES)
@pytest.mark.parametrize(("runtime", "cause"), [("own", ""), ("slow", ""), ("short", "other-work")])
def test_only_the_short_one_did_other_work(runs, benchmark, runtime, cause):
    own = [run for run in runs if (run["benchmark"], run["runtime"]) == (benchmark, runtime)]
    assert [run["cause"] for run in own] == [cause] * 2, own[0]["reason"]


def test_a_chaotic_simulation_gets_a_note(runs):
    own = [run for run in runs if (run["benchmark"], run["runtime"]) == ("water", "own")]
    assert all("drifts-apart" in run["warning_codes"] for run in own) and own
