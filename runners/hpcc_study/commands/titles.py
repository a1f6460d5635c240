"""Keep a study's title, authors and labels from the command line, so that every later report has them."""

from collections.abc import Collection, Sequence

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import checked_rows
from hpcc_study.errors import InputError, suggest
from hpcc_study.store.folder import Results


def _label(given: str, runtimes: Collection[str]) -> tuple[str, str]:
    name, equals, text = given.partition("=")
    if not equals:
        raise InputError(f"--label cannot be {given!r}. Write NAME=TEXT, as in --label 'native=Bare metal'.")
    if name not in runtimes:
        raise InputError(f"--label: the study has no runtime {name!r}. {suggest(name, runtimes)}")
    return name, text


def _valid(text: str) -> str:
    """A command line may hold bytes that are no text."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def keep_titles(
    results: Results,
    title: str | None = None,
    authors: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
) -> None:
    """An empty text removes what was kept."""
    if title is None and not authors and not labels:
        return
    measured = {row["runtime"] for row in checked_rows(results, Options())}
    if results.lost_manifest:
        results.require()
    with results.locked():
        old = results.manifest()
        runtimes = measured | {runtime.name for runtime in old.runtimes or []}
        results.update_manifest(
            title=old.title if title is None else _valid(title),
            authors=[_valid(name) for name in authors if name] if authors else old.authors,
            labels=old.labels | dict(_label(_valid(given), runtimes) for given in labels or []),
        )
