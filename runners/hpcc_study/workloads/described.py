"""The benchmark that a benchmark file describes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from hpcc_study.model.cell import Cell, Metric, Tuning
from hpcc_study.model.outcome import Cause, Outcome
from hpcc_study.model.warnings import WarningCode
from hpcc_study.workloads.base import Benchmark, Part
from hpcc_study.workloads.file_keys import BenchmarkFile
from hpcc_study.workloads.output_rules import (
    Printed,
    UnsoundError,
    check_failed,
    check_passed,
    is_measurement,
    missing,
    picked,
    plain_number,
)
from hpcc_study.workloads.patterns import (
    SlowPatternError,
    figure,
    fill,
    line_at,
    search,
    tidy,
    words_of,
)
from hpcc_study.workloads.roles import address_mark, timed_role

_SECONDS_A_BYTE = 3 / 125e6  # a warm-up and two iterations, over gigabit Ethernet
_COLD_BYTES_A_SECOND = 5e6  # to pull an image and convert it, on one slow core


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
            uses_gpu=spec.gpu,
            cold_start=spec.cold_start,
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
        fetching = cell.size / _COLD_BYTES_A_SECOND if self.cold_start and self.size_unit == "bytes" else 0
        return self.spec.estimate + fetching + self.memory_per_node(cell, Tuning()) * _SECONDS_A_BYTE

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
        spec, outcome = self.spec, Outcome()
        if not (spec.failed or spec.passed or spec.format or spec.metrics or spec.work):
            return outcome  # Nothing is read from the text, which may be long.
        tidied = tidy(text)
        find = partial(search, cell=cell, text=tidied)
        try:
            check_failed(self.spec.failed, find)
            # A failure's pattern that was written for the untidied text must not pass unnoticed.
            check_failed(self.spec.failed, partial(find, text=text))
            by_format = self._by_format(text, cell, outcome)
            check_passed(self.spec.passed, find, partial(_shown, cell=cell))
            self._read(tidied, cell, by_format, outcome)
            if self.spec.work and (found := find(self.spec.work)):
                outcome.work = found[0][0][:120]
        except UnsoundError as error:
            return Outcome(error.status, str(error), error.cause)
        except SlowPatternError as error:
            return Outcome("invalid", str(error))
        return outcome

    def figures(self, text: str, cell: Cell) -> dict[str, float]:
        outcome = Outcome()
        with suppress(UnsoundError, SlowPatternError):
            self._read(tidy(text), cell, self._by_format(text, cell, outcome), outcome)
        return outcome.values

    def gpu_facts(self, text: str, cell: Cell) -> dict[str, str]:
        patterns, facts = {"gpu_driver": self.spec.gpu_driver, "gpu_device": self.spec.gpu_device}, {}
        for name, pattern in patterns.items():
            with suppress(SlowPatternError):
                matches = search(pattern, cell, tidy(text), every=True) if pattern else []
                named = {(match[1] if match.re.groups else match[0]) or "" for match in matches}
                facts[name] = " and ".join(sorted(named - {""}))[:240]
        return facts

    def _by_format(self, text: str, cell: Cell, outcome: Outcome) -> dict[str, float]:
        """Judge the output as `import` would, and return the values that this finds for the cell."""
        if not self.spec.format:
            return {}
        from hpcc_study.workloads.formats.catalog import valid_runs  # Its parsers are slow to load.

        readings = valid_runs(self.spec.format, text)
        outcome.warned += dict.fromkeys(warning for reading in readings for warning in reading.warnings)
        if all(metric.pattern for metric in self.spec.metrics.values()):
            return {}
        if len(readings) > 1:
            raise UnsoundError(f"it holds {len(readings)} runs, and a launch is one", Cause.REPEATED_LINE)
        # A table has a row for each size. Elsewhere the format's size may count another thing than the cell's.
        results = readings[0].results
        if readings[0].has_size_rows:
            results = [result for result in results if result.size == cell.size]
        if not results:
            raise UnsoundError(f"it has no result for the size {cell.size}", Cause.MISSING_LINE)
        return results[0].values

    def _read(self, text: str, cell: Cell, by_format: Mapping[str, float], outcome: Outcome) -> None:
        """Fill in the values of the metrics."""
        for name, metric in self.spec.metrics.items():
            if metric.pattern:
                value = plain_number(name, self.printed(name, text, cell))
                if is_measurement(name, value, outcome.warned, is_headline=name == self.headline):
                    outcome.values[name] = value
            elif found := [by_format[each] for each in metric.reads or [name] if each in by_format]:
                outcome.values[name] = found[0]
            else:
                absent = WarningCode.NOT_FOUND(
                    metric=name, format=self.spec.format, found=", ".join(by_format)
                )
                if name == self.headline:
                    raise UnsoundError(absent.text, Cause.MISSING_LINE)
                outcome.warned.append(absent)

    def printed(self, name: str, text: str, cell: Cell) -> Printed:
        """What a metric's pattern finds in a tidied output."""
        metric = self.spec.metrics[name]
        if not (matches := search(metric.pattern, cell, text, every=True)):
            raise missing(name, _shown(metric.pattern, cell))
        why = ""
        if not self.mpi and cell.ranks > 1:
            why = f"{cell.ranks} copies of the program ran: for one, set ppn = 1 in the sweep, or give 'pick'"
        (found,) = matches[picked(name, len(matches), metric.pick, why)]
        return Printed(figure(text, found, metric.pattern), line_at(text, found))


def _shown(pattern: str, cell: Cell) -> str:
    return fill(pattern, words_of(cell) | {"number": "{number}"})
