"""The four cipher libraries are interchangeable."""

import pytest

from encryption.checks import MARKER, assert_stopped

pytestmark = pytest.mark.slow

OTHERS = ["boringssl", "libsodium", "cryptopp"]


def with_plug_in(library):
    return "libaesgcm.so", f"libaesgcm-{library}.so", "network.so"


@pytest.mark.parametrize(
    ("library", "settings"),
    [
        ("boringssl", {}),
        pytest.param("boringssl", {"AESGCM_THREADS": 3, "AESGCM_BITS": 128}, marks=pytest.mark.long),
        ("libsodium", {}),
        ("cryptopp", {}),
        pytest.param("libsodium", {"AESGCM_THREADS": 3}, marks=pytest.mark.long),
        pytest.param("cryptopp", {"AESGCM_THREADS": 3, "AESGCM_BITS": 128}, marks=pytest.mark.long),
    ],
    ids=str,
)
def test_each_talks_to_a_rank_that_uses_openssl(mpirun, library, settings):
    last = {"AESGCM_LIBRARY": library}
    run = mpirun("cases", "traffic", preload=with_plug_in(library), WATCH=1, last=last, **settings)
    assert run.status == 0, run.output
    assert [MARKER in frames for frames in run.files("frames")] == [False, False]
    assert [file.name for file in run.folder.glob("nonces.*")] == ["nonces.0"]  # OpenSSL's encryptions


@pytest.mark.parametrize("library", OTHERS)
def test_each_rejects_an_altered_chunk(mpirun, library):
    run = mpirun("cases", "traffic", preload=with_plug_in(library), AESGCM_LIBRARY=library, DAMAGE="body")
    assert_stopped(run, "a chunk from rank 0 failed authentication")


def test_one_that_is_not_loaded_is_refused(mpirun):
    run = mpirun("cases", "traffic", AESGCM_LIBRARY="cryptopp")
    assert_stopped(run, "AESGCM_LIBRARY is 'cryptopp', but its plug-in is not loaded")


def test_libsodium_refuses_short_keys(mpirun):
    settings = {"AESGCM_LIBRARY": "libsodium", "AESGCM_BITS": 128}
    run = mpirun("cases", "traffic", preload=with_plug_in("libsodium"), **settings)
    assert_stopped(run, "libsodium has only 256-bit keys")
