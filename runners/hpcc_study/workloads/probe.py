"""The short program that checks a runtime. It is launched exactly as a benchmark is."""

from collections.abc import Mapping

from hpcc_study.workloads.base import Benchmark, Cell, Outcome, Tuning


class Probe(Benchmark):
    def arguments(self, cell: Cell) -> list[str]:
        return []

    def inputs(self, cell: Cell, tuning: Tuning) -> dict[str, str]:
        return {"probe.in": "The probe looks for this file, as a benchmark looks for its deck.\n"}

    def parse(self, text: str, cell: Cell, inputs: Mapping[str, str]) -> Outcome:
        return (
            Outcome()
            if f"probe: world={cell.ranks} " in text
            else Outcome("incomplete", "the probe did not end")
        )

    def seconds(self, cell: Cell) -> float:
        return 1


PROBE = Probe(name="probe", label="", level="", headline="", metrics=(), program="probe", size_unit="")
