"""The pods of a Kubernetes cluster. The job runs on the user's machine, beside the results.

Each runtime has one pod on each node. A launch's folder is copied into them, and what it writes is copied back.
The official client makes and watches the pods, and `kubectl exec` carries the bytes to and from them.
"""

import fcntl
import json
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from shlex import join, quote
from typing import TypedDict, cast

from hpcc_study.job.errors import JobError
from hpcc_study.job.nodes.base import Nodes, Ranks
from hpcc_study.job.nodes.pod_api import KUBECTL_VARIABLES, Api, ApiError, one_line
from hpcc_study.job.nodes.pod_jobs import Pod, PodJobs
from hpcc_study.job.nodes.pod_networks import SHOW_NETWORK, interface_to, plug_ins
from hpcc_study.job.nodes.pod_step import SSH_FILE, SSH_SCRIPT
from hpcc_study.job.placeholders import fill
from hpcc_study.job.plan import BUILD_FIRST

SWEEP_VARIABLE = "HPCC_STUDY_JOB_ID"  # A sweep sets it to the job's id.

_COPIES_AT_ONCE = 16
_CHECK_SECONDS = 10
_WRITTEN_HERE = ("launch.txt", "output.log")
_UNPACK = "tar -xPf - --no-same-owner --no-overwrite-dir --warning=no-timestamp"  # Each file keeps its path.


class RuntimeSettings(TypedDict):
    job: str
    files: list[str]
    interface: str | None
    nested_image: str | None  # where the pod gets a copy of its own files


class Settings(TypedDict):
    library: str  # the folder of the client
    api: dict[str, str]  # the arguments of `Api`
    folder: str  # the id of the results folder
    selector: str
    manifest: str  # from the results folder
    start_limit: int
    python: str
    runtimes: dict[str, RuntimeSettings]  # The baseline comes first.
    variables: list[str]  # Those whose NAME= begins with one of these reach the pods.
    mpirun: list[str]  # further arguments, with placeholders


def _end_with_input() -> None:
    """A sweep holds our standard input open, so that we end with it even if it is killed."""
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


