"""The roles of a benchmark that has several programs, such as a server and its client."""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hpcc_study.config.source import Model, Source
from hpcc_study.config.values import Line, Text, one_of


def _name(text: str) -> str:
    if not re.fullmatch("[a-z][a-z_]{0,31}", text):
        raise ValueError(f"{text!r} cannot name a role. Use the letters a to z, and _.")
    return text


def _for_grep(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error.msg}. Correct it.") from None
    if found := re.search(r"(?<!\\)(\\[dD]|\(\?|\{[a-z_]+\})", text):
        raise ValueError(
            f"the nodes match this with grep -E, which has no {found[0]}. For a digit, write [0-9]."
        )
    return text


class RoleTable(Model):
    """One process of a launch. The roles start in the file's order, each once the one before is ready."""

    name: Annotated[str, AfterValidator(_name)]
    """In the arguments of this role and of later ones, {NAME} is its IPv4 address."""
    program: Line
    """A name on the runtime's PATH, or a path from the benchmark file's folder. One that is given by a path is copied
    into the launch's folder, and must run in each image."""
    arguments: list[Text] = Field(default=[])
    """A list of words."""
    node: Annotated[Literal["first", "last"], one_of("first", "last")] = "first"
    """Which of the launch's nodes it runs on. With `nodes = 1` they are the same."""
    ready: Annotated[Line, AfterValidator(_for_grep)] | None = None
    """A pattern of `grep -E`. The next role starts once this one has printed a line that matches.
    Default: it is ready at once."""
    ends: bool = False
    """Its end ends the launch, its output is read for the metrics, and `elapsed_s` is its run time.
    Default: the last role's."""


def timed_role(roles: Sequence[RoleTable]) -> RoleTable:
    return next((role for role in roles if role.ends), roles[-1])


def address_mark(name: str) -> str:
    """The timer replaces this, since only the running role knows its address."""
    return f"%address:{name}%"


def check_roles(source: Source, roles: Sequence[RoleTable], taken: Collection[str]) -> None:
    """`taken` are the other placeholders."""
    for number, role in enumerate(roles):
        earlier = roles[:number]
        if role.name in (*taken, *(other.name for other in earlier)):
            problem = f"'{role.name}' is another role or placeholder already. Choose another name."
            raise source.error(["roles", number, "name"], problem)
        if role.ends and any(other.ends for other in earlier):
            raise source.error(["roles", number, "ends"], "only one role can end the launch. Remove one.")
        if "{" in role.program or ("/" not in role.program and " " in role.program):
            problem = "give only the program here, and the rest in 'arguments'."
            raise source.error(["roles", number, "program"], problem)
        for later in roles[number + 1 :]:
            if any(f"{{{later.name}}}" in word for word in role.arguments):
                problem = f"the {later.name} starts later, and has no address yet. Put its role first."
                raise source.error(["roles", number, "arguments"], problem)
