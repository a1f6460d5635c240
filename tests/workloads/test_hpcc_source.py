import shutil

import pytest

from hpcc_study.errors import InputError, StudyError
from hpcc_study.provision import hpcc_source
from hpcc_study.provision.cache import file_hash
from hpcc_study.provision.hpcc_source import NAME, SHA256, as_source_list, fetch_source
from hpcc_study.resources import default_cache


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A machine with no apt-get, whose upstream is a local file that does not exist yet."""
    release = fetch_source(default_cache(), None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(hpcc_source, "UPSTREAM", (tmp_path / "upstream").as_uri())
    return release, tmp_path / "upstream"


def test_a_given_tarball_is_checked(tmp_path, upstream):
    release, _ = upstream
    assert fetch_source(tmp_path, release) == release
    (tmp_path / "other").write_bytes(release.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"hpcc_source.*other does not have the checksum"):
        fetch_source(tmp_path, tmp_path / "other")
    with pytest.raises(InputError, match="is not a file"):
        fetch_source(tmp_path, tmp_path / "absent")


def test_a_damaged_cache_is_filled_again_and_then_used(tmp_path, upstream):
    (tmp_path / "sources").mkdir()
    (tmp_path / "sources" / NAME).write_text("half")
    shutil.copy(*upstream)
    assert file_hash(fetch_source(tmp_path, None)) == SHA256
    upstream[1].unlink()
    assert file_hash(fetch_source(tmp_path, None)) == SHA256


@pytest.mark.parametrize("served", [None, "<html>Please log in</html>"])
def test_a_failed_download_says_what_to_do(tmp_path, upstream, served):
    if served:
        upstream[1].write_text(served)
    with pytest.raises(StudyError, match=rf"Download .*{SHA256}.*`hpcc_source`.*\[build\]"):
        fetch_source(tmp_path, None)
    assert not (tmp_path / "sources" / NAME).exists()


def test_both_formats_of_source_list():
    assert as_source_list("deb [a=b] file:/m x main\n# deb y\n") == "deb-src [a=b] file:/m x main\n# deb y\n"
    assert as_source_list("Types: deb deb-src\nSuites: x\n") == "Types: deb-src\nSuites: x\n"
