"""kubectl, and crane for the registry. The same code drives a site's cluster and the embedded one."""

import os
import platform
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hpcc_study.config.pods import Kubernetes
from hpcc_study.console import say
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.provision.cache import may_build
from hpcc_study.provision.images import Image
from hpcc_study.provision.tools import find_tool
from hpcc_study.store.folder import Results

_SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class KubernetesError(StudyError):
    """A command failed, or the API server refused it."""


def folder_id(results: Results) -> str:
    return results.job_prefix.split("-")[1]


def selector(results: Results) -> str:
    return f"hpcc-study/folder={folder_id(results)}"


def reference_of(image: Image, settings: Kubernetes) -> str:
    return f"{settings.registry}/hpcc-study:{image.sha256[:16]}" if image.file else image.reference


@dataclass(frozen=True)
class Kubectl:
    settings: Kubernetes
    cache: Path
    env: Mapping[str, str] = field(default_factory=lambda: os.environ)
    enter: Sequence[str] = ()  # goes before every command

    def _tool(self, name: str, *, install: bool = True) -> str:
        return str(tool.path) if (tool := find_tool(name, self.cache, install=install)) else name

    def words(self, *, install: bool = True) -> list[str]:
        given = self.settings.model_dump(include={"kubeconfig", "context", "namespace"}, exclude_none=True)
        return [self._tool("kubectl", install=install), *(f"--{key}={value}" for key, value in given.items())]

    def _output(self, command: Sequence[str], text: str = "") -> str:
        done = subprocess.run(
            [*self.enter, *command], env=self.env, input=text, capture_output=True, errors="replace"
        )
        if done.returncode:
            raise KubernetesError(last_lines(done.stderr or done.stdout, 1).strip())
        return done.stdout

    def run(self, *arguments: str, text: str = "") -> str:
        return self._output([*self.words(), "--request-timeout=20s", *arguments], text)

    def crane(self, *arguments: str) -> str:
        return self._output([self._tool("crane"), *arguments])

    def remove_jobs(self, results: Results) -> int:
        """Returns how many of the folder's Jobs there were. Their pods go with them."""
        said = self.run(
            "delete", "jobs", f"--selector={selector(results)}", "--cascade=foreground", "--output=name"
        )
        return len(said.splitlines())

    def push(self, image: Image) -> None:
        """A tag is the hash of the image, so one that is there is not sent again."""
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
