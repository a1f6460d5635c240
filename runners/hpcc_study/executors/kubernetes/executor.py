"""Run launches in pods, on the site's Kubernetes cluster or on the embedded one."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from shlex import join, quote

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster
from hpcc_study.errors import InputError, StudyError
from hpcc_study.executors import embedded
from hpcc_study.executors.base import Batch, Software
from hpcc_study.executors.job_script import script_name, write_script
from hpcc_study.executors.kubernetes.commands import Kubectl, KubernetesError, folder_id, selector
from hpcc_study.executors.kubernetes.discover import why_refused
from hpcc_study.executors.kubernetes.manifests import RuntimePods, built_pods, jobs_text, pods_name
from hpcc_study.executors.kubernetes.scripts import Scripts
from hpcc_study.executors.runtime_script import runtime_script, shell_word
from hpcc_study.model.job import Job
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.jobs import Script, Timing, pack
from hpcc_study.plan.specs import stated_settings
from hpcc_study.provision.pods import pod_of
from hpcc_study.provision.runtimes import Built
from hpcc_study.resources import DEFINITIONS, SLURM_SCRIPTS
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles

_SERVICE = str(DEFINITIONS / "services" / "kubernetes.sh")


class KubernetesExecutor:
    def __init__(self, results: Results, cluster: Cluster, runtimes: Sequence[Runtime] = ()) -> None:
        assert cluster.kubernetes
        self.results, self.cluster, self.files = results, cluster, JobFiles(results)
        self.settings, self._scripts = cluster.kubernetes, Scripts(results)
        self._kubectl, self._reachable = Kubectl(self.settings, cluster.site.cache), not cluster.embedded
        self._pods = {
            r.name: RuntimePods(
                r.name, pods_name(folder_id(results), r.name), pod_of(r, cluster.allows_host_pods)
            )
            for r in runtimes
        }

    def why_unable(self, runtime: Runtime) -> str:
        spec = runtime.spec
        if not spec.pod and (
            runtime.tool or spec.image or spec.network or spec.fixtures or spec.launcher_flags or spec.modules
        ):
            return "its file has no [pod] table, and this study runs on Kubernetes"
        refusal = why_refused(self._kubectl, spec.pod) if spec.pod and self._reachable else ""
        return f"the cluster refuses its pods: {refusal}" * (
            bool(refusal) and "exceeded quota" not in refusal
        )

    def write_runtimes(self, built: Built, single_copy: Mapping[str, bool]) -> None:
        inputs = [files.folder for files in built.facts.files.values() if files.folder]
        results = os.path.abspath(self.results.path)  # noqa: PTH100
        for name, runtime in built.runtimes.items():
            self.files.write_runtime(name, runtime_script(runtime, built.toolchain.mpi, single_copy[name]))
            self._pods[name] = built_pods(folder_id(self.results), runtime, self.settings, inputs, results)
        for image in {runtime.pod_image for runtime in built.runtimes.values()} if self._reachable else ():
            assert image
            self._kubectl.push(image)

    def write_jobs(
        self, blocks: Sequence[Block], timing: Timing, software: Software, *, checks: bool = False
    ) -> list[Batch]:
        scripts = [replace(s, jobs=[job]) for s in pack(blocks, self.cluster, timing) for job in s.jobs]
        if scripts:
            self.files.write_library((SLURM_SCRIPTS / "node").iterdir())
        return [self._write_job(script, timing, software, checks) for script in scripts]

    def _write_job(self, script: Script, timing: Timing, software: Software, checks: bool) -> Batch:
        name, site, mpi = script_name(self.results, script, checks), self.cluster.site, software.mpi
        used = {runtime for block in script.jobs[0] for runtime in block.order}
        pods = [each for runtime, each in self._pods.items() if runtime in used]
        uses_mpi = any(block.planned.benchmark.mpi for block in script.jobs[0])
        if uses_mpi and not mpi.spec.mpirun_in_pods:
            raise InputError(
                f"{mpi.path} has no 'mpirun_in_pods', so {mpi.label} cannot run in pods. Use Open MPI."
            )
        deadline = 60 * script.minutes + self.settings.start_limit
        text = jobs_text(
            pods,
            self.settings,
            script=f"{name}.sh",
            folder=folder_id(self.results),
            nodes=script.nodes,
            deadline=deadline,
        )
        names = {*site.env, *stated_settings(self.cluster, mpi)} - {"PATH", "LD_LIBRARY_PATH"}
        arguments = map(shell_word, [*mpi.spec.mpirun, *mpi.spec.mpirun_in_pods])
        own = {
            "kubectl": join(self._kubectl.words(install=False)),
            "manifest": self.files.write_manifest(name, text),
            "label": selector(self.results),
            "start_limit": self.settings.start_limit,
            "pods": pods,
            "variables": " ".join([*mpi.spec.variables, *(f"{name}=" for name in sorted(names))]),
            "launcher": " ".join(["mpirun", *arguments, *map(quote, site.mpi_options)]) * uses_mpi,
        }
        return write_script(self.results, script, self.cluster, timing, software, checks, "pods.sh.j2", own)

    def try_jobs(self, scripts: Sequence[Script]) -> None:
        """Finding the cluster has tried a pod already."""

    @contextmanager
    def started(self, runtimes: Sequence[Runtime]) -> Iterator[None]:
        if not self.cluster.embedded:
            yield
            return
        with embedded.running(self.cluster, [_SERVICE]) as inside:
            if problem := inside.failed_services():
                raise StudyError(f"The embedded Kubernetes did not start:\n{problem}")
            self._kubectl, self._reachable = (
                replace(
                    self._kubectl, env={**inside.env, "KUBECACHEDIR": "/run/tmp/kube"}, enter=inside.enter
                ),
                True,
            )
            try:
                yield
            finally:
                self._reachable = False

    def jobs(self, *, patient: bool = False) -> list[Job]:
        """None outlives the sweep that started it."""
        return []

    def submit(self, batches: Sequence[Batch]) -> int:
        self._scripts.waiting += [batch.name for batch in batches]
        return 0

    def wait(self, report: Callable[[str], None]) -> set[str]:
        return self._scripts.run_all(self._kubectl, report)

    def cancel(self, jobs: Sequence[Job]) -> None:
        if self._reachable:
            self._kubectl.remove_jobs(self.results)

    def record_ends(self, job_ids: Iterable[str]) -> bool:
        """A job script notes its own end."""
        return False

    def versions(self) -> dict[str, str]:
        with suppress(KubernetesError):
            if self._reachable:
                said = json.loads(self._kubectl.run("version", "--output=json"))
                return {"Kubernetes": said["serverVersion"]["gitVersion"].removeprefix("v")}
        return {}
