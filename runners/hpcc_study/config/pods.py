"""What a runtime file says of a pod, and what a site file says of a Kubernetes cluster."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, PlainValidator

from hpcc_study.config.source import Model
from hpcc_study.config.values import Line, Lines, Seconds, Text
from hpcc_study.config.vary import as_word


def _registry(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+(:\d+)?(/[a-z0-9._-]+)*", text := text.rstrip("/")):
        raise ValueError(
            f'{text!r} is no registry. Write "HOST/PROJECT" or "HOST:PORT", with no https:// or tag.'
        )
    return text


Amounts = dict[str, Annotated[str, PlainValidator(as_word, json_schema_input_type=str | float)]]


class Pod(Model):
    """The settings of a runtime's pods."""

    image: Line | None = None
    """A Dockerfile to build, an image in any other form, or a reference. It needs glibc, bash, tar and
    util-linux. Default: the study's `pod_image`, or else the hybrid image."""
    runtime_class: Line | None = None
    """The pods' runtimeClassName."""
    host_network: bool = False
    """The pods' hostNetwork."""
    host_ipc: bool = False
    """The pods' hostIPC."""
    host_pid: bool = False
    """The pods' hostPID."""
    privileged: bool = False
    """Whether their containers are privileged."""
    limits: Amounts = {}
    """Resource limits, such as `cpu = "2"`. They add to the site's."""
    annotations: dict[str, Text] = {}
    """Annotations, such as the one that asks for a second network."""
    interface: Line | None = None
    """The interface that MPI uses. Default: the one that leads to the other pods."""
    nests_image: bool = False
    """The runtime's own tool starts the pod's image again, inside the pod. That needs `privileged`."""


HOST_POD = Pod(host_network=True, host_ipc=True, host_pid=True)


class Kubernetes(Model):
    """A Kubernetes cluster, which takes the place of Slurm."""

    registry: Annotated[Line, AfterValidator(_registry)]
    """Where the images are pushed, such as "registry.example.org/project".
    The nodes must be able to pull from it."""
    kubeconfig: Line | None = None
    """The file that says how to reach the cluster. In a pod with none, the pod's own account and namespace are used.
    Default: kubectl's own."""
    context: Line | None = None
    """The context in `kubeconfig`. Default: its current one."""
    namespace: Line | None = None
    """Where the pods run. Default: the context's."""
    pull_secret: Line | None = None
    """The name of the secret with which the nodes pull from the registry."""
    node_selector: dict[str, Text] = {}
    """The labels of the nodes to use."""
    tolerations: Lines = []
    """The keys of the taints that the pods tolerate."""
    requests: Amounts = {}
    """The resource requests of each pod, such as `{ cpu = "1", memory = "2Gi" }`."""
    limits: Amounts = {}
    """The resource limits of each pod."""
    user: Annotated[int, Field(ge=1, le=2**31 - 1)] = 1000
    """The id that the pods run as."""
    start_limit: Seconds = 300
    """How long a job waits for its pods to be scheduled and started. Default: "5m"."""
