"""An MPI file: how to recognise an MPI library, start its ranks, and read what they leave behind."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from hpcc_study.config.source import Model, Source, by_name, locate
from hpcc_study.config.values import Environment, Line, Text, Variable
from hpcc_study.errors import InputError, suggest
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.model.launch import MpiMessages
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS

_FOLDERS = (Path("definitions/mpi"), DEFINITIONS / "mpi")
_NOT_INHERITED = ("default", "detect", "tried", "image_packages", "image_build_packages", "source_build")


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error.msg}. Correct it.") from None
    return text


def _placeholders(*allowed: str) -> AfterValidator:
    def check(text: str) -> str:
        if unknown := next(
            (name for name in PLACEHOLDER.findall(text) if name and name not in allowed), None
        ):
            raise ValueError(f"{{{unknown}}} is not a placeholder here. {suggest(unknown, allowed)}")
        return text

    return AfterValidator(check)


Regex = Annotated[Text, AfterValidator(_regex)]
Arguments = list[Annotated[Text, _placeholders("ranks", "ppn", "nodes")]]


class MpiFile(Model):
    """An hpcc-study MPI file."""

    extend: Line | None = None
    """An MPI file to start from. Each key given here replaces its."""
    label: Line | None = None
    """The library's name in messages and in the report. Default: the file's name."""
    tried: Text = ""
    """The versions with which this file has been run. If it is empty, a sweep warns."""
    default: bool = False
    """Plan for this MPI where the site's cannot be asked, as on another machine."""
    detect: dict[Variable, Regex] = {}
    """Macros of mpi.h, with a pattern for the value. Any one that matches identifies the library."""
    detect_programs: dict[Variable, Regex] = {}
    """For a library with no macro of its own: programs beside `mpicc`, each with a pattern for what it prints.
    The pattern's first group is the version, which a macro of mpi.h must hold too."""
    version_macros: list[Variable] = []
    """The macros whose values, joined by dots, are the version."""
    show_flag: Line = "-show"
    """Makes the compiler wrapper print the command that it stands for."""
    mpirun: Arguments = []
    """The arguments of mpirun. They must turn its CPU binding off. If empty, only srun works."""
    mpirun_for_daemons: Arguments = []
    """Further arguments of mpirun for a runtime with `tether`, whose ranks inherit no open files."""
    mpirun_in_pods: list[Annotated[Text, _placeholders("hosts", "agent", "interface")]] = []
    """Further arguments of mpirun in pods: the pods, the command that stands in for ssh, and their interface."""
    mpirun_version: Regex = ""
    """What `mpirun --version` must print if it belongs to this library. It may hold {version}."""
    pmi: Line | None = None
    """The value of srun's --mpi option. Default: the site's own default."""
    rank_variables: list[Variable] = []
    """The variables in which mpirun gives a process its rank."""
    variables: list[Variable] = []
    """The prefixes of the library's own variables, which a runtime with `env_flag` passes on."""
    settings: list[Variable] = []
    """The prefixes of the variables that a launch records."""
    setting_prefix: Text = ""
    """The tables leave this off the names of those variables."""
    env: Environment = {}
    """Variables for every launch, unless the site sets them."""
    embedded_env: Environment = {}
    """Further variables where no fast network exists: on the embedded cluster, and on the site `local` if it has none."""
    job_env: dict[Variable, Annotated[Text, _placeholders("tmp")]] = {}
    """Variables that the launcher needs. {tmp} is the job's scratch folder, which every runtime sees."""
    no_single_copy_env: Environment = {}
    """Variables that turn single-copy transfers between a node's ranks off."""
    yield_variable: Variable | None = None
    """It is set to 1 where ranks share cores, and otherwise to 0."""
    path_variables: list[Variable] = []
    """Variables that point to the host's installation. They are unset for an image that has its own MPI."""
    folders_command: list[Text] = []
    """A command beside the compiler wrapper that lists the library's folders."""
    plug_in_folders: Regex = ""
    """Captures the folders in that list that hold plug-ins."""
    data_folders: Regex = ""
    """Captures the other folders in that list that a container needs."""
    image_packages: list[Line] = []
    """The Debian packages that a hybrid image keeps. If empty, no hybrid image can be built."""
    image_build_packages: list[Line] = []
    """The Debian packages that a hybrid image needs only while it is built."""
    source_build: bool = False
    """Whether the site's `openmpi_source` is this library's source."""
    advice: Text = ""
    """What to do when the ranks form no single world."""
    no_world: Regex = ""
    """Matches the library's error when a rank cannot reach the launcher."""
    no_single_copy: Regex = ""
    """Matches the library's complaint when single-copy transfers fail."""
    boilerplate: Regex = ""
    """Matches the start of lines that the launcher prints after every failure. Reasons leave them out."""
    interruption: Regex = ""
    """Matches the start of a launcher's message that can follow a line which a crash cut short."""
    transport: Regex = ""
    """Captures a transport's name from the path of a loaded library."""
    transport_prefix: Text = ""
    """If no loaded transport's name starts with this, the transport is recorded as built in."""


@dataclass(frozen=True)
class Mpi:
    name: str
    path: Path
    spec: MpiFile
    ancestors: int

    @property
    def label(self) -> str:
        return self.spec.label or self.name

    @property
    def messages(self) -> MpiMessages:
        return MpiMessages(**self.spec.model_dump(include=set(MpiMessages.__annotations__)))

    def launcher(self, kind: str) -> tuple[str, ...]:
        """The launcher with the arguments that this library needs."""
        if kind == "mpirun":
            return ("mpirun", *self.spec.mpirun)
        return ("srun", f"--mpi={self.spec.pmi}") if self.spec.pmi else ("srun",)


def load_mpi(reference: str, beside: Path = Path()) -> Mpi:
    return _load(locate(reference, "MPI", _FOLDERS, beside), ())


def _load(path: Path, children: tuple[Path, ...]) -> Mpi:
    source = Source.definition(path)
    spec, name = source.parse(MpiFile), check_name(path.stem, str(path))
    if not spec.extend:
        return Mpi(name, path, spec, 0)
    try:
        # A file may extend the shipped one that it hides.
        folders = _FOLDERS[1:] if spec.extend == name else (path.parent, *_FOLDERS)
        parent_path = locate(spec.extend, "MPI", folders, path.parent)
    except InputError as error:
        raise source.error(["extend"], str(error)) from None
    if parent_path.resolve() in (chain := (*children, path.resolve())):
        raise source.error(["extend"], f"'{spec.extend}' leads back to this file. Extend another MPI.")
    parent = _load(parent_path, chain)
    # A file with its own `detect` describes another library, to which some of its parent's keys do not apply.
    dropped = set(_NOT_INHERITED if spec.detect else ["default"] * (parent.name != name))
    keys: dict[str, Any] = parent.spec.model_dump(exclude_unset=True, exclude=dropped)
    merged = MpiFile.model_validate(keys | spec.model_dump(exclude_unset=True))
    return Mpi(name, path, merged, parent.ancestors + 1)


def known_mpis() -> list[Mpi]:
    """A derived library also has its parent's macros, so it comes before its parent."""
    return sorted((_load(path, ()) for path in by_name(_FOLDERS).values()), key=lambda mpi: -mpi.ancestors)


@cache
def shipped_mpis() -> dict[str, Mpi]:
    """Judging uses only these, so that a results folder reads the same from any working folder."""
    return {name: _load(path, ()) for name, path in by_name(_FOLDERS[1:]).items()}


def default_mpi() -> Mpi:
    return next(mpi for mpi in shipped_mpis().values() if mpi.spec.default)
