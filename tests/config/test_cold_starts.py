"""What runtime, benchmark and study files say of cold starts."""

from pathlib import Path

import pytest

from hpcc_study.config.runtime import known_runtimes, load_runtime
from hpcc_study.errors import InputError
from hpcc_study.resources import HPCC_CONFIGS
from hpcc_study.study.loading import load_study
from hpcc_study.workloads.catalog import definition_of, load_benchmark, stored_benchmark
from plan.desk import study, sweep

TOOL = 'command = ["tool", "{image}", "{program}"]\nimage = "small.def"\n'
PULL = '[cold_start.registry]\nimage = "{source}"\n'
FILE = '[cold_start.shared]\nformat = "sif"\n'
COLD = sweep(benchmarks=["cold-pull"], size=None)


@pytest.mark.parametrize(
    ("keys", "line", "said"),
    [
        (PULL + 'pull = ["tool", "pull"]', 5, "give the command that fetches {source}"),
        (PULL + 'pull = ["{source}", "{locl}"]', 5, "{locl} is not a placeholder here. Did you mean 'local'"),
        (PULL + 'pull = ["{source}"]\nformat = "sif"', 6, "a registry has a form of its own"),
        (PULL + 'pull = ["{source}"]\non_first_node = ["convert"]', 6, "the first of the steps"),
        (PULL + 'pull = ["{source}"]\nafter_pull = "unpak"', 6, "Did you mean 'unpack'"),
        (FILE + 'image = "{local}/image.sif"', 5, "nothing reads the file"),
        (FILE + 'image = "{source}"\npull = ["tool"]', 6, "nothing is pulled from a file"),
        ('[cold_start.shared]\nimage = "{source}"', 3, "Say which form of the file"),
    ],
)
def test_steps_that_could_not_work_are_refused_at_their_line(tmp_path, keys, line, said):
    (file := tmp_path / "mine.toml").write_text(TOOL + keys)
    with pytest.raises(InputError) as refusal:
        load_runtime(str(file))
    assert said in str(refusal.value)
    assert f"mine.toml, line {line}" in str(refusal.value)


def test_a_runtime_inherits_the_steps_only_with_the_tool(tmp_path):
    (file := tmp_path / "mine.toml").write_text(f'extend = "apptainer-bind"\n{FILE}image = "x{{source}}"')
    routes = load_runtime(str(file)).spec.cold_start
    assert (list(routes.registry.steps), routes.shared.image) == (["pull"], "x{source}")
    file.write_text(
        f'extend = "apptainer-bind"\n{TOOL}'.replace('"{image}"', '"{flags}", "{mounts}", "{image}"')
    )
    assert load_runtime(str(file)).spec.cold_start.registry is None


def test_every_shipped_runtime_that_starts_an_image_itself_has_steps():
    boxed = [each for each in map(load_runtime, known_runtimes()) if each.spec.image and not each.spec.pod]
    lacking = [each.name for each in boxed if not (each.route("registry") and each.route("shared"))]
    assert lacking == ["shifter"]  # The site's gateway pulls for it, and keeps the image for all users.


def test_a_stored_benchmark_keeps_its_rate(tmp_path):
    (file := tmp_path / "slow.toml").write_text(
        'extend = "cold-pull"\ncold_start = { source = "registry", rate = "1.5Mbit" }'
    )
    stored = stored_benchmark("slow", definition_of(load_benchmark(str(file))))
    assert stored.cold_start.rate == 1_500_000


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("has_rounds = true", "a launch starts cold only once"),
        ('cold_start = { source = "shared", rate = "1Gbit" }', "only a registry has a rate"),
        ('cold_start = { source = "registry", rate = "100MB" }', 'Write it like "10Gbit"'),
    ],
)
def test_a_benchmark_that_could_not_start_cold_is_refused(desk, keys, said):
    desk.write("mine.toml", f'extend = "cold-pull"\n{keys}')
    assert said in desk.refusal(study(sweep(benchmarks=["mine.toml"], size=None)))


def test_a_runtime_without_steps_or_with_a_fixture_is_refused(desk):
    desk.write("mine.toml", TOOL)
    assert "needs the steps that bring" in desk.refusal(study(COLD, runtimes=["native", "mine.toml"]))
    assert "Use two studies" in desk.refusal(study(COLD, runtimes=["native", "native-gocryptfs"]))


def test_a_studys_image_replaces_that_of_each_runtime_that_has_one(desk):
    desk.write("mine.def", "Bootstrap: scratch\n")
    assert (
        desk.plan(study(COLD, image="mine.def", runtimes=["native", "apptainer-bind", "podman"])).status == 0
    )
    for file in (desk.folder / "study.toml", desk.out / "study.toml"):
        images = [runtime.spec.image for runtime in load_study(str(file)).runtimes]
        assert [image and Path(image).name for image in images] == [None, "mine.def", "mine.def"]


def test_a_studys_image_must_exist_and_have_a_runtime(desk):
    assert "there is no file mine.sif" in desk.refusal(study(COLD, image="mine.sif"))
    assert "none of the runtimes has an image" in desk.refusal(
        study(COLD, image="small.def", runtimes=["native"])
    )


def test_the_shipped_study_runs_whole_launches_within_its_budget(desk):
    summary = desk.summary((HPCC_CONFIGS / "studies/cold-start.toml").read_text())
    assert summary["warnings"] == []
    assert {(cell["rounds"], cell["slices"]) for cell in summary["cells"]} == {(1, False)}
