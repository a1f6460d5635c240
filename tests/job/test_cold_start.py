"""A node's page cache, and its registry."""

import hashlib
import http.client
import mmap
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from hpcc_study.job import page_cache
from hpcc_study.job.cold_registry import MANIFEST, Registry
from hpcc_study.resources import default_cache

LAYER = bytes(range(256)) * 8192
BLOB = f"/v2/cold-start/blobs/sha256:{hashlib.sha256(LAYER).hexdigest()}"


@pytest.fixture
def file():
    """It is on a disk, which a folder for temporary files need not be."""
    default_cache().mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=default_cache()) as opened:
        opened.write(LAYER)
        opened.flush()
        yield Path(opened.name)


def test_a_file_that_was_just_written_leaves_the_cache_and_returns_when_it_is_read(file):
    assert page_cache.cached_bytes(file) == len(LAYER)
    page_cache.drop(file)
    assert page_cache.cached_bytes(file) == 0
    assert file.read_bytes() == LAYER
    assert page_cache.cached_bytes(file) == len(LAYER)
    assert page_cache.uses_page_cache(file)


def test_pages_that_a_process_has_mapped_are_still_counted(file):
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        assert mapped[:] == LAYER
        page_cache.drop(file)
        assert page_cache.cached_bytes(file) == len(LAYER)


@contextmanager
def registry(folder, rate=0):
    (folder / MANIFEST).write_text("{}")
    (folder / BLOB.rpartition(":")[2]).write_bytes(LAYER)
    with closing(Registry(folder, len(LAYER), rate)) as serving:
        yield serving


def get(serving, path):
    with closing(http.client.HTTPConnection("127.0.0.1", serving.server_port, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read()


def test_the_registry_serves_its_one_image_and_nothing_else(tmp_path):
    with registry(tmp_path) as serving:
        assert get(serving, "/v2/") == (200, b"")
        assert get(serving, "/v2/cold-start/manifests/1") == (200, b"{}")
        assert not serving.whole_at
        assert get(serving, BLOB) == (200, LAYER)
        for path in ("/v2/_catalog", "/v2/cold-start/manifests/2", f"/v2/cold-start/blobs/{MANIFEST}"):
            assert get(serving, path) == (404, b"")
    assert serving.sent == len(LAYER) + 2
    assert serving.whole_at


def test_connections_share_the_rate_and_an_idle_link_saves_none_up(tmp_path):
    with registry(tmp_path, rate=10 * len(LAYER)) as serving, ThreadPoolExecutor() as pool:
        time.sleep(0.1)
        began = time.monotonic()
        assert list(pool.map(get, [serving] * 2, [BLOB] * 2)) == [(200, LAYER)] * 2
        assert time.monotonic() - began >= 0.2


def test_another_user_of_the_node_gets_no_answer(tmp_path):
    assert os.getuid() == 0, "only root can act as a second user"
    script = 'exec 3<>/dev/tcp/127.0.0.1/$0 && printf "GET /v2/ HTTP/1.0\\r\\n\\r\\n" >&3; cat <&3'
    with registry(tmp_path) as serving:
        command = ["bash", "-c", script, str(serving.server_port)]
        own, other = (subprocess.run(command, user=user, cwd="/", capture_output=True) for user in (0, 65534))
    assert own.stdout.startswith(b"HTTP/1.1 200")
    assert other.stdout == b""
