"""Run launches in pods, on the site's Kubernetes cluster or on the embedded one."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Cluster
from hpcc_study.errors import InputError, StudyError
from hpcc_study.executors import embedded
from hpcc_study.executors.base import Batch, Software
from hpcc_study.executors.job_library import write_library, write_runtimes
from hpcc_study.executors.job_script import script_name, write_script
from hpcc_study.executors.kubernetes.commands import Access, KubernetesError, folder_id, selector
from hpcc_study.executors.kubernetes.discover import why_refused
from hpcc_study.executors.kubernetes.manifests import RuntimePods, built_pods, jobs_text, pods_name
from hpcc_study.executors.kubernetes.scripts import Scripts
from hpcc_study.job.nodes.pods import RuntimeSettings, Settings
from hpcc_study.model.job import Job
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.jobs import Script, Timing, pack
from hpcc_study.plan.specs import recorded_settings
from hpcc_study.provision.libraries import library_folder
from hpcc_study.provision.pods import NESTED_IMAGE, pod_of
from hpcc_study.provision.runtimes import Built
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles

_SERVICE = str(DEFINITIONS / "services" / "kubernetes.sh")


class KubernetesExecutor:
    def __init__(self, results: Results, cluster: Cluster, runtimes: Sequence[Runtime] = ()) -> None:
        assert cluster.kubernetes
        self.results, self.cluster, self.files = results, cluster, JobFiles(results)
        self.settings, self._scripts = cluster.kubernetes, Scripts(results)
        self._access, self._reachable = Access(self.settings, cluster.site.cache), not cluster.embedded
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
        if spec.pod and not self.cluster.embedded and (refusal := why_refused(self._access, spec.pod)):
            return f"the cluster refuses its pods: {refusal}"
        return ""

    def write_runtimes(self, built: Built, single_copy: Mapping[str, bool]) -> None:
        write_runtimes(self.results, built, single_copy)
        self._access.api_arguments()  # A job needs what this fetches.
        facts = built.facts
        shared = [
            str(Path(facts.python).parents[1]),
            facts.relay,
            *(each.folder for each in facts.files.values()),
        ]
        results = os.path.abspath(self.results.path)  # noqa: PTH100
        for name, runtime in built.runtimes.items():
            self._pods[name] = built_pods(
                folder_id(self.results), runtime, self.settings, filter(None, shared), results
            )
        for image in {runtime.pod_image for runtime in built.runtimes.values()} if self._reachable else ():
            assert image
            self._access.push(image)

    def write_jobs(
        self, blocks: Sequence[Block], timing: Timing, software: Software, *, checks: bool = False
    ) -> list[Batch]:
        scripts = [replace(s, jobs=[job]) for s in pack(blocks, self.cluster, timing) for job in s.jobs]
        if scripts:
            write_library(self.results)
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
        of_mpi = [*recorded_settings(self.cluster, mpi, has_own_programs=False), *mpi.spec.job_env]
        names = {*site.env, *of_mpi} - {"PATH", "LD_LIBRARY_PATH"}
        settings = Settings(
            library=str(library_folder("kubernetes", site.cache)),
            api=self._access.api_arguments(install=False),
            folder=folder_id(self.results),
            selector=selector(self.results),
            manifest=self.files.write_manifest(name, text),
            start_limit=self.settings.start_limit,
            python=software.built.python,
            runtimes={
                each.runtime: RuntimeSettings(
                    job=each.name,
                    files=list(each.files),
                    interface=each.spec.interface,
                    nested_image=NESTED_IMAGE if each.spec.nests_image else None,
                )
                for each in pods
            },
            variables=[*mpi.spec.variables, *(f"{name}=" for name in sorted(names))],
            mpirun=mpi.spec.mpirun_in_pods,
        )
        cluster = replace(
            self.cluster, site=site.model_copy(update={"node_tmp": "/tmp"})
        )  # a volume of each pod
        return write_script(
            self.results, script, cluster, timing, software, checks, scheduler="pods", settings=settings
        )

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
            self._access, self._reachable = (
                replace(
                    self._access, env={**inside.env, "KUBECACHEDIR": "/run/tmp/kube"}, enter=inside.enter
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
        return self._scripts.run_all(self._access, report)

    def cancel(self, jobs: Sequence[Job]) -> None:
        if not self.cluster.embedded:  # That one ends with this command.
            self._access.remove_jobs(self.results)

    def record_ends(self, job_ids: Iterable[str]) -> bool:
        """A job script notes its own end."""
        return False

    def versions(self) -> dict[str, str]:
        with suppress(KubernetesError):
            if self._reachable:
                return {"Kubernetes": self._access.version()}
        return {}
