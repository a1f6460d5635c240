"""What `doctor` says when the site's Kubernetes cluster does not answer."""

import socket

import pytest

from as_user import hpcc_study, write_study

pytestmark = [pytest.mark.slow, pytest.mark.long]

KUBECONFIG = """current-context: site
clusters: [{name: site, cluster: {server: "http://ADDRESS"}}]
contexts: [{name: site, context: {cluster: site, namespace: team}}]
"""


def test_doctor_calls_no_pod_available_without_a_cluster(tmp_path):
    study = write_study(tmp_path, ["native", "pod"])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        (tmp_path / "config").write_text(KUBECONFIG.replace("ADDRESS", address))
        site = f'[kubernetes]\nkubeconfig = "config"\nregistry = "{address}/team"'
        (tmp_path / "site.toml").write_text(site)
        said = " ".join(hpcc_study("doctor", study, "--site", "site.toml", cwd=tmp_path, expect=1).split())
    assert "FAILED Kubernetes" in said and "not tried: rights, quotas" in said
    assert "runs on Kubernetes" in said and "available" not in said