class PodNodes(Nodes):
    can_share_keys = False

    def __init__(self, results: Path, count: int, settings: Mapping[str, object]) -> None:
        super().__init__(results, count, settings)
        self._own = cast(Settings, settings)
        self._logs, self.task = results / "logs", 0
        self.baseline = next(iter(self._own["runtimes"]))
        self._jobs: PodJobs | None = None
        self._pods: dict[str, list[Pod]] = {}
        self._interfaces: dict[str, str] = {}
        self._in_pods: set[Path] = set()  # the launches' folders
        # One job at a time works for a folder. It takes the next number.
        self._logs.mkdir(exist_ok=True)
        self._lock = (self._logs / ".lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.job_id = int(os.environ.get(SWEEP_VARIABLE, 1))
        while (self._logs / f"{self.job_id}.time").exists():
            self.job_id += 1

    def unique_name(self) -> str:
        return f"{self._own['folder']}-{self.job_id}"

    def group(self, runtime: str) -> str:
        return runtime

    @contextmanager
    def _noting_the_reason(self) -> Iterator[None]:
        try:
            yield
        except JobError as error:
            (self._logs / f"{self.job_id}.state").write_text(f"ended: {error}\n")
            raise

    def start(self, environment: dict[str, str]) -> None:
        if SWEEP_VARIABLE in os.environ:
            threading.Thread(target=_end_with_input, daemon=True).start()
        with self._noting_the_reason():
            self._start_pods()
            self._write_steps()
            self._describe_networks(self._fill_pods())

    def _start_pods(self) -> None:
        if not Path(self._own["library"]).is_dir():
            raise JobError(f"the Kubernetes client is missing: {BUILD_FIRST}")
        sys.path.insert(0, self._own["library"])
        try:
            self._api = Api(**self._own["api"])
        except ApiError as error:
            raise JobError(f"the cluster cannot be reached: {error}") from None
        self._scratch = Path(tempfile.mkdtemp(prefix="hpcc-study-"))
        self._jobs = PodJobs(self._api, self._own["selector"], self.events)
        manifest = (self.results / self._own["manifest"]).read_text()
        by_job = self._jobs.start(manifest, self.count, self._own["start_limit"])
        self._pods = {runtime: by_job[each["job"]] for runtime, each in self._own["runtimes"].items()}
        self.node_list = ",".join(pod.host for pod in self._pods[self.baseline])
        for runtime, pods in self._pods.items():
            if ",".join(pod.host for pod in pods) != self.node_list:
                raise JobError(f"the pods of {runtime} are not on the nodes {self.node_list}")

    def _write_steps(self) -> None:
        (self._scratch / "pod_step.py").write_bytes(pkgutil.get_data(__name__, "pod_step.py") or b"")
        for runtime, pods in self._pods.items():
            table = {
                "kubectl": self._api.kubectl,
                "kubectl_variables": KUBECTL_VARIABLES | {"TMPDIR": str(self._scratch)},
                "pods": [pod._asdict() for pod in pods],
                "variables": ["HPCC_STUDY_", "OMP_", "MKL_", *self._own["variables"]],
            }
            (self._scratch / f"{runtime}.json").write_text(json.dumps(table))

    def _step(self, runtime: str, *arguments: str) -> list[str]:
        files = self._scratch / "pod_step.py", self._scratch / f"{runtime}.json"
        return [self._own["python"], "-I", "-S", *map(str, files), *arguments]

    def _in_pod(self, pod: Pod, script: str) -> str:
        return join([*self._api.kubectl, "exec", "--stdin", pod.name, "--", "bash", "-c", script])

    def _run_together(self, lines: Sequence[str], failure: str) -> None:
        """Run these lines of bash on this machine, several at a time, and check the pods while they take long."""
        waiting = deque(lines)
        running: deque[subprocess.Popen[bytes]] = deque()
        with self._noting_the_reason(), tempfile.TemporaryFile("a+", errors="replace") as log:
            try:
                while waiting or running:
                    while waiting and len(running) < _COPIES_AT_ONCE:
                        process = subprocess.Popen(
                            ["bash", "-o", "pipefail", "-c", waiting.popleft()],
                            env={**os.environ, **KUBECTL_VARIABLES, "BASH_ENV": ""},
                            stdin=subprocess.DEVNULL,
                            stderr=log,
                            process_group=0,
                        )
                        running.append(process)
                    self.events.wait(lambda: running[0].poll() is not None, _CHECK_SECONDS)
                    if running[0].returncode != 0:
                        self.check()
                    if running[0].returncode is not None and running.popleft().returncode:
                        log.seek(0)
                        raise JobError(f"{failure}: {one_line(log.read(500))}")
            finally:
                for process in running:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()

    def _fill_pods(self) -> dict[str, str]:
        """Copy each runtime's files into its pods. Return what its first pod shows of its network."""
        program, python, lines = self.results / "slurm_scripts/job.pyz", self._own["python"], []
        for runtime, each in self._own["runtimes"].items():
            files = [str(program), *each["files"]]
            pack = join(["tar", "-cPf", "-", *files, "--no-recursion", str(self._logs)])
            steps = [_UNPACK, f"{quote(python)} -I -S -c ''", f"echo {quote(SSH_SCRIPT)} >{SSH_FILE}"]
            if nested := each["nested_image"]:
                steps.append(f"cp --archive --one-file-system / {nested}")
            script = " && ".join([*steps, f"{{ {SHOW_NETWORK}; }}"])
            for node, pod in enumerate(self._pods[runtime]):
                shown = self._scratch / f"{runtime}.network-{node}"
                lines.append(f"{pack} | {self._in_pod(pod, script)} >{quote(str(shown))}")
        self._run_together(lines, "the pods, whose image must have bash, tar and glibc, could not be filled")
        return {runtime: (self._scratch / f"{runtime}.network-0").read_text() for runtime in self._pods}

    def _describe_networks(self, shown: Mapping[str, str]) -> None:
        plug_in = plug_ins([*shown.values(), *(pods[0].annotations for pods in self._pods.values())])
        rows = []
        for runtime, pods in self._pods.items():
            named, found = (
                self._own["runtimes"][runtime]["interface"],
                interface_to(pods[-1].address, shown[runtime]),
            )
            self._interfaces[runtime] = named or found.name
            network = "the host's network" if pods[0].host_network else f"the pod network, by {plug_in}"
            rows.append(f"network\t{runtime}\t{network}: {named or f'{found.name}, MTU {found.mtu}'}\n")
        (self._logs / f"{self.job_id}.networks").write_text("".join(rows))

    def on_every_node(self, runtime: str, command: Sequence[str]) -> list[list[str]]:
        return [self._step(runtime, "agent", str(node), *command) for node in range(self.count)]

    def on_one_node(self, runtime: str, node: int, command: Sequence[str]) -> list[str]:
        return self._step(runtime, "one", str(node), *command)

    def placeholders(self, runtime: str, ppn: int) -> dict[str, str]:
        return {
            "hosts": ",".join(f"{pod.address}:{ppn}" for pod in self._pods[runtime]),
            "agent": f"bash {SSH_FILE}",
            "interface": self._interfaces[runtime],
        }

    def launcher(self, ranks: Ranks) -> list[str]:
        if not ranks.mpi_launcher:
            return self._step(ranks.runtime, "copies", str(ranks.ppn))
        values = self.placeholders(ranks.runtime, ranks.ppn)
        own = [fill(word, values) for word in self._own["mpirun"]]
        return self._step(ranks.runtime, "mpi", "mpirun", *ranks.mpi_launcher[1:], *own, *ranks.mpi_options)

    def copy_in(self, runtime: str, folder: Path) -> None:
        pack = join(["tar", "-cPf", "-", str(folder)])
        lines = [f"{pack} | {self._in_pod(pod, _UNPACK)}" for pod in self._pods[runtime]]
        self._run_together(lines, "the launch's folder could not be copied into its pods")
        self._in_pods.add(folder)

    def copy_out(self, runtime: str, folder: Path) -> None:
        """Move a launch's folder out of its pods. Of files with one name, that of the earliest node is kept."""
        if folder not in self._in_pods:
            return
        self._in_pods.remove(folder)
        place, failure = quote(str(folder)), "the launch's output could not be copied from its pods"
        left_out = join(f"--exclude=./{name}" for name in _WRITTEN_HERE)
        # tar ends with 1 if a file changed while it was read.
        pack = f"cd {place} && {{ tar -cf - {left_out} . || (($? == 1)); }} && {{ rm -rf {place} || true; }}"
        unpack = f"tar -C {place} --no-same-owner --warning=no-timestamp -x"
        first, *others = (self._in_pod(pod, pack) for pod in self._pods[runtime])
        archives = [quote(str(self._scratch / f"node-{node}.tar")) for node in range(1, self.count)]
        fetches = [f"{other} >{archive}" for other, archive in zip(others, archives, strict=True)]
        self._run_together([f"{first} | {unpack} -f -", *fetches], failure)
        if archives:
            merge = f'for file in {" ".join(archives)}; do {unpack} --skip-old-files -f "$file" || exit; done'
            self._run_together([merge], failure)

    def check(self) -> None:
        if self._jobs:
            with self._noting_the_reason():
                self._jobs.check()

    def stop(self) -> None:
        if not self._jobs:
            return
        try:
            self._jobs.remove()
        except ApiError as error:
            print(f"hpcc-study: the pods stay until their deadline: {error}", file=sys.stderr)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def cancel(self) -> None:
        self.stop()
        os.kill(os.getpid(), signal.SIGKILL)
