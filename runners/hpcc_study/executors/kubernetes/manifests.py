"""The Jobs that hold a job script's pods."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcc_study.config.pods import Kubernetes, Pod
from hpcc_study.executors.job_script import template
from hpcc_study.executors.kubernetes.commands import reference_of
from hpcc_study.provision.cache import digest
from hpcc_study.provision.runtimes import BuiltRuntime

# An image has files of its own in these, which a volume there would hide.
_SYSTEM_FOLDERS = ("bin", "etc", "lib", "opt", "run", "usr", "var")


class RuntimePods(NamedTuple):
    """One pod on each node, for one runtime."""

    runtime: str
    name: str
    spec: Pod
    image: str = "not-built-yet"
    files: Sequence[str] = ()  # They are copied in, to the paths that they have here.
    folders: Sequence[str] = ()  # the volumes that take them


def pods_name(folder: str, runtime: str) -> str:
    """Kubernetes allows few characters in a name, so a hash keeps similar ones apart."""
    plain = re.sub("[^a-z0-9]+", "-", runtime.lower())[:28].strip("-")
    return f"hpcc-{folder}-{plain}" if plain == runtime else f"hpcc-{folder}-{plain}-{digest([runtime])[:4]}"


def _volumes(paths: Iterable[str], pod: Pod) -> list[str]:
    parts = (Path(path).parts for path in paths)
    tops = {str(Path(*each[: 4 if each[1] in _SYSTEM_FOLDERS else 2])) for each in parts}
    return sorted(tops | ({"/tmp"} if pod.host_ipc else {"/tmp", "/dev/shm"}))


def built_pods(
    folder: str, built: BuiltRuntime, settings: Kubernetes, shared: Iterable[str], results: str
) -> RuntimePods:
    """Describe a runtime's pods. `shared` names the files that every runtime's pods get."""
    pod = built.runtime.spec.pod
    assert pod and built.pod_image
    files = [mount.source for mount in built.mounts if mount.source not in built.runtime.spec.mounts]
    files += [str(built.tool.path.parents[1])] if built.tool else []
    files = sorted({*files, *shared, *map(str, built.runtime.own_files)})
    name, image = built.runtime.name, reference_of(built.pod_image, settings)
    return RuntimePods(name, pods_name(folder, name), pod, image, files, _volumes([*files, results], pod))


def jobs_text(pods: Sequence[RuntimePods], settings: Kubernetes, **values: object) -> str:
    return template("pods.yaml.j2").render(pods=pods, site=settings, is_trial=False, **values)


def trial_pod(pod: Pod, settings: Kubernetes) -> str:
    """A pod like those of a Job, for the API server to judge in a dry run."""
    pods = [
        RuntimePods("trial", "hpcc-study-trial", pod, f"{settings.registry}/hpcc-study:trial", (), ["/tmp"])
    ]
    return template("pods.yaml.j2").render(pods=pods, site=settings, is_trial=True)
