"""A site that asks for GPUs."""

import pytest

from as_user import hpcc_study, write_study
from hpcc_study.commands.earlier import open_campaign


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
