"""The official client and kubectl, against a stand-in API server on the loopback that says what ours cannot."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from hpcc_study.config.pods import Kubernetes, Pod
from hpcc_study.executors.kubernetes.commands import Access, KubernetesError
from hpcc_study.executors.kubernetes.discover import why_refused
from hpcc_study.resources import default_cache

pytestmark = pytest.mark.slow

DENIAL = 'admission webhook "validate.kyverno.svc" denied the request: \n\nresource Pod was blocked\n\nno-host:\n  a: b\n'


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(f"{self.command} {urlsplit(self.path).path}")
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        self.answer(self.server.status, {"kind": "Status", "message": self.server.message})

    def do_GET(self):
        self.answer(200, {"items": [{"metadata": {"name": name}} for name in self.server.jobs]})

    def do_DELETE(self):
        self.server.jobs.remove(urlsplit(self.path).path.rpartition("/")[2])
        self.answer(200, {})

    def log_message(self, *_):
        pass


def write_config(file, name, port):
    config = {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": f"http://127.0.0.1:{port}"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "namespace": name}}],
    }
    file.write_text(json.dumps(config))
    return str(file)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.jobs = [], ["one", "two"]
        monkeypatch.setenv("KUBECONFIG", write_config(tmp_path / "config", "team", running.server_port))
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def access():
    return Access(Kubernetes(registry="127.0.0.1:1/team"), default_cache())


@pytest.mark.parametrize("status", [400, 403])
def test_a_refusal_of_several_lines_is_shown_whole(server, status):
    server.status, server.message = status, DENIAL
    assert why_refused(access(), Pod()).endswith("denied the request: resource Pod was blocked no-host: a: b")


def test_a_failing_server_is_no_refusal(server):
    server.status, server.message = 500, "etcd is away"
    with pytest.raises(KubernetesError, match="does not answer: etcd is away"):
        why_refused(access(), Pod())


def test_a_kuberc_cannot_cancel_a_delete(server, tmp_path, monkeypatch):
    defaults = [{"command": "delete", "options": [{"name": "interactive", "default": "true"}]}]
    preferences = {"apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference", "defaults": defaults}
    (tmp_path / "kuberc").write_text(json.dumps(preferences))
    monkeypatch.setenv("KUBERC", str(tmp_path / "kuberc"))
    assert access().api.remove_jobs("a=b") == 2
    assert server.jobs == []


def test_of_several_kubeconfigs_the_first_chooses_the_context_as_for_kubectl(server, tmp_path, monkeypatch):
    other = write_config(tmp_path / "other", "other", server.server_port)
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'config'}:{other}")
    api = access().api
    api.pods("a=b")
    assert server.asked[-1] == "GET /api/v1/namespaces/team/pods"
    assert api.kubectl[1:] == ["--context=team", "--namespace=team"]
