"""A network file system can show a finished job's output late."""

from hpcc_study.store import freshness
from hpcc_study.store.folder import Results


def waited(monkeypatch, folder, arrives_after, local=False):
    clock = [0]
    monkeypatch.setattr(freshness.time, "sleep", lambda seconds: clock.append(clock[-1] + seconds))
    monkeypatch.setattr(freshness.time, "monotonic", lambda: clock[-1])
    monkeypatch.setattr(freshness, "_is_local", lambda _: local)
    freshness.await_output(Results(folder), lambda: clock[-1] >= arrives_after)
    assert list(folder.iterdir()) == []
    return clock[-1]


def test_absence_is_believed_only_after_a_minute(monkeypatch, tmp_path):
    assert 60 < waited(monkeypatch, tmp_path, 1000) < 80


def test_the_wait_ends_when_the_output_shows(monkeypatch, tmp_path):
    assert waited(monkeypatch, tmp_path, 0) == 0 and waited(monkeypatch, tmp_path, 3) == 3


def test_a_local_disk_is_believed_at_once(monkeypatch, tmp_path):
    assert waited(monkeypatch, tmp_path, 1000, local=True) == 0
