"""The benchmark that a benchmark file describes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hpcc_study.model.cell import Cell, Metric, Tuning
from hpcc_study.model.outcome import Cause, Outcome
from hpcc_study.workloads.base import Benchmark, Part
from hpcc_study.workloads.file_keys import BenchmarkFile
from hpcc_study.workloads.patterns import (
    SlowPatternError,
    figure,
    fill,
    is_measurement,
    line_at,
    search,
    tidy,
    words_of,
)
from hpcc_study.workloads.roles import address_mark, timed_role

_SECONDS_A_BYTE = 3 / 125e6  # a warm-up and two iterations, over gigabit Ethernet


@dataclass(frozen=True, kw_only=True)
class Described(Benchmark):
    spec: BenchmarkFile = field(hash=False)
    file: Path = field(default=Path(), compare=False)

    @classmethod
    def of(cls, name: str, spec: BenchmarkFile, file: Path = Path()) -> "Described":
        return cls(
            name=name,
            label=spec.label or name,
            level=spec.level,
            headline=spec.headline or "",
            metrics=tuple(
                Metric(key, m.label or "", m.unit or "", m.better or "") for key, m in spec.metrics.items()
            ),
            program=spec.program or "",
            programs=spec.programs,
            from_host=tuple(spec.from_host),
            files=spec.files if isinstance(spec.files, dict) else {},
            build=spec.build or "",
            has_roles=bool(spec.roles),
            warmup_size=spec.sizes.min * ("min" in spec.sizes.model_fields_set and bool(spec.roles)),
            size_unit=spec.size_unit or "",
            output=spec.output or "",
            mpi=spec.mpi,
            packages=tuple(spec.packages),
            has_rounds=spec.has_rounds and (spec.mpi or not spec.output),
            shares_a_file=spec.shares_a_file,
            otherwise=spec.otherwise or "",
            spec=spec,
            file=file,
        )

    def arguments(self, cell: Cell) -> list[str]:
        return [fill(word, words_of(cell) | self.spec.parameters) for word in self.spec.arguments]

    def parts(self, cell: Cell) -> list[Part]:
        roles = self.spec.roles
        words = words_of(cell) | self.spec.parameters | {role.name: address_mark(role.name) for role in roles}
        return [
            Part(
                role.name,
                cell.nodes - 1 if role.node == "last" else 0,
                role.ready or "",
                role is timed_role(roles),
                role.program,
                tuple(fill(word, words) for word in role.arguments),
            )
            for role in roles
        ]

    def inputs(self, cell: Cell, tuning: Tuning) -> dict[str, str]:
        return {
            name: fill(text, words_of(cell) | self.spec.parameters) for name, text in self.spec.inputs.items()
        }

    def seconds(self, cell: Cell) -> float:
        return self.spec.estimate + self.memory_per_node(cell, Tuning()) * _SECONDS_A_BYTE

    def memory_per_node(self, cell: Cell, tuning: Tuning) -> int:
        buffers = self.spec.buffers
        return cell.ppn * cell.size * (buffers.fixed + buffers.per_rank * cell.ranks)

    def unsupported(self, cell: Cell) -> str:
        if self.has_roles and cell.nodes > (places := len({role.node for role in self.spec.roles})):
            return f"its roles use only {places} node(s)"
        return self.spec.ranks.unmet(cell.ranks) or (
            self.spec.sizes.unmet(cell.size) if self.size_unit else ""
        )

    def parse(self, text: str, cell: Cell, inputs: Mapping[str, str]) -> Outcome:
        # A failure's pattern that was written for the untidied text must not pass unnoticed.
        printed, text, outcome = text, tidy(text), Outcome()
        try:
            if failure := self.failure(text, cell) or self.failure(printed, cell):
                return Outcome("invalid", failure)
            if problem := self._unconfirmed(text, cell) or self._read(text, cell, outcome):
                return problem
            if self.spec.work and (found := search(self.spec.work, cell, text)):
                outcome.work = found[0][0][:120]
        except SlowPatternError as error:
            return Outcome("invalid", str(error))
        return outcome

    def figures(self, text: str, cell: Cell) -> dict[str, float]:
        outcome = Outcome()
        with suppress(SlowPatternError):
            self._read(tidy(text), cell, outcome)
        return outcome.values

    def failure(self, text: str, cell: Cell) -> str:
        """What an output says of a check that failed."""
        for pattern in self.spec.failed:
            if found := search(pattern, cell, text):
                return f"its own verification failed: '{line_at(text, found[0])}'"
        return ""

    def _unconfirmed(self, text: str, cell: Cell) -> Outcome | None:
        for pattern in self.spec.passed:
            if not search(pattern, cell, text):
                reason = f"the line that shows a sound run is missing: '{_shown(pattern, cell)}'"
                return Outcome("invalid", reason, Cause.MISSING_LINE)
        return None

    def _read(self, text: str, cell: Cell, outcome: Outcome) -> Outcome | None:
        """Fill in the values. If they cannot be trusted, it returns the outcome that says why."""
        for name, metric in self.spec.metrics.items():
            matches = search(metric.pattern, cell, text, every=True)
            if not matches:
                reason = f"{name} is missing: no line matches '{_shown(metric.pattern, cell)}'"
                return Outcome("invalid", reason, Cause.MISSING_LINE)
            if len(matches) > 1 and metric.pick == "only":
                reason = f"{name} is printed {len(matches)} times: runs are mixed, or the metric needs 'pick'"
                if not self.mpi and cell.ranks > 1:
                    reason += f". {cell.ranks} copies of the program ran: for one, set ppn = 1 in the sweep"
                return Outcome("invalid", reason, Cause.REPEATED_LINE)
            found = matches[-1 if metric.pick == "last" else 0]
            if (value := figure(text, found, metric.pattern)) is None:
                return Outcome("invalid", f"{name} is not a plain number in '{line_at(text, found)}'")
            if is_measurement(value):
                outcome.values[name] = value
                continue
            problem = f"{name} is {found['number'][:30]}, which is no measurement"
            if name == self.headline:
                return Outcome("invalid", problem)
            outcome.warnings.append(problem)
        return None


def _shown(pattern: str, cell: Cell) -> str:
    return fill(pattern, words_of(cell) | {"number": "{number}"})
