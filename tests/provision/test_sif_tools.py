"""Apptainer and SingularityCE as a site has them: under either name, and with variables of its own."""

import os

import pytest

from as_user import hpcc_study, table, write_study
from hpcc_study.config.runtime import load_runtime
from hpcc_study.provision.runtimes import wrong_tool
from hpcc_study.provision.sif_tools import runtime_tool, sif_tool
from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import default_cache

pytestmark = pytest.mark.slow


def on_path(folder, *links):
    """An environment whose PATH has a folder for each (name, real tool), and the paths of those links."""
    paths = [folder / str(number) / name for number, (name, _) in enumerate(links)]
    for path, (_, real) in zip(paths, links, strict=True):
        path.parent.mkdir()
        path.symlink_to(find_tool(real, default_cache(), "").path)
    return {"PATH": ":".join(str(path.parent) for path in paths)}, paths


def tool_of(name, cache, env):
    return runtime_tool(load_runtime(str(name)), cache, env, install=False)


def test_apptainer_named_singularity_serves_only_the_apptainer_runtimes(tmp_path):
    env, (link,) = on_path(tmp_path, ("singularity", "apptainer"))
    assert tool_of("apptainer-hybrid", tmp_path, env).path == link == sif_tool(tmp_path, env).path
    assert "another tool" in wrong_tool(
        load_runtime("singularity-bind"), tool_of("singularity-bind", tmp_path, env), env
    )


def test_singularityce_named_apptainer_is_not_measured_as_apptainer(tmp_path):
    env, (link,) = on_path(tmp_path, ("apptainer", "singularity"))
    assert tool_of("apptainer-bind", tmp_path, env) is None
    assert tool_of("singularity-bind", tmp_path, env).path == link == sif_tool(tmp_path, env).path


def test_singularityce_is_found_behind_apptainers_link(tmp_path):
    env, (link, real) = on_path(tmp_path, ("singularity", "apptainer"), ("singularity", "singularity"))
    assert tool_of("singularity-bind", tmp_path, env).path == real
    (mine := tmp_path / "mine.toml").write_text('command = ["singularity", "{program}"]')
    assert tool_of(mine, tmp_path, env).path == link


def sweep(folder, runtimes, site, env=None):
    (folder / "site.toml").write_text(site)
    study = write_study(folder, ["native", *runtimes], top='repetitions = 1\nsingle_copy = "same"')
    hpcc_study(
        "sweep",
        study,
        "--site",
        "site.toml",
        "--out",
        "out",
        "--no-report",
        "--no-check",
        cwd=folder,
        env=env,
    )
    runs = table(folder / "out/runs.csv")
    assert [(run["status"], run["warnings"]) for run in runs] == [("ok", "")] * (len(runtimes) + 1)


def test_a_sites_variables_do_not_change_what_is_measured(tmp_path):
    names = ("CLEANENV", "CONTAINALL", "SHARENS", "UNSHARE_NET")
    site = {f"{tool}_{name}": "1" for tool in ("APPTAINER", "SINGULARITY") for name in names}
    sweep(tmp_path, ["apptainer-bind", "singularity-bind"], "", os.environ | site)
    seen = {row.pop("run_id"): tuple(row.values()) for row in table(tmp_path / "out/environment.csv")}
    assert len(set(seen.values())) == 1


@pytest.mark.long
@pytest.mark.parametrize("length", [32, 109])
def test_the_runtimes_start_under_a_long_scratch_path(tmp_path, length):
    """Past 32 characters the job's own folder moves to /tmp."""
    scratch = f'node_tmp = "{"/run/tmp/".ljust(length, "x")}"'
    sweep(tmp_path, ["apptainer-bind", "singularity-bind", "podman", "docker-bind"], scratch)
