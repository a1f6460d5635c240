"""The short programs that check a runtime. They are launched exactly as a benchmark is."""

from collections.abc import Mapping
from dataclasses import replace

from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.outcome import Cause, Outcome
from hpcc_study.workloads.base import Benchmark

_WITHOUT_MPI = """
input=no output=no
if [ -r probe.in ]; then input=yes; (: >probe.out) 2>/dev/null && output=yes; fi
echo "probe: launcher=yes input=$input output=$output"
[ ! -x /opt/hpcc-study/bin/probe ] || echo "probe: the image has the programs"
"""
_NEIGHBOUR = '"$HPCC_STUDY_TOOLS/neighbour"'


class Probe(Benchmark):
    def arguments(self, cell: Cell) -> list[str]:
        return [] if self.mpi else ["-c", "; ".join(self._script().strip().splitlines())]

    def _script(self) -> str:
        return _WITHOUT_MPI + (_NEIGHBOUR if self.name == SHELL_PROBE.name else "")

    def inputs(self, cell: Cell, tuning: Tuning) -> dict[str, str]:
        return {"probe.in": "The probe looks for this file, as a benchmark looks for its deck.\n"}

    def parse(self, text: str, cell: Cell, inputs: Mapping[str, str]) -> Outcome:
        if (f"probe: world={cell.ranks} " if self.mpi else "probe: ") in text:
            return Outcome()
        return Outcome("incomplete", "the probe did not end", Cause.CUT_OFF)

    def seconds(self, cell: Cell) -> float:
        return 1


class TurnsProbe(Probe):
    """A short program with rounds. It only has to start beside other launches."""

    def arguments(self, cell: Cell) -> list[str]:
        return [] if self.mpi else ["-c", ":"]


class KernelProbe(Probe):
    """The suite's GPU program, whose path the check fills in."""

    def arguments(self, cell: Cell) -> list[str]:
        return ["launch"]


PROBE = Probe(name="probe", label="", level="", headline="", metrics=(), program="probe", size_unit="")
PROBE_WITHOUT_MPI = replace(PROBE, program="/bin/sh", mpi=False)
# This runs beside the first in an image that may lack the suite's programs, and under a plug-in of the launcher.
SHELL_PROBE = replace(PROBE_WITHOUT_MPI, name="shell-probe")
TURNS_PROBE = TurnsProbe(
    name="turns-probe",
    label="",
    level="",
    headline="",
    metrics=(),
    program="launch",
    size_unit="",
    has_rounds=True,
)
TURNS_PROBE_WITHOUT_MPI = replace(TURNS_PROBE, program="/bin/sh", mpi=False)
KERNEL_PROBE = KernelProbe(
    name="kernel-probe", label="", level="", headline="", metrics=(), program="", size_unit="", mpi=False
)
HAS_PROGRAMS = "probe: the image has the programs"
