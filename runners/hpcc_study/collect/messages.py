"""Read what a launch printed when something went wrong."""

import re
from functools import cache

from hpcc_study.config.mpi import shipped_mpis
from hpcc_study.model.launch import MpiMessages, MpiSpec

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SLURM_BOILERPLATE = "srun: cluster configuration lacks"

# A crash's message lands wherever the program's output stopped: "prog: ...", "Segmentation fault", "*** ...".
# Fortran's run-time library begins its own with a line end.
_INTERRUPTION = r"[A-Za-z_/][\w./()-]*: |[A-Za-z]{4,}\b(?!/)|Bus error|\*\*\*|\nProgram received signal"


def matches(pattern: str, text: str) -> bool:
    """An MPI file leaves a pattern empty where the library has no such message."""
    return bool(pattern and re.search(pattern, text))


@cache
def _boilerplate() -> re.Pattern[str]:
    patterns = {mpi.spec.boilerplate for mpi in shipped_mpis().values()} - {""}
    return re.compile("|".join([_SLURM_BOILERPLATE, *sorted(patterns)]))


def last_words(log: str, count: int = 6, messages: MpiMessages | None = None) -> str:
    """The end of a log on one line, without repeated lines and without the launcher's boilerplate."""
    lines = [line.strip() for line in _COLOUR.sub("", log[-8000:]).splitlines() if line.strip(" -=*\t")]
    own = f"^(?:{messages.boilerplate})" if messages and messages.boilerplate else ""
    useful = [line for line in lines if not _boilerplate().match(line) and not matches(own, line)]
    return " | ".join((list(dict.fromkeys(useful)) or lines)[-count:])[-600:]


def without_cut_figures(text: str, messages: MpiMessages) -> str:
    """The output of a launch that ended badly, with ? for each figure that may have been cut short."""
    finished, newline, unfinished = text.rpartition("\n")
    marks = "|".join(filter(None, (_INTERRUPTION, messages.interruption)))
    figure = rf"(?<![0-9.])[0-9][0-9.]*+(?:[eEdD][-+]?[0-9]*)?(?={marks})"
    # The launcher passes both streams on as they come, so a cut line can also land inside one of its messages.
    message = rf"(?m)^(?:{messages.interruption or '(?!)'}).*"
    marked = re.sub(message, lambda line: re.sub(r"(?<=[ =])[0-9]+", "?", line[0]), finished + newline)
    return re.sub(figure, "?", marked) + re.sub("[0-9]+", "?", unfinished)


def world_advice(planned: MpiSpec, library: str = "") -> str:
    """What to do when the ranks formed no world. `library` is the MPI that the program says it has."""
    if library and planned.label not in library:
        for other in shipped_mpis().values():
            if other.label in library:
                return f"the program has {other.label}, but was started as for {planned.label}; {other.spec.advice}"
    return planned.messages.advice or "check that the launcher's PMI variables reach the program"
