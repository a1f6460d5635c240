import pytest

from collect.test_importing import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
