import fcntl
import shutil

import pytest

from hpcc_study.resources import default_cache
from sites.cluster import copy_checkout, site_cluster


@pytest.fixture(scope="module")
def home():
    """The user's home folder, with the suite set up. It is kept, so that tools and images are fetched once."""
    (folder := default_cache() / "tests" / "site-home").mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for old in [folder / ".cache/hpcc-study/probes", *folder.glob("work-*")]:
            shutil.rmtree(old, ignore_errors=True)
        copy_checkout(folder)
        with site_cluster(folder) as site:
            site.user("make -C hpcc-study setup")
        yield folder
