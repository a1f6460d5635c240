"""Set studies of different days side by side, for `--against` and `history`. No other study's folder is changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.request import Other, Request
from hpcc_study.analyse.rscript import checked_rows
from hpcc_study.collect.pipeline import refreshed
from hpcc_study.collect.setups import Setup, setup_changes
from hpcc_study.console import warn
from hpcc_study.errors import InputError, suggest
from hpcc_study.model.against import Against
from hpcc_study.store.folder import MEASUREMENTS, Results

_GROUPS = ("all", "headline")


def checked_metrics(given: Sequence[str] | None, results: Results) -> list[str] | None:
    """The names in `--metrics`, as the study spells them."""
    if not given:
        return None
    known = [*_GROUPS, *sorted({row["metric"] for row in checked_rows(results, Options())})]
    spelt = {name.lower(): name for name in known} | {name: name for name in known}
    names = " ".join(given).replace(",", " ").replace(";", " ").split() or [""]
    for name in (name for name in names if name.lower() not in spelt):
        raise InputError(f"--metrics: {results.path} has no metric {name!r}. {suggest(name, known)}")
    return [spelt.get(name) or spelt[name.lower()] for name in names]


def _baseline(results: Results, options: Options) -> str:
    analysis = results.manifest().analysis
    return options.baseline or (analysis and analysis.baseline) or "native"


def _differences(setups: Sequence[Setup]) -> list[dict[str, object]]:
    return [change._asdict() for change in setup_changes(setups)]


@contextmanager
def request_against(new: Results, against: Against | None, options: Options) -> Iterator[Request | None]:
    if not against:
        yield None
        return
    with refreshed(Results(Path(against.folder)), read_only=True) as old:
        runtimes = {row["runtime"] for row in checked_rows(old, Options())}
        if (baseline := _baseline(new, options)) not in runtimes:
            raise InputError(
                f"--against: {against.label} has no measurements of the baseline '{baseline}'. Name a runtime "
                "that both studies have with --baseline."
            )
        before, now = Setup.read(old), Setup.read(new)
        if before.date and now.date and before.date > now.date:
            warn(
                f"{against.label} is the later study, so a slowdown since the other shows as 'faster'. Swap them."
            )
        differences = _differences([before, now])
        metrics = checked_metrics(against.metrics, new)
        yield Request([Other(old, against.label)], differences, metrics, against.swing)


def history_request(folders: Sequence[Path], metrics: Sequence[str] | None, swing: float | None) -> Request:
    """The studies are read as they were last collected. They are put in order of time if all have one."""
    found: dict[Path, Path] = {}
    for folder in sorted(folders, key=Path.is_symlink):  # A link such as `latest` is no further study.
        if not folder.exists():
            raise InputError(f"There is no folder {folder}. Name results folders, such as results/nightly/*.")
        if (folder / MEASUREMENTS).exists():
            found.setdefault(folder.resolve(), folder)
        else:
            warn(f"{folder} has no {MEASUREMENTS}, and is left out.")
    studies = [
        (folder, Setup.read(Results(folder))) for folder in dict.fromkeys(folders) if folder in found.values()
    ]
    if not studies:
        raise InputError(f"No folder has a {MEASUREMENTS}. Name results folders, such as results/nightly/*.")
    if dated := all(setup.date for _, setup in studies):
        studies.sort(key=lambda study: study[1].date or 0)
    else:
        warn("Some folders do not say when they ran, so the studies are taken in the order given.")
    others = [
        Other(
            Results(folder),
            str(folder),
            datetime.fromtimestamp(setup.date or 0, UTC).isoformat(timespec="seconds") if dated else None,
        )
        for folder, setup in studies
    ]
    differences = _differences([setup for _, setup in studies])
    return Request(others, differences, checked_metrics(metrics, others[-1].results), swing)
