"""Set-up: system packages, private tools, the cache, other MPIs, and the wheel."""

import os
import shutil
import subprocess
import sys

import pytest

from as_user import LOCAL, hpcc_study, table, write_study
from hpcc_study.errors import StudyError
from hpcc_study.provision import system
from hpcc_study.provision.cache import cached
from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import ROOT, default_cache


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_without_root_a_missing_package_stops_with_the_line_to_run(monkeypatch):
    monkeypatch.setitem(
        system.known_needs(), "thing", {"test": "false", "apt": ["a", "b"], "dnf": ["a", "b"]}
    )
    monkeypatch.setattr(system, "_as_root", lambda: None)
    with pytest.raises(StudyError, match=r"sudo (apt-get|dnf) install -y (--no-install-recommends )?a b"):
        system.ensure_packages(["compiler", "thing"])


def test_the_hosts_tool_wins_and_a_private_one_shadows_nothing(tmp_path):
    own = script(tmp_path / "shellcheck", "true")
    assert find_tool("shellcheck", default_cache(), str(tmp_path)).path == own
    private = find_tool("shellcheck", default_cache(), "/nowhere")
    assert private.environment({"PATH": "/site/bin"})["PATH"] == f"/site/bin:{private.path.parent}"


def test_an_interrupted_build_starts_afresh_and_a_finished_one_is_kept(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(tmp_path / "thing", "Building", interrupted)
    cached(tmp_path / "thing", "Building", lambda folder: (folder / "whole").touch())
    assert {file.name for file in cached(tmp_path / "thing", "Building", interrupted).iterdir()} == {
        "whole",
        ".done",
    }


@pytest.mark.parametrize(
    ("macros", "problem"),
    [("", "cannot compile mpi.h"), ("#define MPI_VERSION 3", "Describe it in an MPI file")],
)
def test_an_unknown_mpi_is_refused(tmp_path, macros, problem):
    script(tmp_path / "mpicc", f"echo '{macros}'")
    (tmp_path / "site.toml").write_text('[build]\nmpicc = "./mpicc"')
    assert problem in hpcc_study("build", "--site", "site.toml", cwd=tmp_path, expect=2)


@pytest.mark.slow
def test_apptainer_under_the_name_singularity_is_not_measured_as_singularityce(tmp_path):
    (tmp_path / "singularity").symlink_to(find_tool("apptainer", default_cache()).path)
    env, study = (
        os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        write_study(tmp_path, ["singularity-bind"]),
    )
    for command, status in (("doctor", 1), ("build", 2)):
        assert "is another tool: it says 'apptainer version" in hpcc_study(
            command, study, cwd=tmp_path, env=env, expect=status
        )


@pytest.mark.slow
def test_builds_and_jobs_run_under_the_sites_modules(tmp_path):
    module = '() { [[ $2 == good ]] && export OMP_STACKSIZE=9M || { echo "no module $2" >&2; return 1; }\n}'
    env = os.environ | {"BASH_FUNC_module%%": module}
    command = ["sweep", write_study(tmp_path, ["native"]), "--site", "site.toml", "--no-check", "--no-report"]
    (tmp_path / "site.toml").write_text('modules = ["bad"]')
    assert "no module bad" in hpcc_study(*command, cwd=tmp_path, env=env, expect=2)
    (tmp_path / "site.toml").write_text('modules = ["good"]\nscheduler = "local"')
    hpcc_study(*command, cwd=tmp_path, env=env)
    assert "OMP_STACKSIZE=9M" in table(tmp_path / "results/study/environment.csv")[0]["mpi_settings"]


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout(tmp_path):
    local = [".git", ".venv", "results", "tests"]
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=lambda at, _: local * (str(at) == str(ROOT)))
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", "--no-compile", source], check=True)
    shutil.rmtree(source)
    command = [tmp_path / "venv/bin/hpcc-study"]
    subprocess.run([*command, "plan", "quick"], cwd=tmp_path, check=True)
    study = write_study(tmp_path, ["native", "apptainer-bind"], top="repetitions = 2")
    subprocess.run([*command, "sweep", study, *LOCAL], cwd=tmp_path, check=True)
    assert "apptainer-bind" in (tmp_path / "results/study/report/report.html").read_text()


@pytest.mark.parametrize(
    ("release", "line"), [({"ID": "rocky", "ID_LIKE": "rhel"}, "dnf"), ({"ID": "sles"}, "")]
)
def test_advice_fits_the_machine(monkeypatch, release, line):
    monkeypatch.setattr(system.platform, "freedesktop_os_release", lambda: release)
    monkeypatch.setattr(system.os, "geteuid", lambda: 1000)
    monkeypatch.setenv("SLURM_CONF", "/etc/slurm/slurm.conf")
    said = system.advice(["compiler"])
    assert "Ask an administrator" in said and line in said and "sudo" not in said and "apt" not in said
