"""hpcc-study import"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hpcc_study.console import out
from hpcc_study.limits import MAX_NODES, MAX_THREADS

if TYPE_CHECKING:
    from hpcc_study.collect.importing import Found


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="Outputs or job logs of HPCC, HPL, LINPACK, HPCG, STREAM, BabelStream, OSU, IMB, nccl-tests, NPB, "
            "LAMMPS, GROMACS, IO500, IOR, mdtest, fio or hyperfine.",
        ),
    ],
    runtime: Annotated[
        str, typer.Option(metavar="NAME", help="What they ran under. The default baseline is 'native'.")
    ],
    folder: Annotated[Path, typer.Option("--out", metavar="DIR", help="The results folder to add them to.")],
    nodes: Annotated[int | None, typer.Option(min=1, max=MAX_NODES, help="Nodes of each run.")] = None,
    ppn: Annotated[int | None, typer.Option(min=1, max=MAX_THREADS, help="Ranks on each node.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, max=MAX_THREADS, help="Threads of each rank.")] = None,
    formats: Annotated[
        list[str] | None, typer.Option("--format", metavar="FILE", help="A format file for another program.")
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(metavar="GLOB", help="Take only this benchmark's runs, or this command's of hyperfine."),
    ] = None,
) -> None:
    """Add outputs made elsewhere to a results folder."""
    from hpcc_study.collect.importing import import_files
    from hpcc_study.store.folder import RUNS, Results
    from hpcc_study.workloads.formats.base import Layout

    found = import_files(files, runtime, Layout(nodes, ppn, threads), Results(folder), formats or (), only)
    for each in found:
        out.print(_describe(each))
    changes = Counter(each.change for each in found)
    bad = sum(each.judged.reading.status != "ok" for each in found)
    out.print(
        f"{changes['added']} added, {changes['updated']} updated, {changes['known']} already there; "
        f"{bad} of {len(found)} not ok. See {_printable(folder / RUNS)}."
    )
    if bad:
        raise typer.Exit(1)


def _printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def _describe(found: "Found") -> str:
    run, reading = found.judged.run, found.judged.reading
    other_sizes = [each for each in reading.results if each.size != reading.size]
    facts = [
        reading.benchmark,
        f"{'size ' if reading.row and reading.row[3] == 'bytes' else 'N='}{reading.size}"
        if reading.size
        else "",
        f"{reading.ranks} rank(s)" if reading.ranks else "",
        *(f"{each.benchmark} at N={each.size}" for each in other_sizes if reading.size),
        f"{len(other_sizes)} sizes" if len(other_sizes) > 1 and not reading.size else "",
        "already there" if found.change == "known" else found.change,
    ]
    head = (
        f"{run.run_id}  {found.file}, run {found.place}: {reading.status} ({', '.join(filter(None, facts))})"
    )
    details = [reading.reason, *(f"warning: {warning.text}" for warning in reading.warnings)]
    return "\n    ".join(map(_printable, filter(None, [head, *details])))
