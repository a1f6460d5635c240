"""Ask a Kubernetes API server through the official client, which must be on `sys.path` by then."""

import json
import os
import ssl
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hpcc_study.job.errors import JobError

Object = dict[str, Any]  # as the API server sends it

# A user's kuberc file could add options to kubectl's commands.
KUBECTL_VARIABLES = {"KUBERC": "off"}

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_REQUEST_SECONDS = 20
_DELETE_SECONDS = 60
_REFUSING = (400, 403, 404, 409, 422)


class ApiError(JobError):
    """A request failed. The message is one line."""


class RefusedError(ApiError):
    """The API server understood the request, and a policy, a quota or a lack of rights stands against it."""

    @property
    def is_by_quota(self) -> bool:
        return "exceeded quota" in str(self)  # Kubernetes has no code for it.


def one_line(text: object) -> str:
    return " ".join(str(text).split())


def _chosen_by_kubectl(kubectl: Sequence[str]) -> Object | None:
    """Return the context and cluster that kubectl uses, as the client merges several files in another way."""
    done = subprocess.run(
        [*kubectl, "config", "view", "--minify", "--output=json"],
        env=os.environ | KUBECTL_VARIABLES,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if not done.returncode:
        return dict(json.loads(done.stdout))
    if "KUBERNETES_SERVICE_HOST" in os.environ and len(kubectl) == 1:
        return None
    raise ApiError(one_line(done.stderr))


def _error_of(status: int, reason: str, body: bytes | None) -> ApiError:
    try:
        message = json.loads(body or b"")["message"]
    except (ValueError, KeyError, TypeError):
        return ApiError(one_line(reason))  # This came from a proxy, or from no server at all.
    return (RefusedError if status in _REFUSING else ApiError)(one_line(message))


class Api:
    """One namespace of a cluster. With no kubeconfig, a process in a pod uses that pod's credentials."""

    def __init__(
        self,
        kubectl: str,
        kubeconfig: str | None = None,
        context: str | None = None,
        namespace: str | None = None,
    ) -> None:
        from kubernetes import client, config
        from requests.utils import get_environ_proxies, select_proxy
        from urllib3 import disable_warnings
        from urllib3.util import create_urllib3_context

        self.kubectl = [kubectl]
        if kubeconfig:
            self.kubectl.append(f"--kubeconfig={kubeconfig}")
        if context:
            self.kubectl.append(f"--context={context}")
        settings, proxy = client.Configuration(), None
        chosen = _chosen_by_kubectl(self.kubectl)
        try:
            if chosen:
                used = chosen["contexts"][0]
                config.load_kube_config(
                    kubeconfig or os.environ.get("KUBECONFIG") or None, used["name"], settings
                )
                # The user may switch to another context while a job runs.
                self.kubectl.append(f"--context={used['name']}")
                self.namespace = namespace or used["context"].get("namespace") or "default"
                proxy = chosen["clusters"][0]["cluster"].get("proxy-url")
            else:
                config.load_incluster_config(settings)
                self.namespace = namespace or _OWN_NAMESPACE.read_text().strip()
            settings.proxy = proxy or select_proxy(settings.host, get_environ_proxies(settings.host))
            settings.retries = 1  # An idle connection may have been closed.
            connection = client.ApiClient(settings)
        except (config.ConfigException, OSError, ValueError) as error:
            raise ApiError(one_line(error)) from None
        self.kubectl.append(f"--namespace={self.namespace}")
        if settings.verify_ssl:
            # Python 3.13 asks for fields that the certificates of older clusters lack, and that kubectl does without.
            tls = create_urllib3_context()
            tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
            connection.rest_client.pool_manager.connection_pool_kw["ssl_context"] = tls
        else:
            disable_warnings()  # The kubeconfig asks for this.
        self._core, self._batch = client.CoreV1Api(connection), client.BatchV1Api(connection)
        self._rights = client.AuthorizationV1Api(connection)

    def _ask(self, request: Callable[..., Any], *arguments: object, **options: object) -> Object:
        from kubernetes.client import ApiException
        from urllib3.exceptions import HTTPError

        try:
            answer = request(*arguments, **options, _preload_content=False, _request_timeout=_REQUEST_SECONDS)
            return dict(json.loads(answer.data))
        except ApiException as error:
            raise _error_of(error.status, error.reason, error.body) from None
        except (HTTPError, OSError, ValueError) as error:
            raise ApiError(one_line(getattr(error, "reason", None) or error)) from None

    def _list(self, request: Callable[..., Any], **options: object) -> list[Object]:
        return list(self._ask(request, self.namespace, **options)["items"])

    def nodes(self, labels: Mapping[str, str]) -> list[Object]:
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        return list(self._ask(self._core.list_node, label_selector=selector)["items"])

    def pods(self, selector: str) -> list[Object]:
        return self._list(self._core.list_namespaced_pod, label_selector=selector)

    def quotas(self) -> list[Object]:
        return self._list(self._core.list_namespaced_resource_quota)

    def failures_to_create(self) -> list[Object]:
        """Return the events in which Jobs say that their pods were refused."""
        return self._list(self._core.list_namespaced_event, field_selector="reason=FailedCreate")

    def may(self, verb: str, resource: str, group: str = "", subresource: str = "") -> bool:
        asked = {"verb": verb, "resource": resource, "group": group, "subresource": subresource}
        review = {"spec": {"resourceAttributes": asked | {"namespace": self.namespace}}}
        return bool(self._ask(self._rights.create_self_subject_access_review, review)["status"]["allowed"])

    def try_pod(self, manifest: str) -> None:
        """Raise RefusedError if the cluster would refuse this pod. It makes none."""
        import yaml

        self._ask(self._core.create_namespaced_pod, self.namespace, yaml.safe_load(manifest), dry_run="All")

    def create_jobs(self, manifest: str) -> list[Object]:
        import yaml

        create = self._batch.create_namespaced_job
        return [self._ask(create, self.namespace, job) for job in yaml.safe_load_all(manifest)]

    def set_deadline(self, job: str, seconds: int) -> None:
        change = {"spec": {"activeDeadlineSeconds": seconds}}
        self._ask(self._batch.patch_namespaced_job, job, self.namespace, change)

    def remove_jobs(self, selector: str) -> int:
        """Delete these Jobs, wait until they are gone with their pods, and return how many there were."""
        jobs = self._list(self._batch.list_namespaced_job, label_selector=selector)
        left, end = jobs, time.monotonic() + _DELETE_SECONDS
        while left:
            if time.monotonic() > end:
                raise ApiError(f"the Job {left[0]['metadata']['name']} is still being deleted")
            for job in left:
                if "deletionTimestamp" not in job["metadata"]:
                    self._delete_job(job["metadata"]["name"])
            time.sleep(0.2)
            left = self._list(self._batch.list_namespaced_job, label_selector=selector)
        return len(jobs)

    def _delete_job(self, name: str) -> None:
        try:
            self._ask(
                self._batch.delete_namespaced_job, name, self.namespace, propagation_policy="Foreground"
            )
        except RefusedError:
            # It may have expired just now.
            if self._list(self._batch.list_namespaced_job, field_selector=f"metadata.name={name}"):
                raise
