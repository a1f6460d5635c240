"""Reach a cluster and its registry. The same code drives a site's cluster and the embedded one."""

import json
import os
import platform
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hpcc_study.config.pods import Kubernetes
from hpcc_study.console import say
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.job.nodes.pod_api import KUBECTL_VARIABLES, Api, ApiError, RefusedError
from hpcc_study.provision.cache import may_build
from hpcc_study.provision.images import Image
from hpcc_study.provision.libraries import fetch_library
from hpcc_study.provision.tools import find_tool
from hpcc_study.store.folder import Results

_SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_VERSION_SECONDS = 20


class KubernetesError(StudyError):
    """A command failed, or the API server refused it."""


def folder_id(results: Results) -> str:
    return results.job_prefix.split("-")[1]


def selector(results: Results) -> str:
    return f"hpcc-study/folder={folder_id(results)}"


def reference_of(image: Image, settings: Kubernetes) -> str:
    return f"{settings.registry}/hpcc-study:{image.sha256[:16]}" if image.file else image.reference


@contextmanager
def needing_an_answer() -> Iterator[None]:
    """Turn a request that fails into an error for the user."""
    try:
        yield
    except RefusedError as error:
        raise KubernetesError(f"Kubernetes refuses a request: {error}") from None
    except ApiError as error:
        raise KubernetesError(
            f"Kubernetes does not answer: {str(error).rstrip('.?')}. Check 'kubeconfig' and 'context' under "
            "[kubernetes] in the site file."
        ) from None


@dataclass(frozen=True)
class Access:
    settings: Kubernetes
    cache: Path
    env: Mapping[str, str] = field(default_factory=lambda: os.environ)
    enter: Sequence[str] = ()  # goes before every command

    def _tool(self, name: str, *, install: bool = True) -> str:
        return str(tool.path) if (tool := find_tool(name, self.cache, install=install)) else name

    def api_arguments(self, *, install: bool = True) -> dict[str, str]:
        """Return the arguments of `Api`. With `install`, fetch what it needs."""
        if install:
            fetch_library("kubernetes", self.cache)
        given = self.settings.model_dump(include={"kubeconfig", "context", "namespace"}, exclude_none=True)
        return {"kubectl": self._tool("kubectl", install=install), **given}

    @cached_property
    def api(self) -> Api:
        """Only a site's cluster can be reached from this process. The embedded one has a network of its own."""
        return Api(**self.api_arguments())

    def _output(self, command: Sequence[str]) -> str:
        done = subprocess.run(
            [*self.enter, *command],
            env={**self.env, **KUBECTL_VARIABLES},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        if done.returncode:
            raise KubernetesError(last_lines(done.stderr or done.stdout, 1).strip())
        return done.stdout

    def version(self) -> str:
        """Return the API server's version. It asks by kubectl, which also reaches the embedded cluster."""
        given = self.api_arguments()
        kubectl = [given.pop("kubectl"), *(f"--{key}={value}" for key, value in given.items())]
        said = self._output(["timeout", str(_VERSION_SECONDS), *kubectl, "get", "--raw=/version"])
        return str(json.loads(said)["gitVersion"]).removeprefix("v")

    def crane(self, *arguments: str) -> str:
        return self._output([self._tool("crane"), *arguments])

    def remove_jobs(self, results: Results) -> int:
        """Delete the folder's Jobs with their pods, and return how many there were."""
        with needing_an_answer():
            return self.api.remove_jobs(selector(results))

    def push(self, image: Image) -> None:
        """Send an image to the registry, unless it is there. Its tag is its hash."""
        if not image.file:
            return
        reference = reference_of(image, self.settings)
        try:
            self.crane("manifest", reference)
        except KubernetesError:
            may_build(what := f"Pushing {image.file.name} to {reference}")
            say(f"{what} ...")
            self._send(image.file, reference)

    def _send(self, file: Path, reference: str) -> None:
        machine, layer = _ARCHITECTURES.get(platform.machine(), platform.machine()), f"{reference}-files"
        try:
            self.crane("append", "--oci-empty-base", f"--new_layer={file}", f"--new_tag={layer}")
            self.crane(
                "mutate",
                f"--set-platform=linux/{machine}",
                f"--env=PATH={_SEARCH_PATH}",
                f"--tag={reference}",
                layer,
            )
        except KubernetesError as error:
            raise KubernetesError(
                f"The registry did not take {reference}: {error}\nCheck 'registry' under [kubernetes] in the site "
                f"file, and log in with '{self._tool('crane')} auth login'."
            ) from None
