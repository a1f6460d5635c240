"""Cold starts with real runtimes."""

import json
import os

import pytest

from as_user import LOCAL, hpcc_study, table
from hpcc_study.resources import HPCC_CONFIGS
from own_images import small_root
from site_runtimes.test_stand_ins import install_stand_ins

pytestmark = pytest.mark.slow


def sweep(folder, runtimes, sweeps, *options, image="root", **more):
    """The user's own image is the folder `root`."""
    if not (folder / "root").exists():
        small_root(folder / "root")
    top = f'runtimes = {["native", *runtimes]}\nimage = "{image}"\nrepetitions = 1\nmax_attempts = 1\n'
    (folder / "study.toml").write_text(top + "".join(f"[[sweep]]\nthreads = 1\n{each}\n" for each in sweeps))
    return hpcc_study("sweep", "study.toml", "--out", "out", "--no-report", *options, cwd=folder, **more)


def values(folder, runtime, benchmark):
    rows = table(folder / "out/measurements.csv")
    own = (row for row in rows if (row["runtime"], row["benchmark"]) == (runtime, benchmark))
    return {row["metric"]: float(row["value"]) for row in own}


def steps(found):
    """Return their names, once it is clear that they add up to the cold start."""
    seconds = {name.split("_")[2]: value for name, value in found.items() if name.startswith("cold_step_")}
    assert sum(seconds.values()) == pytest.approx(found["cold_start_s"], abs=1e-4)
    assert found["warm_start_s"] > 0
    return set(seconds)


def test_a_registry_with_a_known_rate_is_measured_within_15_percent(tmp_path):
    (small_root(tmp_path / "root") / "data").write_bytes(os.urandom(12_000_000))
    (tmp_path / "slow.toml").write_text(
        'extend = "cold-pull"\ncold_start = { source = "registry", rate = "24Mbit" }'
    )
    sweep(tmp_path, ["apptainer-hybrid", "charliecloud"], ['benchmarks = ["slow.toml"]\nppn = 1'], *LOCAL)
    for runtime in ("apptainer-hybrid", "charliecloud"):
        spec = json.loads(next(tmp_path.glob(f"out/runs/*-{runtime}/launch-spec.json")).read_text())
        layer = spec["start"]["cold_start"]["layer_bytes"]
        assert 12e6 < layer < 15e6
        found = values(tmp_path, runtime, "slow")
        assert found["cold_pull_MBs"] == pytest.approx(3, rel=0.15)
        # Charliecloud's step ends when its command does, whatever the registry has counted.
        assert found["cold_step_pull_s"] == pytest.approx(layer / 3e6, rel=0.15)
        assert steps(found) >= {"pull", "convert", "start"}
        assert found["warm_start_s"] < found["cold_step_pull_s"]


def test_each_way_of_not_starting_cold_is_caught(tmp_path):
    routes = {
        "cached": 'pull = ["true", "{source}"]\nimage = "ROOT"',
        "broken": 'pull = ["sh", "-c", "echo no room; exit 3", "{source}"]\nimage = "ROOT"',
    }
    for name, route in routes.items():
        route = route.replace("ROOT", str(tmp_path / "root"))
        (tmp_path / f"{name}.toml").write_text(f'extend = "charliecloud"\n[cold_start.registry]\n{route}')
    sweeps = [
        'benchmarks = ["cold-pull"]\nppn = 1',
        'benchmarks = ["cold-pull-sized"]\nppn = 1\nsize = "1MiB"',
    ]
    sweep(tmp_path, ["cached.toml", "broken.toml"], sweeps, *LOCAL, expect=1)
    runs = {(run["runtime"], run["benchmark"]): run for run in table(tmp_path / "out/runs.csv")}
    for key, cause, said in (
        (("cached", "cold-pull"), "not-cold", "pulled only 0 of the image's"),
        (("cached", "cold-pull-sized"), "cold-start", "did not run the image that the steps made"),
        (("broken", "cold-pull"), "cold-start", "the step 'pull' ended with status 3: no room"),
    ):
        assert (runs[key]["cause"], said in runs[key]["reason"]) == (cause, True), runs[key]["reason"]
    assert not list(tmp_path.glob("out/logs/*cold-*"))


def test_libraries_load_on_two_nodes_and_each_step_is_timed_apart(tmp_path):
    (tmp_path / "staged.toml").write_text(
        'extend = "charliecloud"\n[cold_start.shared]\nformat = "tar"\nimage = "{local}/link"\n'
        'copy_to_node = ["cp", "{source}", "image.tar"]\n'
        'unpack = ["sh", "-c", "mkdir root && tar -xf image.tar -C root"]\n'
        # Only the second node is slow.
        'mount = ["sh", "-c", "sleep $HPCC_STUDY_NODE_INDEX; ln -s root link"]'
    )
    cell = 'benchmarks = ["cold-import"]\nnodes = 2\nppn = 2\nsize = 5'
    sweep(tmp_path, ["staged.toml"], [cell], image="small.def")
    assert steps(values(tmp_path, "native", "cold-import")) == {"start", "load"}
    found = values(tmp_path, "staged", "cold-import")
    assert steps(found) == {"copy", "unpack", "mount", "start", "load"}
    assert 1 < found["cold_step_mount_s"] < 2


@pytest.mark.long
@pytest.mark.parametrize("runtime", ["singularity-bind", "docker-bind", "podman"])
def test_a_shipped_runtimes_steps_bring_its_image_to_two_nodes(tmp_path, runtime):
    cells = 'benchmarks = ["cold-pull-sized", "cold-file-sized"]\nnodes = 2\nppn = 1\nsize = "1MiB"'
    sweep(tmp_path, [runtime], [cells], image="small.def")
    assert steps(values(tmp_path, runtime, "cold-pull-sized")) >= {"pull", "start"}
    assert "start" in steps(values(tmp_path, runtime, "cold-file-sized"))


@pytest.mark.long
def test_enroot_and_pyxis_unpack_a_container_of_its_own_for_each_cold_start(tmp_path):
    env = install_stand_ins(tmp_path, {})
    (tmp_path / "site.toml").write_text('launcher = "srun"')
    cells = 'benchmarks = ["cold-pull-sized", "cold-file-sized"]\nnodes = 2\nppn = 1\nsize = "1MiB"'
    sweep(tmp_path, ["enroot", "pyxis"], [cells], "--site", "site.toml", image="small.def", env=env)
    assert steps(values(tmp_path, "enroot", "cold-pull-sized")) == {"pull", "convert", "unpack", "start"}
    assert steps(values(tmp_path, "pyxis", "cold-file-sized")) == {"start"}
    assert (tmp_path / "tools/log").read_text().count("cold-") == 2 * 2 * 2  # and for no warm one
    assert not list(tmp_path.glob("tools/data/*/pyxis_*"))


@pytest.mark.long
def test_the_shipped_study_answers_with_job_lengths(tmp_path):
    said = hpcc_study(
        "sweep", HPCC_CONFIGS / "studies/cold-start.toml", "--out", "out", "--yes", cwd=tmp_path
    )
    assert {run["status"] for run in table(tmp_path / "out/runs.csv")} == {"ok"}
    assert " ".join(said.split()).count("starts cold in under 1% of a job from") == 3
    assert (tmp_path / "out/figures/job-length.png").exists()
