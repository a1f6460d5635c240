"""An export is small, holds no secret and on request no name, and gives the same numbers."""

import json
import re
import shutil
import tarfile

import pytest

from as_user import hpcc_study, table
from hpcc_study.analyse.anonymous import Anonymiser, names_in_study
from hpcc_study.commands.export import export
from hpcc_study.errors import InputError
from hpcc_study.resources import ROOT
from hpcc_study.store.exports import exported_definitions
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results
from made_up_secrets import SIGN, made_up
from secrecy.test_released_folders import planted


def stored(tmp_path, name="format-3"):
    return shutil.copytree(ROOT / "tests/store" / name, tmp_path / name)


def unpacked(folder, *options):
    archive = folder.with_name("copy.tar.gz")
    assert "Warning" not in hpcc_study("export", folder, "--out", archive, *options)
    with tarfile.open(archive) as opened:
        assert {(entry.uname, entry.gname) for entry in opened} == {("", "")}
        opened.extractall(folder.parent, filter="data")
    return folder.with_name("copy")


def contents(folder):
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}


@pytest.mark.slow
def test_an_export_gives_the_same_tables_and_answer_and_no_warning(tmp_path):
    folder = stored(tmp_path)
    before = contents(folder)
    copy = unpacked(folder)
    assert contents(folder) == before
    assert not {"runs", "logs", "checks"} & {file.name for file in copy.iterdir()}
    exported = (copy / "summary.csv").read_bytes()
    assert hpcc_study("compare", copy) == hpcc_study("compare", folder)
    assert "Warning" not in hpcc_study("report", copy)
    assert exported == (copy / "summary.csv").read_bytes() == (folder / "summary.csv").read_bytes()
    assert "traced to raw output" not in (copy / "report/summary.md").read_text()
    for command in (("collect", copy), ("explain", copy, "--test")):
        assert "is an export" in hpcc_study(*command, expect=2)


@pytest.mark.long
@pytest.mark.parametrize("name", ["format-1", "format-1-imported", "format-2-budget", "format-3-slices"])
def test_each_kind_of_folder_keeps_its_answer(tmp_path, name):
    folder = stored(tmp_path, name)
    assert hpcc_study("compare", unpacked(folder)) == hpcc_study("compare", folder)


@pytest.mark.slow
def test_an_export_of_an_old_folder_has_no_secret_and_on_request_no_name(tmp_path, monkeypatch):
    monkeypatch.setenv("USER", "mwangi")
    folder = planted(tmp_path, "format-2")
    site = f'account = "geo042"\nsbatch = ["--mail-user=jm@uni.example"]\n[env]\nAPI_TOKEN = "{made_up("site")}"\n'
    write_text(
        folder / "stored_definitions/sites/site.toml", f"# By J. Doe\n{site}DATA = '/proj/geo042/mwangi'\n"
    )
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(
        json.dumps(manifest | {"authors": ["J. Doe"], "name": "mwangi-study"})
    )
    copy = unpacked(folder, "--anonymous")
    texts = contents(copy)
    names = re.compile(rf"{SIGN}|mwangi|geo042|uni\.example|Doe|node[\[12]")
    assert {name: names.findall(text) for name, text in texts.items() if names.search(text)} == {}
    assert re.search(r'DATA = "/proj/account\d/user\d"', texts["stored_definitions/sites/site.toml"])
    assert all(row["nodelist"].startswith("host") for row in table(copy / "runs.csv"))
    hpcc_study("compare", folder)
    assert table(copy / "summary.csv") == table(folder / "summary.csv")


def test_names_are_found_in_the_site_the_launches_and_home_folders(tmp_path):
    site = 'account = "geo"\nsbatch = ["-A other", "--exclude=bad[1-2]"]\n[kubernetes]\nregistry = "r.example:5/x"\n'
    write_text(tmp_path / "stored_definitions/sites/site.toml", site)
    texts = {"runs.csv": 'run_id,nodelist,program\na,"cn[08-10,12],fat.hall.example",/home/b/bo/x\n'}
    found = names_in_study(Results(tmp_path), texts)
    hosts = dict.fromkeys(["cn08", "cn09", "cn10", "cn12", "fat", "bad1", "bad2", "r.example"], "host")
    assert found.items() >= (hosts | {"geo": "account", "other": "account", "bo": "user"}).items()


@pytest.mark.parametrize(
    ("text", "anonymous"),
    [
        ("n1: n[1-2] failed at n2.hall.uni.example", "host2: host2,host3 failed at host3"),
        ("hpl-n1-p2-t1-s400-b1-ann-box", "hpl-n1-p2-t1-s400-b1-user1-box"),
        ("/home/ann/channel:/root/bin", "/home/user1/channel:/home/user0/bin"),
        ("/proj/400/x with N = 400", "/proj/account1/x with N = 400"),
        (
            "docker://hub.uni.example/a@sha256:1 ann@uni.example",
            "docker://host.invalid/a@sha256:1 someone@example.org",
        ),
    ],
)
def test_whole_words_are_replaced_by_words_that_are_not_in_use(text, anonymous):
    kinds = {"n1": "host", "n2": "host", "ann": "user", "400": "account"}
    assert Anonymiser(kinds, ["a runtime called host1"]).text(text) == anonymous


def test_a_name_that_is_also_a_number_or_a_word_of_the_tables_changes_no_value():
    text = "ok,status,size,reason\n1,ok,400,by ok\n"
    assert Anonymiser({"ok": "user", "400": "account"}, []).table(text) == text.replace("by ok", "by user1")


def test_recipes_go_along_and_inputs_do_not(tmp_path):
    kept = ["stored_definitions/runtimes/a.files/x/Dockerfile", "stored_definitions/runtimes/a.toml"]
    for name in (
        *kept,
        "stored_definitions/runtimes/a.files/x/.env",
        "stored_definitions/benchmarks/b.files/x.sh",
    ):
        write_text(tmp_path / name, "")
    assert list(exported_definitions(Results(tmp_path))) == kept


@pytest.mark.parametrize(
    ("out", "message"), [("a.zip", "must end in"), (".tar.gz", "must end in"), (".", "a folder")]
)
def test_a_wrong_name_is_refused(tmp_path, out, message):
    with pytest.raises(InputError, match=message):
        export(Results(tmp_path), tmp_path / out, anonymous=False)
