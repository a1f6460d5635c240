"""Slurm's own --container, with runc, for a user with no privilege."""

import re
import shutil

import pytest

from sites.cluster import HOME, site_cluster
from sites.user import User

pytestmark = [pytest.mark.slow, pytest.mark.long]

RUNC, NAME = "runc --rootless=true --root=/tmp", "%n.%u.%j.%s.%t"
OCI_CONF = f"""
RunTimeQuery="{RUNC} state {NAME}"
RunTimeKill="{RUNC} kill -a {NAME}"
RunTimeDelete="{RUNC} delete --force {NAME}"
RunTimeRun="{RUNC} run {NAME} -b %b"
"""


@pytest.mark.parametrize(("profiles", "nodes", "ppn"), [((), 1, 2), (("reserved-cores",), 2, 1)])
def test_slurm_oci_runs_only_where_slurm_starts_containers(home, profiles, nodes, ppn):
    shutil.copy(shutil.which("runc") or "/usr/sbin/runc", home)
    with site_cluster(home, *profiles) as site:
        user = User(site, "oci")
        user.write({"launcher": "srun"}, {"runtimes": ["native", "slurm-oci"]}, nodes=nodes, ppn=ppn)
        said = user.run("sweep", "--no-report", status=1)
        assert "ran on bare metal" in said and "oci.conf" in said and "Nothing was measured" in said

        site.shell(f'install {HOME}/runc /usr/bin && printf %s "$1" >/etc/slurm/oci.conf', OCI_CONF)
        said = user.run("runtimes", "check", "slurm-oci", "--site", "site.toml")
        assert f"one world: 2 ranks on {nodes} node(s)" in said and "in its image: yes" in said
        user.run("sweep", "--no-report")
        user.assert_all_ok()
        # Only a step that Slurm starts in the image can have hashed the image's libraries.
        (facts,) = user.results.glob("runs/*-slurm-oci/launch-facts.txt")
        path, found = re.search(r"(?m)^library\t(.*/libopenblas.*)\t(.*)", facts.read_text()).groups()
        assert site.user(f"sha256sum /scratch/node*/hpcc-study-*/image-*{path}").startswith(found)


def test_a_user_with_no_privilege_measures_cold_starts(home):
    shutil.copy(shutil.which("runc") or "/usr/sbin/runc", home)
    with site_cluster(home) as site:
        site.shell(f'install {HOME}/runc /usr/bin && printf %s "$1" >/etc/slurm/oci.conf', OCI_CONF)
        user = User(site, "cold")
        study = {
            "runtimes": ["native", "slurm-oci", "apptainer-bind"],
            "image": "small.def",
            "control": False,
        }
        user.write(
            {"launcher": "srun"}, study, benchmarks=["cold-pull-sized", "cold-file-sized"], size="1MiB"
        )
        user.run("sweep", "--no-report")
        user.assert_all_ok()
