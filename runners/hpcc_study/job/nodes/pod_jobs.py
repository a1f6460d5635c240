"""Start, watch and remove the Kubernetes Jobs that hold a job's pods."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from hpcc_study.job.errors import JobError
from hpcc_study.job.events import Events
from hpcc_study.job.nodes.pod_api import Api, ApiError, Object, RefusedError, one_line

_API_SECONDS = 30  # A restarting API server is waited for so long.
_PULL_SECONDS = 60  # The kubelet tries again after 10 s and 20 s more.
_POLL_SECONDS = 0.3
_FAILURES_SECONDS = 3
_SPARE_SECONDS = 300  # While the job lives, its Jobs' deadline stays this far ahead.
_PULL_FAILED = ("ErrImagePull", "ImagePullBackOff", "RegistryUnavailable")
_NO_IMAGE = ("InvalidImageName", "ErrImageNeverPull")


class Pod(NamedTuple):
    name: str
    job: str
    host: str
    address: str
    phase: str
    has_ended: bool
    reason: str  # why its container waits or has ended
    message: str
    annotations: str
    host_network: bool

    @classmethod
    def of(cls, found: Object) -> "Pod":
        metadata, spec, status = found["metadata"], found["spec"], found["status"]
        states = [state for each in status.get("containerStatuses", []) for state in each["state"].values()]
        conditions = [
            c for c in status.get("conditions", []) if c["type"] in ("DisruptionTarget", "PodScheduled")
        ]
        return cls(
            metadata["name"],
            metadata["labels"]["hpcc-study/pods"],
            spec.get("nodeName", ""),
            status.get("podIP", ""),
            status["phase"],
            "deletionTimestamp" in metadata or status["phase"] in ("Failed", "Succeeded"),
            states[0].get("reason", "") if states else status.get("reason", ""),
            one_line(" ".join(each.get("message", "") for each in (status, *conditions, *states)))[:500],
            " ".join(metadata.get("annotations", {})),
            spec.get("hostNetwork", False),
        )

    @property
    def runs(self) -> bool:
        return self.phase == "Running" and bool(self.address)

    @property
    def problem(self) -> str:
        """What stands in its way, as far as that is known."""
        if self.has_ended:
            said = self.message or self.reason or "no reason is given"
            return f"the pod {self.name} was evicted, deleted or ended on {self.host}: {said}"
        if self.reason in (*_PULL_FAILED, *_NO_IMAGE):
            return f"{self.host} cannot pull the image of the pod {self.name}: {self.message}"
        if self.reason.endswith("Error"):
            return f"the pod {self.name} cannot start on {self.host}: {self.message}"
        return "" if self.host else f"the pod {self.name} cannot be scheduled: {self.message}"

    @property
    def is_lost(self) -> bool:
        return self.has_ended or self.reason in _NO_IMAGE or self.reason.endswith("Error")


class PodJobs:
    """The Jobs that carry one label. There is one for each runtime, with a pod on each node."""

    def __init__(self, api: Api, selector: str, events: Events) -> None:
        self.api, self.selector, self.events = api, selector, events
        self._running: set[str] = set()
        self._api_is_lost = False
        self._removed = threading.Event()

    def _pods(self) -> list[Pod]:
        """Return the pods in the order of their nodes. Raise JobError if one of them can never run again."""
        began = self.events.now()
        while True:
            try:
                pods = sorted(map(Pod.of, self.api.pods(self.selector)), key=lambda pod: pod.host)
                break
            except RefusedError as error:
                raise JobError(f"the cluster does not list the pods: {error}") from None
            except ApiError as error:
                if self._api_is_lost or self.events.now() - began > _API_SECONDS:
                    self._api_is_lost = True
                    raise JobError(f"the API server does not answer: {error}") from None
                self.events.wait(lambda: False, 1)
        if lost := [pod for pod in pods if pod.is_lost]:
            raise JobError(max(lost, key=lambda pod: bool(pod.message)).problem)
        return pods

    def start(self, manifest: str, nodes: int, limit: int) -> dict[str, list[Pod]]:
        """Create the Jobs, and return the pods of each once all of them run."""
        try:
            self.api.remove_jobs(self.selector)  # A job that was killed may have left some.
            began = self.events.now()
            jobs = self.api.create_jobs(manifest)
        except RefusedError as error:
            raise JobError(f"the cluster refuses a Job: {error}") from None
        except ApiError as error:
            raise JobError(f"the API server does not answer: {error}") from None
        deadlines = {job["metadata"]["name"]: job["spec"]["activeDeadlineSeconds"] for job in jobs}
        threading.Thread(target=self._keep_alive, args=(deadlines, began), daemon=True).start()
        pods = self._wait(jobs, nodes * len(jobs), limit)
        self._running = {pod.name for pod in pods}
        return {name: [pod for pod in pods if pod.job == name] for name in deadlines}

    def _wait(self, jobs: list[Object], count: int, limit: int) -> list[Pod]:
        began = failures_read = self.events.now()
        failing_since: dict[str, float] = {}
        while True:
            pods, now = self._pods(), self.events.now()
            if sum(pod.runs for pod in pods) == count:
                return pods
            for pod in pods:
                if (
                    pod.reason in _PULL_FAILED
                    and now - failing_since.setdefault(pod.name, now) > _PULL_SECONDS
                ):
                    raise JobError(pod.problem)
            if len(pods) < count and now - failures_read > _FAILURES_SECONDS:
                failures_read = now
                self._raise_refusal({job["metadata"]["uid"] for job in jobs})
            if now - began > limit:
                problem = next((pod.problem for pod in pods if pod.problem), "some pods have not started")
                raise JobError(f"after {limit} s, {problem}")
            self.events.wait(lambda: False, _POLL_SECONDS)

    def _raise_refusal(self, jobs: set[str]) -> None:
        """A Job whose pods a quota or a policy refuses says so only in an event."""
        failures = []
        with suppress(ApiError):
            failures = [e for e in self.api.failures_to_create() if e["involvedObject"].get("uid") in jobs]
        if failures:
            raise JobError(f"the cluster refuses a pod: {one_line(failures[-1]['message'])}")

    def _keep_alive(self, deadlines: dict[str, int], began: float) -> None:
        while not self._removed.wait(_SPARE_SECONDS / 20):
            deadlines = self.extend(deadlines, self.events.now() - began)

    def extend(self, deadlines: Mapping[str, int], age: float) -> dict[str, int]:
        """Move each deadline that is near, since no plan knows how long the copies take. Return the deadlines."""
        moved = dict(deadlines)
        for job, seconds in deadlines.items():
            if seconds < age + _SPARE_SECONDS:
                with suppress(ApiError):  # The next call tries again.
                    self.api.set_deadline(job, later := int(age) + 2 * _SPARE_SECONDS)
                    moved[job] = later
        return moved

    def check(self) -> None:
        """Raise JobError if a pod no longer runs."""
        if gone := self._running - {pod.name for pod in self._pods() if pod.runs}:
            raise JobError(f"the pod {min(gone)} is gone: it was evicted or deleted")

    def remove(self) -> None:
        self._removed.set()
        if not self._api_is_lost:
            self.api.remove_jobs(self.selector)
