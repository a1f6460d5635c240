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
    nodes: Annotated[
        int | None, typer.Option(min=1, max=MAX_NODES, metavar="N", help="Nodes of each run.")
    ] = None,
    ppn: Annotated[
        int | None, typer.Option(min=1, max=MAX_THREADS, metavar="N", help="Ranks on each node.")
    ] = None,
    threads: Annotated[
        int | None,
        typer.Option(
            min=1, max=MAX_THREADS, metavar="N", help="Threads of each rank, unless the output prints them."
        ),
    ] = None,
    formats: Annotated[
        list[str] | None, typer.Option("--format", metavar="FILE", help="A format file for another program.")
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(metavar="GLOB", help="Take only this benchmark's runs, or this command's of hyperfine."),
    ] = None,
) -> None:
    """Add outputs made elsewhere to a results folder.

    It tells the program from the text. A file may be a job's log with many runs of several programs, and with time
    stamps or rank labels before its lines. Give each output from its banner on, and the same options for every
    runtime.

    Where the output gives the total ranks, --nodes or --ppn gives the other. If the nodes had different numbers of
    ranks, give only --nodes. In a log of several programs, the two apply to those that they fit.

    A run that is there already is not added twice, under any file name. A grown file completes its runs, new options
    replace the old, and a changed format file has all its runs read again. The same run under another runtime is
    refused, as is a folder that holds a sweep or an edited table.

    The exit status is 1 if some run is not ok. The others are still imported.
    """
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
