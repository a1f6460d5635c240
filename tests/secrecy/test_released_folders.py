"""A folder of an earlier release holds its secrets as they were typed. Its report does not."""

import json
import shutil

import pytest

from as_user import hpcc_study
from hpcc_study.analyse.clean_copy import clean_copy
from hpcc_study.resources import ROOT
from hpcc_study.store.folder import Results
from made_up_secrets import SIGN, made_up


def planted(tmp_path, name):
    folder = shutil.copytree(ROOT / "tests/store" / name, tmp_path / name)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["runtimes"][1]["command"] = f"box --token {made_up('command')} --key=2 {{program}}"
    manifest["settings"] = {"OMPI_MCA_api_token": made_up("setting")}
    manifest["unavailable"] = [{"name": "other", "reason": f"it said: {made_up('varied')} has expired"}]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with (folder / "study.toml").open("a") as study:
        study.write(f'vary.API_TOKEN = ["{made_up("varied")}"]\n')
    return folder


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_what_r_reads_is_clean_and_the_folder_stays_as_it_is(tmp_path, name):
    whole = Results(ROOT / "tests/store" / name)
    assert clean_copy(whole, tmp_path) == whole
    folder = planted(tmp_path, name)
    with (folder / "runs.csv").open("a") as table:
        table.write(f'x,"it printed ""password"": ""{made_up("reason")}"""\n')
    copy = clean_copy(Results(folder), tmp_path / "scratch")
    assert not [n for n in ("manifest.json", "runs.csv") if SIGN in (copy / n).read_text()]
    assert (copy / "measurements.csv").read_bytes() == (whole / "measurements.csv").read_bytes()
    assert SIGN in (folder / "manifest.json").read_text()


@pytest.mark.slow
def test_the_report_is_clean(tmp_path):
    hpcc_study("report", planted(tmp_path, "format-2"), "--out", out := tmp_path / "out")
    page = (out / "report/report.html").read_text()
    assert "--key=2" in page and "removed-1 has expired" in page
    assert not [file for file in out.rglob("*") if file.is_file() and SIGN.encode() in file.read_bytes()]
