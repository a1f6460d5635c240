"""`runtimes check`: launch the probe under some runtimes, outside any study."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from hpcc_study.collect.diagnosis import Diagnosis
from hpcc_study.config.load import LoadedSite, load_site
from hpcc_study.config.runtime import Runtime, load_runtime
from hpcc_study.console import warn
from hpcc_study.errors import StudyError
from hpcc_study.executors.choose import executor_for
from hpcc_study.plan.ignored import ignored_by
from hpcc_study.provision.gpus import with_own_gpus
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.store.folder import Results
from hpcc_study.study.checker import Checker
from hpcc_study.study.site import builder_for, find_site
from hpcc_study.workloads.catalog import load_benchmark


def check_runtimes(
    names: Sequence[str], site: str | None, timeout: int, *, mpi: bool, ppn: int, gpu: bool | None
) -> dict[str, Diagnosis]:
    """Those that cannot run MPI get a job of their own."""
    chosen, found = [load_runtime(name) for name in names], dict[str, Diagnosis]()
    for warning in (warning for runtime in chosen for warning in ignored_by(runtime)):
        warn(warning)
    loaded = load_site(site)
    with_gpu = bool(loaded.spec.gpus) if gpu is None else gpu
    if with_gpu:
        loaded = with_own_gpus(loaded)
    for with_mpi in (True, False):
        if alike := [runtime for runtime in chosen if (mpi and runtime.spec.runs_mpi) == with_mpi]:
            found |= _check(alike, loaded, timeout, mpi=with_mpi, ppn=ppn, gpu=with_gpu)
    return found


def _check(
    chosen: Sequence[Runtime], site: LoadedSite, timeout: int, *, mpi: bool, ppn: int, gpu: bool
) -> dict[str, Diagnosis]:
    loaded, cluster = find_site(site, chosen, mpi=mpi)
    tried = [load_benchmark("gpu-launch")] if gpu else []
    if gpu and not loaded.spec.gpus:
        warn(
            "There is no GPU, so the kernel runs on the CPU. That does not show whether a runtime passes a GPU in."
        )
    builder = builder_for(cluster, loaded.spec, find_toolchain(loaded, mpi=mpi), tried)
    builder.build(chosen)
    with tempfile.TemporaryDirectory(
        prefix="check-", dir=loaded.spec.cache, ignore_cleanup_errors=True
    ) as folder:
        executor = executor_for(results := Results(Path(folder)), cluster, chosen)
        for runtime in chosen:
            if reason := executor.why_unable(runtime):
                raise StudyError(f"{runtime.name} cannot run here: {reason}.")
        checker = Checker(executor, results, cluster, builder, cluster.few_nodes(), timeout, ppn=ppn)
        with executor.started(chosen):
            try:
                return checker.check(chosen, [])[0]
            except KeyboardInterrupt:
                executor.cancel(executor.jobs())
                raise
