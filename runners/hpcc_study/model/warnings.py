"""Every warning that a launch can get: a code for programs to read, and a text for people."""

from enum import StrEnum
from typing import NamedTuple, Self


class LaunchWarning(NamedTuple):
    code: "WarningCode"
    text: str


class WarningCode(StrEnum):
    """Each member is its code. Calling it with the values that its text names gives the warning."""

    template: str

    def __new__(cls, code: str, template: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.template = code, template
        return member

    def __call__(self, **values: object) -> LaunchWarning:
        # In runs.csv a semicolon separates two warnings.
        return LaunchWarning(self, self.template.format(**values).replace(";", ","))

    # How the launch ran
    EXIT_STATUS = "exit-status", "exit status {status} after a complete run"
    CPU_MASK = "cpu-mask", "rank {rank} ran on CPUs {cpus}, not on the planned {planned}"
    THREADS = "threads", "rank {rank} had {threads} {library} thread(s), not the planned {planned}"
    LEFT_PROCESSES = "left-processes", "{who} left processes behind, which the job then ended: {processes}"
    HOSTS_PROGRAM = "hosts-program", "its image lacks the program, so it ran the host's {program}"
    UNUSED_VOLUME = "unused-volume", "it wrote nothing in the encrypted folder 'data'"
    STATIC_MPI = (
        "static-mpi",
        "its MPI is linked statically, so the size of its world and its libraries are not recorded, "
        "and its run time includes starting MPI",
    )
    WITHOUT_TURNS = "without-turns", "it ran whole, without turns: {why}"
    WITHOUT_SLICES = "without-slices", "time slices were not used, since {why}"
    EXTRA_METRIC = "extra-metric", "{file}: '{name}' {problem}, and is left out"

    # Its work, beside the baseline's
    DRIFTS_APART = (
        "drifts-apart",
        "its results start as the baseline's do and drift apart over the same steps, "
        "as a chaotic simulation's do",
    )
    ANY_OUTPUT = (
        "any-output",
        "same_output = false, so what it printed and wrote was not compared with the baseline's",
    )

    # Its output
    NO_MEASUREMENT = "no-measurement", "{metric} is {value}, which is no measurement{where}"
    NOT_FOUND = "not-found", "{metric} is missing: the format '{format}' finds only {found}"
    CUT_ROW = "cut-row", "the last row is cut off, and left out"
    LOST_ROW = "lost-row", "size {after} follows {before}: a row is lost or damaged"
    REPEATED_TITLE = (
        "repeated-title",
        "{count} columns are titled '{title}', so each is a metric, numbered from the left. "
        "To choose one, give {metric} the key 'nth' in the format file",
    )
    FORMAT = "format", "{text}"  # One of a format file's own [warnings].

    # HPCC
    IDLE_GRID = "idle-grid", "an order of {order} in blocks of {nb} leaves part of the {p} x {q} grid idle"
    SMALL_GRID = "small-grid", "HPL's grid used {used} of {ranks} ranks"
    FFT_SUBSET = "fft-subset", "FFT used {used} of {ranks} ranks"
    CUT_UPDATES = "cut-updates", "RandomAccess did {done} of {due} updates to fit its time bound"
    DEFAULT_DECK = "default-deck", "HPCC found no usable deck and ran its own defaults"
    BEST_OF_SEVERAL = "best-of-several", "HPL and PTRANS report the best of several settings (HPL: N={size})"

    # An imported run's layout
    SERIAL = "serial", "it is one process without MPI, so --nodes and --ppn do not apply to it"
    UNKNOWN_RANKS = "unknown-ranks", "the output does not say how many ranks ran: give --nodes and --ppn"
    IDLE_RANKS = "idle-ranks", "it used {used} of {ranks} ranks"
    UNEVEN_RANKS = (
        "uneven-ranks",
        "its {ranks} ranks do not divide by --nodes {nodes}, so its ppn is left empty",
    )

    # An imported run, beside the others
    UNKNOWN_LAYOUT = (
        "unknown-layout",
        "it is not compared with {run_id}, as only one of the two has its {key} known: "
        "import the other again with --{key}",
    )
    POSSIBLE_COPY = (
        "possible-copy",
        "it prints the same as {run_id}: if it is a copy, delete its folder and run 'hpcc-study collect DIR'",
    )
    OTHER_PROBLEM = "other-problem", "{benchmark} is left out: {own}, but {other} in {run_id}"
    OTHER_TUNING = "other-tuning", "{benchmark} ran with {own}, but {other} in {run_id}"
    OTHER_SETTINGS = "other-settings", "it ran with {own}, and {run_id} with {other}"
    KEPT_APART = "kept-apart", "it ran with {own}, and {run_id} with {other}: it is kept apart as {benchmark}"
