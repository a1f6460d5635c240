"""The runtime that a pod runs, and the pod's image."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hpcc_study.config.pods import HOST_POD, Pod
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Site
from hpcc_study.provision.images import Image, build_image
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.resources import DEFINITIONS

NESTED_IMAGE = "/tmp/pod-root"  # A tool that runs in a pod gets a copy of the pod's own files as its image.


class PodDefaults(NamedTuple):
    image: str | None  # the study's
    allows_host_pods: bool


def pod_of(runtime: Runtime, allows_host_pods: bool) -> Pod:
    """A runtime that names no pod stands for bare metal, and gets the nearest that the cluster allows."""
    return runtime.spec.pod or (HOST_POD if allows_host_pods else Pod())


def in_pod(runtime: Runtime, defaults: PodDefaults, *, mpi: bool) -> Runtime:
    """Its programs and its MPI are those of the pod's image."""
    pod = pod_of(runtime, defaults.allows_host_pods)
    image = (
        pod.image or defaults.image or str(DEFINITIONS / ("hybrid.Dockerfile" if mpi else "bind.Dockerfile"))
    )
    keys = {"pod": pod.model_copy(update={"image": image}), "mpi": "image", "image": image}
    return replace(runtime, spec=runtime.spec.model_copy(update=keys))


def build_pod_image(
    runtime: Runtime, site: Site, toolchain: Toolchain, measured: Collection[str] = ()
) -> Image:
    """`runtime` comes from `in_pod`."""
    image = build_image(runtime, site, toolchain, measured)
    if not image or image.contents or (image.file and ".tar" not in image.file.suffixes):
        name = Path(runtime.spec.image or "").name
        raise runtime.source.error(["pod"], f"a pod cannot start from {name}. Remove 'image_format'.")
    return image
