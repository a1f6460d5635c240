"""A study that root packs here runs at a site with another system, another user and no network."""

import shutil
import subprocess

import pytest

from as_user import hpcc_study, table, write_study
from hpcc_study.provision.cache import cached, digest
from hpcc_study.resources import DEFINITIONS, default_cache
from sites.cluster import USER, site_cluster

SITE = """
modules = ["openmpi", "openblas"]
mpi = "openmpi5"

[build]
blas = "-L/opt/apps/openblas-openmp/lib -lopenblas"
base_image = "{base}"
"""


def base_like_the_sites():
    packages = subprocess.check_output(["bash", DEFINITIONS / "image/packages.sh"], text=True).strip()

    def make(folder):
        command = ["unshare", "--mount", "mmdebstrap", "--quiet", "--variant=apt", "--skip=output/dev"]
        command += [f"--include={packages}", "--dpkgopt=force-unsafe-io"]
        subprocess.run([*command, "trixie", folder / "base.tar"], check=True)

    folder = default_cache() / "tests" / f"trixie-base-{digest([packages])}"
    return cached(folder, "Making a base system", make) / "base.tar"


@pytest.mark.slow
@pytest.mark.long
def test_a_packed_study_runs_to_a_report(tmp_path):
    (laptop := tmp_path / "laptop").mkdir()
    (home := tmp_path / "home").mkdir()
    shutil.chown(home, USER, USER)
    runtimes = ["native", "apptainer-bind", "apptainer-hybrid"]
    write_study(laptop, runtimes, top="repetitions = 2").rename(laptop / "mine.toml")
    (laptop / "site.toml").write_text(SITE.format(base=base_like_the_sites()))
    hpcc_study("pack", "mine.toml", "--site", "site.toml", "--out", home / "mine.pack", cwd=laptop)
    (home / "mine.pack").chmod(0o644)

    with site_cluster(home, online=False) as site:
        assert "default" not in site.user("ip route")
        site.shell("rm /usr/bin/python3*")
        assert "hpcc-study sweep mine" in site.user("sh mine.pack")
        site.user("cd hpcc-study-mine && .venv/bin/hpcc-study doctor mine && make sweep STUDY=mine")

    results = home / "hpcc-study-mine/results/mine"
    runs = [(row["runtime"], row["status"]) for row in table(results / "runs.csv")]
    assert sorted(runs) == sorted((runtime, "ok") for runtime in runtimes * 2)
    assert "apptainer-hybrid" in (results / "report/report.html").read_text()
