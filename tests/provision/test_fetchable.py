"""Whether a tool or HPCC's source can be had is found out by trying, and nothing is installed."""

import os
import subprocess
import sys

import pytest

from hpcc_study.config.site import Build, Site
from hpcc_study.errors import StudyError
from hpcc_study.provision import hpcc_source, tools
from hpcc_study.provision.hpcc_source import fetch_source, why_no_source
from hpcc_study.provision.tools import find_tool, why_unfetchable
from hpcc_study.resources import default_cache


def with_no_network(expression, cache):
    imports = "from hpcc_study.provision.tools import *; from hpcc_study.provision.hpcc_source import *"
    script = f"{imports}; cache = Path({str(cache)!r}); print({expression})"
    command = ["unshare", "--map-current-user", "--net", sys.executable, "-c", script]
    env = os.environ | {"HPCC_STUDY_CACHE": str(cache), "PATH": os.defpath}
    return subprocess.run(
        command, env=env, capture_output=True, text=True, check=True, timeout=90
    ).stdout.strip()


def test_a_tool_on_path_needs_no_fetching_and_an_unknown_one_cannot_be_fetched(tmp_path):
    assert why_unfetchable("sh", tmp_path) == ""
    assert "'modules'" in why_unfetchable("sh", tmp_path, "/nowhere")


@pytest.mark.slow
def test_a_tool_is_tried_and_not_installed(tmp_path):
    assert why_unfetchable("apptainer", tmp_path, "/nowhere") == ""
    assert not list(tmp_path.iterdir())
    # The index is in rattler's cache now, which must not pass for a network.
    said = with_no_network("why_unfetchable('apptainer', cache, '')", tmp_path)
    assert "module avail apptainer" in said and "hpcc-study pack" in said


@pytest.mark.slow
def test_an_installed_tool_needs_no_network():
    find_tool("shellcheck", default_cache(), "/nowhere")
    assert with_no_network("why_unfetchable('shellcheck', cache, '')", default_cache()) == ""


@pytest.mark.slow
def test_a_tool_that_is_not_built_for_this_machine_has_a_way_forward(tmp_path, monkeypatch):
    monkeypatch.setitem(tools.installable(), "apptainer", ["apptainer ==0.0.0"])
    with pytest.raises(StudyError) as error:
        find_tool("apptainer", tmp_path, "/nowhere")
    for said in (str(error.value), why_unfetchable("apptainer", tmp_path, "/nowhere")):
        assert f"no build for this {os.uname().machine} machine" in said and "hpcc-study pack" not in said
        assert "module avail apptainer" in said and "singularity-bind" in said and "--without-suid" in said


def test_the_source_is_tried_and_not_kept(tmp_path, monkeypatch):
    release, site = fetch_source(default_cache(), None), Site(cache_dir=str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(hpcc_source, "UPSTREAM", release.as_uri())
    assert why_no_source(site) == "" and not list(tmp_path.iterdir())
    assert "does not have the checksum" in why_no_source(Site(build=Build(hpcc_source=__file__)))


@pytest.mark.slow
def test_with_no_network_the_source_needs_a_key_or_a_pack(tmp_path):
    said = with_no_network("why_no_source(Site())", tmp_path)
    assert "`hpcc_source`" in said and "hpcc-study pack" in said
