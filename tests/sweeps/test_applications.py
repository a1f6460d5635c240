"""A user's own programs, input files and images, in real sweeps."""

import shutil
import subprocess
from pathlib import Path

import pytest

from as_user import hpcc_study, table
from hpcc_study.provision.system import ensure_packages

pytestmark = pytest.mark.slow

SOLVE = """
from pathlib import Path
total = sum(int(file.read_text()) for file in Path("mesh").iterdir())
Path("mesh/0").write_text("1000")
print("total", total + Path("data/table").stat().st_size)
"""
ECHO = r"""
#include <mpi.h>
#include <stdio.h>
int main(int count, char **words) {
  int size;
  MPI_Init(0, 0);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("world %d\n", size);
  for (int i = 1; i < count; i++) printf("<%s>", words[i]);
  return MPI_Finalize();
}
"""
TOTAL = """
[metrics.total]
pattern = '^total {number}'
unit = "1"
better = "higher"
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def sweep(folder, runtimes, benchmarks, *options, cell="ppn = 1", top="repetitions = 1", expect=0):
    site = "" if "nodes" in cell else 'site = "local"'
    study = f"runtimes = {runtimes}\n{site}\n{top}\n[[sweep]]\nbenchmarks = {benchmarks}\n{cell}"
    (folder / "study.toml").write_text(study)
    return hpcc_study(
        "sweep", "study.toml", "--out", "out", "--no-report", *options, cwd=folder, expect=expect
    )


def values(folder, metric, out="out"):
    rows = table(folder / out / "measurements.csv")
    return sorted((row["runtime"], float(row["value"])) for row in rows if row["metric"] == metric)


def facts(folder, fact):
    runs = {row["run_id"]: row for row in table(folder / "out/runs.csv")}
    rows = (row | runs[row["run_id"]] for row in table(folder / "out/environment.csv"))
    return {(row["runtime"], row[fact]) for row in rows}


def test_a_python_script_finds_its_input_folder_anew_in_each_launch(tmp_path):
    benchmark = 'mpi = false\nprogram = "/usr/bin/python3"\narguments = ["solve.py"]\npackages = "python"\n'
    benchmark += f'files = ["solve.py", "mesh", "data/table"]\n{TOTAL}'
    files = {"solve.py": SOLVE, "mesh/0": "1", "mesh/1": "2", "data/table": "x" * 2_000_000}
    write(tmp_path, files | {"solve.toml": benchmark})
    runtimes, twice = ["native", "apptainer-python"], "repetitions = 2"
    sweep(tmp_path, runtimes, ["solve.toml"], top=twice)
    assert values(tmp_path, "total") == sorted((runtime, 2_000_003) for runtime in runtimes * 2)
    assert (tmp_path / "mesh/0").read_text() == "1"
    assert not [*tmp_path.glob("out/runs/*/data"), *tmp_path.glob("out/runs/*/solve.py")]

    (tmp_path / "mesh/1").write_text("3")
    assert "changed in 'mesh'" in sweep(tmp_path, runtimes, ["solve.toml"], top="repetitions = 3", expect=2)
    shutil.rmtree(tmp_path / "mesh")
    said = hpcc_study("sweep", "out/study.toml", "--out", "again", "--no-report", "--no-check", cwd=tmp_path)
    assert "the stored copy is used" in said
    assert {total for _, total in values(tmp_path, "total", "again")} == {2_000_003}


def test_a_launch_that_writes_into_a_shared_input_is_invalid(tmp_path):
    benchmark = 'mpi = false\nprogram = "sh"\narguments = ["-c", "chmod u+w big; echo >>big"]\nfiles = "big"'
    write(tmp_path, {"big": "y" * 2_000_000, "spoil.toml": benchmark})
    sweep(tmp_path, ["native"], ["spoil.toml"], "--no-check", expect=1)
    assert {row["cause"] for row in table(tmp_path / "out/runs.csv")} == {"changed-input"}
    assert (tmp_path / "big").stat().st_size == 2_000_000


@pytest.mark.long
def test_each_side_runs_its_own_file_at_one_path_and_a_missing_one_is_refused(tmp_path):
    solver, only_here = Path("/usr/bin/env"), tmp_path / "tools/only-here"
    image = f"""Bootstrap: docker\nFrom: debian:12\n%post
        printf '#!/bin/sh\\necho total 7\\n' >/usr/bin/factor
        printf '#!/bin/sh\\necho total 8\\n' >/opt/other && chmod +x /opt/other && test -x {solver}"""
    metric = TOTAL.replace("^total {number}", "^(?:total|5:) {number}")
    write(
        tmp_path,
        {
            "mine.def": image,
            "mine.toml": 'extend = "apptainer-hybrid"\nimage = "mine.def"',
            "same.toml": f'mpi = false\nprogram = "/usr/bin/factor"\narguments = ["5"]\n{metric}',
            "other.toml": 'extend = "same"\n[programs]\nmine = "/opt/other"',
            "hosts.toml": 'extend = "same"\nprogram = "only-here"\nfrom_host = ["only-here"]',
            "lacking.toml": 'extend = "same"\nprogram = "only-here"',
            "wrong.toml": 'extend = "same"\n[programs]\nmine = "/opt/nothing"',
            "tools/only-here": "#!/bin/sh\necho total 9",
            "site.toml": f'[env]\nPATH = "{only_here.parent}:/usr/sbin:/usr/bin"',
        },
    )
    only_here.chmod(0o755)
    said = sweep(tmp_path, ["native", "mine.toml"], ["wrong.toml"], expect=2)
    assert "the image has no program /opt/nothing" in said and "[programs]" in said
    assert not list(tmp_path.glob("out/runs/*"))

    sweep(tmp_path, ["native", "mine.toml"], ["same.toml", "other.toml", "hosts.toml"], "--site", "site.toml")
    rows = table(tmp_path / "out/measurements.csv")
    found = {
        (row["benchmark"], row["runtime"]): float(row["value"]) for row in rows if row["metric"] == "total"
    }
    assert found == {
        ("same", "native"): 5, ("same", "mine"): 7, ("other", "native"): 5, ("other", "mine"): 8,
        ("hosts", "native"): 9, ("hosts", "mine"): 9,
    }  # fmt: skip
    assert ("mine", "/opt/other") in facts(tmp_path, "program")

    said = sweep(
        tmp_path, ["native", "apptainer-python"], ["lacking.toml"], "--site", "site.toml", "--out", "shipped"
    )
    assert f"the host's {only_here} runs in it" in said
    warned = [
        row["run_id"] for row in table(tmp_path / "shipped/runs.csv") if "the host's" in row["warnings"]
    ]
    assert warned == ["lacking-n1-p1-t2-s0-b1-apptainer-python"]


@pytest.mark.long
def test_mpi4py_is_recorded_on_the_host_and_in_an_image_that_installs_its_own(tmp_path):
    image = "Bootstrap: docker\nFrom: debian:bookworm\n%post\n  apt-get update\n"
    image += "  apt-get install -y --no-install-recommends python3-mpi4py python3-numpy"
    write(tmp_path, {"mine.def": image, "mine.toml": 'extend = "apptainer-hybrid"\nimage = "mine.def"'})
    said = sweep(tmp_path, ["native", "mine.toml"], ["heat"], cell="nodes = 2\nppn = 1\nthreads = 1")
    assert "2 ok" in said and "lacks the suite's MPI probe" in said
    assert {(runtime, mpi[:8]) for runtime, mpi in facts(tmp_path, "mpi")} == {
        ("native", "Open MPI"),
        ("mine", "Open MPI"),
    }
    for (_, loop), (_, elapsed) in zip(
        values(tmp_path, "loop_s"), values(tmp_path, "elapsed_s"), strict=True
    ):
        assert loop < elapsed

    said = hpcc_study("runtimes", "check", "mine.toml", cwd=tmp_path)
    assert "lacks the suite's MPI probe" in said
    shutil.rmtree(tmp_path / "out")
    assert "does not hold the suite's programs" in sweep(
        tmp_path, ["native", "mine.toml"], ["launch"], expect=1
    )


@pytest.mark.long
def test_a_statically_linked_mpi_is_timed_whole_and_that_is_said(tmp_path):
    write(
        tmp_path,
        {
            "solver.c": ECHO,
            "solver.toml": "program = './solver'\npassed = '^world {ranks}'",
            "site.toml": '[build]\nmpicc = "mpicc.mpich"',
        },
    )
    flags = subprocess.check_output(["mpicc.mpich", "-show"], text=True).split()
    folders = [flag for flag in flags if flag.startswith(("-I", "-L"))]
    needed = subprocess.check_output("ldd $(cc -print-file-name=libmpich.so)", shell=True, text=True).split()
    libraries = [word for word in needed if word.startswith("/") and "/ld-" not in word]
    subprocess.run(
        ["cc", "solver.c", "-o", "solver", *folders, "-l:libmpich.a", *libraries], cwd=tmp_path, check=True
    )
    sweep(tmp_path, ["native"], ["solver.toml"], "--site", "site.toml", "--no-check", cell="ppn = 2")
    (run,) = table(tmp_path / "out/runs.csv")
    assert run["status"] == "ok" and "linked statically" in run["warnings"]
    assert facts(tmp_path, "mpi") == {("native", "")}


@pytest.mark.long
def test_a_program_with_a_shared_mpich_is_recorded(tmp_path):
    files = {"solver.c": ECHO, "solver.toml": "program = './solver'\npassed = '^world {ranks}'"}
    write(tmp_path, files | {"site.toml": '[build]\nmpicc = "mpicc.mpich"'})
    subprocess.run(["mpicc.mpich", "solver.c", "-o", "solver"], cwd=tmp_path, check=True)
    sweep(tmp_path, ["native"], ["solver.toml"], "--site", "site.toml", "--no-check", cell="ppn = 2")
    (run,) = table(tmp_path / "out/runs.csv")
    assert (run["status"], run["ranks"], run["warnings"]) == ("ok", "2", "")
    assert [mpi.split()[0] for _, mpi in facts(tmp_path, "mpi")] == ["MPICH"]


def test_words_that_mean_something_to_a_launcher_reach_the_program(tmp_path):
    words = [":", "", "--mca", "a b", "+x", "-n", ":"]
    printf = f"program = '/usr/bin/printf'\narguments = {['<%s>', *words]}"
    files = {"plain.toml": f"mpi = false\n{printf}", "role.toml": f"[[roles]]\nname = 'only'\n{printf}"}
    write(tmp_path, files | {"mpi.toml": f"program = './echo'\narguments = {words}", "echo.c": ECHO})
    subprocess.run(["mpicc", "echo.c", "-o", "echo"], cwd=tmp_path, check=True)
    sweep(tmp_path, ["native"], ["mpi.toml", "plain.toml", "role.toml"], "--no-check")
    printed = [file.read_text() for file in tmp_path.glob("out/runs/*/output.log")]
    assert len(printed) == 3
    for text in printed:
        assert "<:><><--mca><a b><+x><-n><:>" in text


def test_a_runtime_has_its_own_modules_and_variables(tmp_path, monkeypatch):
    module = 'module() { [ "$2" = solver ] && export PATH=$MODULESHOME/bin:$PATH LEVEL=3; }'
    write(
        tmp_path,
        {
            "modules/init/bash": module,
            "modules/bin/factor": '#!/bin/sh\necho "total $LEVEL$MORE"',
            "loaded.toml": 'modules = ["solver"]\nenv = { MORE = 4 }',
            "missing.toml": 'modules = ["nothing"]',
            "same.toml": 'mpi = false\nprogram = "factor"\narguments = ["5"]'
            + TOTAL.replace("^total", "^(?:total|5:)"),
        },
    )
    (tmp_path / "modules/bin/factor").chmod(0o755)
    monkeypatch.setenv("MODULESHOME", str(tmp_path / "modules"))
    assert "missing.toml, line 1" in sweep(tmp_path, ["native", "missing.toml"], ["same.toml"], expect=2)
    sweep(tmp_path, ["native", "loaded.toml"], ["same.toml"], "--no-check")
    assert values(tmp_path, "total") == [("loaded", 34), ("native", 5)]


@pytest.mark.long
def test_lammps_runs_in_an_image_that_was_built_without_the_suite(tmp_path):
    ensure_packages(["base-image"])
    sources = subprocess.check_output(
        ["apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) $(COMPONENT)", "Origin: Debian"],
        text=True,
    )
    build = [
        "mmdebstrap",
        "--variant=essential",
        "--skip=output/dev",
        "--include=lammps",
        "bookworm",
        "lammps.tar",
    ]
    subprocess.run(
        [*build, *sorted(set(sources.splitlines()))], cwd=tmp_path, check=True, capture_output=True
    )
    write(tmp_path, {"mine.toml": 'extend = "apptainer-hybrid"\nimage = "lammps.tar"'})
    assert "2 ok" in sweep(
        tmp_path, ["native", "mine.toml"], ["lammps"], cell="nodes = 2\nppn = 1\nthreads = 1"
    )
    assert facts(tmp_path, "program") == {("native", "/usr/bin/lmp"), ("mine", "/usr/bin/lmp")}
    assert not any(row["warnings"] for row in table(tmp_path / "out/runs.csv"))


@pytest.mark.long
@pytest.mark.parametrize(("study", "verdicts"), [("applications", 4), ("system", 18)])
def test_the_shipped_studies_give_their_verdicts(tmp_path, study, verdicts):
    hpcc_study("sweep", study, "--out", "out", cwd=tmp_path)
    rows = table(tmp_path / "out/summary.csv")
    assert len(rows) == verdicts and all(row["ci_high_pct"] for row in rows)
    assert not any("the host's" in row["warnings"] for row in table(tmp_path / "out/runs.csv"))
