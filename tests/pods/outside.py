"""A Kubernetes cluster and a registry that the command under test did not start, and an account in one namespace."""

import json
from contextlib import contextmanager

from hpcc_study.config.site import Cluster, Site
from hpcc_study.executors import embedded
from hpcc_study.provision.system import ensure_packages, known_needs
from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import DEFINITIONS, default_cache
from outside_slurm import Outside, wait_for

REGISTRY = "10.77.0.254:5001"
SET_UP = """
export KUBECONFIG=/run/cluster/kubernetes/admin.conf
mkdir "/run/cluster/kubernetes/registries/$1"
echo "[host.\\"http://$1\\"]" >"/run/cluster/kubernetes/registries/$1/hosts.toml"
echo "{version: 0.1, storage: {filesystem: {rootdirectory: /run/registry}}, http: {addr: '$1'}}" >/run/registry.yml
setsid -f docker-registry serve /run/registry.yml &>/dev/null
{
  kubectl create namespace team
  kubectl label namespace team pod-security.kubernetes.io/enforce=restricted
  kubectl --namespace=team create serviceaccount user
  kubectl --namespace=team create rolebinding user --clusterrole=edit --serviceaccount=team:user
} >&2
kubectl --namespace=team create token user
"""
# The API server sends its authority's certificate with its own. /var/run leads to the cluster's private /run.
ACCOUNT = """
mkdir -p /run/secrets/kubernetes.io/serviceaccount
cd /run/secrets/kubernetes.io/serviceaccount
printf %s "$1" >token
printf team >namespace
openssl s_client -showcerts -connect 10.77.0.1:6443 </dev/null 2>/dev/null | sed -n '/BEGIN CERT/,/END CERT/p' >ca.crt
"""


class Kubernetes(Outside):
    def admin(self, *arguments, **options):
        kubectl = "kubectl", "--kubeconfig=/run/cluster/kubernetes/admin.conf", "--cache-dir=/run/tmp/kube"
        return self.run(*kubectl, "--namespace=team", *arguments, **options).stdout

    def ours(self):
        kinds = "jobs,pods,services,configmaps,secrets"
        return self.admin(
            "get", kinds, "-A", "-l", "app.kubernetes.io/managed-by=hpcc-study", "-o", "name"
        ).split()

    def act_as_a_pod(self):
        """Write the files that a pod of the account has, and return its variables."""
        self.shell(ACCOUNT, self.admin("create", "token", "user").strip())
        return {"KUBERNETES_SERVICE_HOST": "10.77.0.1", "KUBERNETES_SERVICE_PORT": "6443"}

    def signal_api_server(self, name):
        """Only this cluster's processes are in sight."""
        self.shell('kill "-$1" $(pgrep -x kube-apiserver)', name)


@contextmanager
def outside_kubernetes(kubeconfig):
    known_needs()["registry"] = {"test": "command -v docker-registry", "apt": ["docker-registry"]}
    ensure_packages(["registry"])
    find_tool("kubectl", default_cache())
    shape = Cluster(Site(), 1, 2, 1, 2 << 30, 2, None, 2, "embedded")
    with embedded.running(shape, [str(DEFINITIONS / "services/kubernetes.sh")]) as inside:
        assert not inside.failed_services()
        cluster = Kubernetes(inside.enter, inside.env | {"KUBECACHEDIR": "/run/tmp/kube"})
        server = {"server": "https://10.77.0.1:6443", "insecure-skip-tls-verify": True}
        settings = {
            "clusters": [{"name": "site", "cluster": server}],
            "users": [{"name": "user", "user": {"token": cluster.shell(SET_UP, REGISTRY).strip()}}],
            "contexts": [
                {"name": "site", "context": {"cluster": "site", "user": "user", "namespace": "team"}}
            ],
        }
        kubeconfig.write_text(
            json.dumps(settings | {"apiVersion": "v1", "kind": "Config", "current-context": "site"})
        )
        wait_for(lambda: "default" in cluster.admin("get", "serviceaccounts"))
        try:
            yield cluster
        finally:
            cluster.stop()
