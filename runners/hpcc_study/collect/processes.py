"""Sum up what each runtime's processes looked like, so that a later study can be set beside this one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hpcc_study.collect.differences import rule_for
from hpcc_study.collect.process_choice import described_facts
from hpcc_study.collect.process_facts import UNKNOWN, Facts
from hpcc_study.model.outcome import Launch

_MOST_LAUNCHES = 6  # of a benchmark and runtime


def _agreed(described: Sequence[Facts]) -> Facts:
    """A fact that varies, by the cell or by chance, is unknown."""
    keys = {key for facts in described for key in facts}
    return {
        key: values.pop() or "" if len(values := {facts.get(key) for facts in described}) == 1 else UNKNOWN
        for key in keys
    }


def process_rows(launches: Sequence[Launch]) -> Iterator[tuple[str, str, str, str, str]]:
    """Runtime, benchmark, kind, name and value. The benchmark is empty for a fact that all of them share."""
    found: dict[str, dict[str, list[Facts]]] = defaultdict(lambda: defaultdict(list))
    for launch in (launch for launch in launches if launch.ok and launch.described_in):
        if len(own := found[launch.runtime][launch.shape.benchmark]) < _MOST_LAUNCHES:
            own.append(described_facts(launch))
    for runtime, described in sorted(found.items()):
        by_benchmark = {benchmark: _agreed(own) for benchmark, own in sorted(described.items())}
        shared = set.intersection(*(set(facts.items()) for facts in by_benchmark.values()))
        parts = {"": shared} | {name: facts.items() - shared for name, facts in by_benchmark.items()}
        for benchmark, facts_of_part in parts.items():
            if benchmark:
                yield runtime, benchmark, "benchmark", "described", "yes"
            for (kind, name), value in sorted(facts_of_part):
                if rule_for(kind, name).category != "ignored":
                    yield runtime, benchmark, kind, name, value
