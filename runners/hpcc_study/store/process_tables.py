"""The tables of what the launches' processes used, and of how they differed."""

from collections.abc import Iterable, Iterator, Sequence

from hpcc_study.model.difference import Difference
from hpcc_study.model.outcome import Launch
from hpcc_study.store import schema
from hpcc_study.store.files import as_text, table_text
from hpcc_study.store.folder import DIFFERENCES, PROCESSES, RESOURCES, Results
from hpcc_study.store.settings import with_settings
from hpcc_study.store.tables import Collected


def _shown(amount: float | None) -> str:
    return "" if amount is None else f"{amount:.0f}" if amount >= 1e9 else f"{amount:.9g}"


def _resources(results: Results, launches: Iterable[Launch]) -> Iterator[Sequence[object]]:
    collected = Collected(results)
    for launch in (launch for launch in launches if launch.ok):
        if launch.usage:
            amounts = [_shown(launch.usage.get(name)) for name in schema.USAGE]
        elif not launch.traced and (old := collected.resources.get(launch.run_id)):
            amounts = [old.get(name, "") for name in schema.USAGE]
        else:
            continue
        yield launch.run_id, *amounts, launch.block, launch.runtime, *launch.shape


def process_tables(
    results: Results,
    launches: Sequence[Launch],
    found: Iterable[Difference],
    processes: Iterable[Sequence[str]],
) -> dict[str, str]:
    """The text of each table, by its name."""
    texts, varied = {}, results.manifest().varied
    if (rows := list(_resources(results, launches))) or (results / RESOURCES).exists():
        texts[RESOURCES] = with_settings(varied, schema.RESOURCES, rows)
    # The table stays as it is once the raw output has been purged.
    if any(launch.ok and launch.described_in for launch in launches):
        rows = [
            (
                d.runtime,
                d.baseline,
                *d.shape,
                *map(as_text, (d.kind, d.name, d.value, d.baseline_value)),
                *d.rule[:4],
                d.rule.meaning,
            )
            for d in found
        ]
        texts[DIFFERENCES] = with_settings(varied, schema.DIFFERENCES, rows)
        texts[PROCESSES] = table_text(schema.PROCESSES, ([*map(as_text, row)] for row in processes))
    return texts
