"""Find the spec and the benchmark by which a launch is to be judged."""

from functools import cached_property

from hpcc_study.config.mpi import default_mpi, shipped_mpis
from hpcc_study.errors import InputError
from hpcc_study.model.cell import Cell
from hpcc_study.model.launch import Expectations, LaunchSpec, MpiSpec, Role, RuntimeSpec
from hpcc_study.model.manifest import Manifest
from hpcc_study.store.folder import MANIFEST, Results
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolder
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.catalog import stored_benchmark


class StoredSpecs:
    """The launches of one cell and runtime share a spec, so it is read once for each identity."""

    def __init__(self, results: Results, manifest: Manifest) -> None:
        self.results, self.manifest = results, manifest
        self._read: dict[str, tuple[LaunchSpec, Benchmark]] = {}
        self._worked_out: dict[Cell, tuple[LaunchSpec, Benchmark]] = {}

    def stored(self, folder: LaunchFolder, identity: str) -> tuple[LaunchSpec, Benchmark] | None:
        if identity and identity not in self._read and (spec := folder.spec()):
            benchmark = stored_benchmark(spec.cell.benchmark, spec.expectations.definition)
            self._read |= {identity: (spec, benchmark)} if benchmark else {}
        return self._read.get(identity)

    @cached_property
    def _inputs(self) -> dict[str, dict[str, str]]:
        return JobFiles(self.results).inputs()

    def from_manifest(self, cell: Cell) -> tuple[LaunchSpec, Benchmark]:
        """As much of a spec as judging needs, for a launch of format 1 or one that has lost its own."""
        if cell not in self._worked_out:
            definition = self.manifest.benchmarks.get(cell.benchmark)
            if not (benchmark := stored_benchmark(cell.benchmark, definition)):
                raise InputError(
                    f"{self.results / MANIFEST} has no readable definition of the benchmark '{cell.benchmark}'. "
                    "Restore the file, or run the study again into a new folder."
                )
            mpi = shipped_mpis().get(self.manifest.mpi or "") or default_mpi()
            spec = LaunchSpec(
                format_version=1,
                cell=cell,
                roles=(Role(benchmark.program, inputs=self._inputs.get(cell.name, {})),),
                runtime=RuntimeSpec(""),
                mpi=MpiSpec(mpi.name, mpi.label, messages=mpi.messages) if benchmark.mpi else None,
                expectations=Expectations(definition),
            )
            self._worked_out[cell] = spec, benchmark
        return self._worked_out[cell]
