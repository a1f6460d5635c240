"""What a runtime file says of the steps by which its image reaches a node, and what a benchmark file asks of them."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Annotated, Literal

from pydantic import PlainSerializer

from hpcc_study.config.source import Key, Model, Source
from hpcc_study.config.values import BitRate, Environment, Line, Lines, Text, one_of
from hpcc_study.errors import suggest
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.resources import DEFINITIONS

STEPS = ("pull", "convert", "copy", "unpack", "mount")  # in the order in which they run
SOURCES = ("registry", "shared")
_PLACEHOLDERS = ("tool", "source", "local", "shared", "tmp", "job", "step", "uid", "digest")

# A results folder stores the benchmark's keys, and reads them again.
_Rate = Annotated[BitRate, PlainSerializer(lambda rate: f"{Decimal(rate) / 10**6:f}Mbit")]


class Route(Model):
    """The commands that bring an image from one source to a node. They run in this order, and may hold {tool},
    {source}, {local}, {shared}, {tmp}, {job}, {step}, {uid} and {digest}, which is new for each launch."""

    pull: list[Text] = []
    """Fetches the image from the registry. {source} is its name there, as `HOST:PORT/NAME:TAG`, over plain HTTP."""
    convert: list[Text] = []
    """Turns it into the tool's own form."""
    copy_to_node: list[Text] = []
    """Copies it into {local}, a new folder on each node."""
    unpack: list[Text] = []
    """Unpacks it, or loads it into the tool's store."""
    mount: list[Text] = []
    """Mounts it, where the tool does not do so as it starts."""
    image: Line
    """What the runtime's command then gets as {image} and {tag}."""
    format: Annotated[str, one_of("sif", "sqsh", "tar", "tar.gz")] | None = None
    """The form of the file {source} on the shared file system: "sif", "sqsh", or a root file system as "tar" or
    "tar.gz". Required under `shared`."""
    after_pull: Annotated[str, one_of("convert", "unpack")] | None = None
    """The step that `pull` goes on to, "convert" or "unpack". The time after the registry's last byte counts for it."""
    on_first_node: list[Annotated[str, one_of("pull", "convert")]] = []
    """Which of "pull" and "convert" run only once, and leave their result in {shared}, a new folder that all nodes
    see. Any other step runs on every node."""
    clear: list[Text] = []
    """Takes the image out of the tool's store, or unmounts it. {local} and {shared} are removed without it."""
    env: Environment = {}
    """Variables for these commands, such as one that puts the tool's cache in {local}."""
    tools: Lines = []
    """The entries of `definitions/tools.toml` that these commands use."""

    @property
    def steps(self) -> dict[str, list[str]]:
        commands = self.pull, self.convert, self.copy_to_node, self.unpack, self.mount
        return {name: command for name, command in zip(STEPS, commands, strict=True) if command}


class Routes(Model):
    """How a cold start brings the runtime's image to a node. With `unpack = true`, those of
    `definitions/cold-start.toml` are the default."""

    registry: Route | None = None
    """From a registry."""
    shared: Route | None = None
    """From a file on the shared file system."""


@cache
def routes_to_a_folder() -> Routes:
    return Source.definition(DEFINITIONS / "cold-start.toml").parse(Routes)


class ColdStartTable(Model):
    """Each launch starts with nothing cached on its nodes, and then once more warm."""

    source: Annotated[Literal["registry", "shared"], one_of(*SOURCES)]
    """Where the image is: in a "registry", or a file on the "shared" file system."""
    rate: _Rate | None = None
    """The most that the registry sends to all nodes together, such as "1Gbit". Default: no limit."""
    counts_run: bool = False
    """True if all that the program does is start-up, such as loading libraries. Its run time then counts as the last
    step."""


def _texts(route: Route) -> Iterator[tuple[Key, str]]:
    for key, value in route.model_dump().items():
        if isinstance(value, dict):
            yield from (([key, name], text) for name, text in value.items())
        else:
            yield from (([key], text) for text in (value if isinstance(value, list) else [value or ""]))


def _problems(kind: str, route: Route) -> Iterator[tuple[Key, str]]:
    for key, text in _texts(route):
        for name in set(PLACEHOLDER.findall(text)) - {"", *_PLACEHOLDERS}:
            yield key, f"{{{name}}} is not a placeholder here. {suggest(name, _PLACEHOLDERS)}"
    if kind == "registry":
        if "{source}" not in " ".join(route.pull):
            yield ["pull"], "give the command that fetches {source} from the registry."
        if route.format:
            yield ["format"], "a registry has a form of its own. Remove this key."
    else:
        if not route.format:
            yield ["format"], "this key is required. Say which form of the file the commands take."
        if route.pull or route.after_pull:
            yield ["pull" if route.pull else "after_pull"], "nothing is pulled from a file. Remove this key."
        if "{source}" not in " ".join([route.image, *(" ".join(words) for words in route.steps.values())]):
            yield ["image"], "nothing reads the file. Put {source} here, or in a step."
    if route.on_first_node != list(route.steps)[: len(route.on_first_node)]:
        yield ["on_first_node"], f"name the first of the steps that there are ({', '.join(route.steps)})."


def check_routes(source: Source, routes: Routes) -> None:
    for kind in SOURCES:
        route = getattr(routes, kind)
        if problem := route and next(_problems(kind, route), None):
            raise source.error(["cold_start", kind, *problem[0]], problem[1])
