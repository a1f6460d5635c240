"""Launch the probe under each runtime, in one short job."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hpcc_study.collect.diagnosis import Diagnosis, diagnose
from hpcc_study.collect.launch import last_words, read_text
from hpcc_study.config.runtime import Runtime, load_runtime
from hpcc_study.config.site import Cluster
from hpcc_study.errors import StudyError
from hpcc_study.executors.slurm import embedded
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.job_script import write_inputs, write_library, write_script
from hpcc_study.executors.slurm.queue import Queue
from hpcc_study.executors.slurm.runtime_script import write_runtimes
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import Timing, pack
from hpcc_study.plan.masks import place
from hpcc_study.progress import progress
from hpcc_study.provision.host_mpi import is_glibc
from hpcc_study.provision.runtimes import Builder, Built
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store.folder import Results
from hpcc_study.store.launches import run_id
from hpcc_study.workloads.base import Cell, Tuning
from hpcc_study.workloads.probe import PROBE

TIME_LIMIT = 60

_BARE = "_bare"  # no user's runtime can have this name
_THREADS = 3  # what no default arrives at by chance


@contextmanager
def slurm_for(cluster: Cluster, runtimes: Sequence[Runtime], first_job: int = 1) -> Iterator[Slurm]:
    if not cluster.embedded:
        yield Slurm()
        return
    services = sorted({r.spec.embedded_service or "" for r in runtimes} - {""})
    with embedded.running(cluster, services, {"EXTRA_CONF": f"FirstJobId={first_job}"}) as slurm:
        yield slurm


@dataclass
class Checker:
    slurm: Slurm
    results: Results
    cluster: Cluster
    builder: Builder
    nodes: int
    limit: int = TIME_LIMIT

    def check(
        self, runtimes: Sequence[Runtime], probed: Sequence[str]
    ) -> tuple[dict[str, Diagnosis], list[str]]:
        """Each runtime's diagnosis, and the libraries that compute nodes load beyond those found from here."""
        plain = load_runtime(str(DEFINITIONS / "runtimes" / "native.toml"))
        everything = [Runtime(_BARE, plain.source, plain.spec), *runtimes]
        built = self.builder.build(everything, probed=probed)
        found = self._launch(built)
        bare, mpi = (
            found[_BARE].record,
            next(filter(None, (r.host_mpi for r in built.runtimes.values())), None),
        )
        if bare and mpi:
            unseen = {path for path in bare.process.libraries if not is_glibc(path)} - {
                *mpi.libraries,
                *probed,
            }
            if unseen:
                probed = sorted({*probed, *unseen})
                found = self._launch(self.builder.build(everything, probed=probed))
        if failures := found.pop(_BARE).failures:
            listed = "\n".join(str(failure._replace(fix="")) for failure in failures)
            raise StudyError(
                f"MPI does not work here even on bare metal:\n{listed}\n"
                "Check 'launcher', 'modules' and 'mpi_options' in the site file, and that the nodes see 'cache_dir'."
            )
        return found, list(probed)

    def _launch(self, built: Built) -> dict[str, Diagnosis]:
        results, cluster = self.results, self.cluster
        cell = Cell(PROBE.name, self.nodes, min(2, cluster.threads), _THREADS, "explicit", 0)
        block = Block(PlannedCell(cell, PROBE, Tuning(), place(cell, cluster)), 1, tuple(built.runtimes))
        timing = Timing(self.limit, cluster.max_time, {cell.name: self.limit / 2})
        shutil.rmtree(results / "checks", ignore_errors=True)
        write_library(results)
        write_inputs(results, [block.planned])
        write_runtimes(results, built.runtimes.values(), dict.fromkeys(built.runtimes, False))

        queue = Queue(self.slurm, results, cluster.site.max_jobs)
        queue.add([write_script(results, pack([block], cluster, timing)[0], cluster, timing, runs="checks")])
        with progress("Checking the runtimes", len(block.order)) as update:
            queue.drain(lambda jobs: update(len(list((results / "checks").glob("*"))), jobs))
        folders = {name: results / "checks" / run_id(block.key, name) for name in block.order}
        if not all(folder.exists() for folder in folders.values()):
            said = last_words(
                "".join(read_text(f"{results.path}/logs/{job}.log") for job in sorted(queue.seen))
            )
            raise StudyError(
                f"The checking job ended early: {said or 'it wrote no log; do the nodes see this folder?'}"
            )

        bare = diagnose(folders[_BARE], cell, None).record
        return {
            name: diagnose(folders[name], cell, bare, runtime.host_mpi.glibc if runtime.host_mpi else "")
            for name, runtime in built.runtimes.items()
        }
