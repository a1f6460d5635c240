"""Make a line for `sh -c` report the exit status of each command that the shell itself would pass over.

A POSIX shell gives only the status of the last stage of a pipeline, and of the last command of a list.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from hpcc_study.model.outcome import BadStatus
from hpcc_study.store.launch_folder import STATUSES

if TYPE_CHECKING:
    from tree_sitter import Node

_SHELLS = ("sh", "bash", "dash", "ash", "ksh", "zsh")
_PIPES = ("|", "|&")

# The notes go where the suite's other records do. Nothing is written for a command that ends well, or by SIGPIPE.
_PRELUDE = (
    'hpcc_study_file=${HPCC_STUDY_RECORDS-}; [ -w "$hpcc_study_file" ] || hpcc_study_file=$PWD; '
    f'hpcc_study_file="$hpcc_study_file/{STATUSES}"; '
    'hpcc_study_note() { case $2 in 0|141) ;; *) echo "$1 $2" >>"$hpcc_study_file" ;; esac; return "$2"; }; '
)


def _line_index(program: str, arguments: Sequence[str]) -> int | None:
    """The index of the argument that a shell runs as a line, if there is one."""
    if PurePosixPath(program).name not in _SHELLS:
        return None
    for index, word in enumerate(arguments[:-1]):
        if re.fullmatch("-[a-z]*c", word):
            return index + 1
    return None


def _descendants(node: "Node") -> Iterator["Node"]:
    for child in node.children:
        yield child
        yield from _descendants(child)


def _has_here_document(node: "Node") -> bool:
    return any(inner.type == "heredoc_redirect" for inner in _descendants(node))


def _last_command(node: "Node") -> "Node":
    """The command with which `node` ends. The parser puts `a && b 2>&1` whole before a pipe, and a shell only b."""
    if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
        inner = _last_command(body)
        return node if inner == body else inner
    if node.type in ("list", "pipeline", "negated_command"):
        return _last_command(node.children[-1])
    return node


def _insertions(root: "Node") -> Iterator[tuple[int, str]]:
    """The text to insert, by the offset in bytes. A command is known by the range of bytes that it takes."""
    for pipe in _descendants(root):
        before = pipe.prev_sibling
        if pipe.type in _PIPES and before and pipe.parent and pipe.parent.type == "pipeline":
            if _has_here_document(before):
                continue
            start, end = _last_command(before).start_byte, before.end_byte
            # The space keeps $( from becoming $((.
            yield start, f" ( trap 'hpcc_study_note {start}-{end} $?' EXIT; "
            yield end, " )"
    commands = [node for node in root.named_children if node.type != "comment"]
    for command in commands[:-1]:
        in_background = command.next_sibling is not None and command.next_sibling.type == "&"
        if not in_background and not _has_here_document(command):
            # The status stays what it was, and `&& :` keeps `set -e` from acting on it a second time.
            yield command.end_byte, f"; hpcc_study_note {command.start_byte}-{command.end_byte} $? && :"


def with_status_notes(program: str, arguments: Sequence[str]) -> list[str]:
    """The arguments, with a shell's line changed so that it notes each bad status."""
    changed = list(arguments)
    if (index := _line_index(program, arguments)) is None:
        return changed

    import tree_sitter_bash
    from tree_sitter import Language, Parser

    line = arguments[index].encode()
    root = Parser(Language(tree_sitter_bash.language())).parse(line).root_node
    insertions = [] if root.has_error else sorted(_insertions(root), reverse=True)
    for offset, text in insertions:
        line = line[:offset] + text.encode() + line[offset:]
    if insertions:
        changed[index] = _PRELUDE + line.decode()
    return changed


def bad_statuses(program: str, arguments: Sequence[str], notes: str) -> frozenset[BadStatus]:
    """Read the notes that the changed line wrote. `arguments` are the unchanged ones."""
    if (index := _line_index(program, arguments)) is None:
        return frozenset()
    line = arguments[index].encode()
    return frozenset(
        BadStatus(line[int(start) : int(end)].decode(errors="replace"), int(status))
        for start, end, status in re.findall(r"^(\d+)-(\d+) (\d+)$", notes, re.MULTILINE)
    )
