"""Planning for a site with GPUs, and for a study that uses them."""

import pytest

from as_user import hpcc_study, write_study
from hpcc_study.config.load import load_site
from hpcc_study.config.site import Site
from hpcc_study.provision import gpus
from hpcc_study.resources import HPCC_CONFIGS
from plan.desk import site, study, sweep

SHIPPED = (HPCC_CONFIGS / "studies/gpu.toml").read_text()


@pytest.mark.parametrize(
    ("gres", "asks"), [("gpu:a100:4", True), ("scratch:10G,gpu", True), ("gpumem:4G", False)]
)
def test_the_jobs_ask_for_them_and_a_runtime_that_cannot_pass_them_in_is_named(tmp_path, gres, asks):
    (tmp_path / "site.toml").write_text(f'gres = "{gres}"\ngpu_vendor = "amd"')
    study = write_study(tmp_path, ["native", "apptainer-bind", "charliecloud"])
    said = hpcc_study("plan", study, "--site", "site.toml", "--out", "out", cwd=tmp_path)
    script = next(tmp_path.glob("out/slurm_scripts/runs-*.sh")).read_text()
    assert f"\n#SBATCH --gres={gres}\n" in script
    assert ('"HPCC_STUDY_GPUS": "amd"' in script) == asks
    assert said.count("no flags for amd GPUs") == asks and ("charliecloud.toml" in said) == asks


@pytest.mark.parametrize(
    ("gres", "count"),
    [
        ("gpu", 1),
        ("gpu:4", 4),
        ("gpu:a100", 1),
        ("gpu:a100:8", 8),
        ("gpu:1g.10gb:2", 2),
        ("gres/gpu:2", 2),
        ("gpu:a100:2,tmp:10G,gpu:v100:1", 3),
        ("gpumem:4", 0),
    ],
)
def test_the_gpus_that_gres_asks_for(gres, count):
    assert Site(gres=gres).gpu_count == count


def test_the_shipped_study_runs_nccl_on_every_gpu_only_where_the_site_has_it(desk):
    summary = desk.summary(SHIPPED, site(gres="gpu:4"))
    assert not any("no GPU" in warning for warning in summary["warnings"])
    assert len(summary["cells"]) == 5
    assert [entry["reason"] for entry in summary["left_out"]] == ["all_reduce_perf is not on the site's PATH"]

    desk.write("bin/all_reduce_perf", "#!/bin/sh\n")
    (desk.folder / "bin/all_reduce_perf").chmod(0o755)
    desk.out = desk.folder / "with-nccl"
    path = f'env = {{ PATH = "{desk.folder}/bin:/usr/bin:/bin" }}\n'
    cells = desk.summary(SHIPPED, site(gpus_per_node=4, max_nodes=2) + path)["cells"]
    assert [(c["nodes"], c["ppn"]) for c in cells if c["benchmark"] == "nccl-all-reduce"] == [(1, 4), (2, 4)]


def test_with_no_gpu_the_first_warning_says_so(desk):
    assert desk.summary(SHIPPED)["warnings"][0].startswith("The jobs have no GPU")


def test_a_program_that_another_sweep_requires_is_not_left_out(desk):
    keys = {"benchmarks": ["nccl-all-reduce"], "size": "1MiB"}
    summary = desk.summary(study(sweep(**keys, optional=True), sweep(**keys, nodes=2)))
    assert (len(summary["cells"]), summary["left_out"]) == (2, [])


def test_two_sweeps_of_one_cell_must_agree_on_the_ranks_gpus(desk):
    assert "own_gpu" in desk.refusal(study(sweep(own_gpu=True), sweep()), site(gres="gpu:2"))


@pytest.mark.parametrize(
    ("devices", "found"),
    [
        (["nvidiactl", "nvidia0", "nvidia1", "nvidia-uvm"], ("nvidia", 2)),
        (["kfd", "dri/renderD128"], ("amd", 1)),
        (["dri/renderD128"], ("", 0)),  # A laptop's display is no GPU to compute on.
    ],
)
def test_a_workstations_gpus_are_found(tmp_path, monkeypatch, devices, found):
    (tmp_path / "dri").mkdir()
    for name in devices:
        (tmp_path / name).touch()
    spec = gpus.with_own_gpus(load_site("local"), tmp_path).spec
    assert (spec.gpus, spec.gpu_count) == found
    monkeypatch.setenv(
        "SLURM_CONF", "/etc/slurm.conf"
    )  # A login node's GPUs say nothing of the compute nodes.
    assert not gpus.with_own_gpus(load_site(None), tmp_path).spec.gpus
