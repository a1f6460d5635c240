import pytest

from sites.cluster import user_home


@pytest.fixture(scope="module")
def home():
    with user_home() as folder:
        yield folder
