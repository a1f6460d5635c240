"""Switches for the words that start a runtime: its flags, its wrappers, and the defaults of its tool."""

import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from hpcc_study.collect.differences import is_recorded, rule_for
from hpcc_study.config.runtime import load_runtime
from hpcc_study.config.runtime_checks import LISTS
from hpcc_study.config.runtime_keys import RuntimeFile
from hpcc_study.explain.switches.sides import Sides
from hpcc_study.model.switch import Patch, Switch
from hpcc_study.resources import DEFINITIONS

Words = tuple[str, ...]

KINDS = ("flag", "wrapper", "mount", "fixture", "network", "default")
_WEIGHT = 0.6  # Someone has had a reason to write it.
_SLOTS = tuple(f"{{{name}}}" for name in LISTS)
_IMAGE = ("{image}", "{tag}")


@cache
def _shipped_by_tool() -> dict[str, Path]:
    """For each tool, the shipped runtime from which its others extend."""
    tables = {file: tomllib.loads(file.read_text()) for file in sorted(DEFINITIONS.glob("runtimes/*.toml"))}
    return {
        keys["command"][0]: file for file, keys in tables.items() if "command" in keys and "image" in keys
    }


def _tool_at(spec: RuntimeFile) -> int | None:
    """Return the place in the command of the tool that starts the image."""
    if not spec.image:
        return None
    return next(
        (place for place, word in enumerate(spec.command) if Path(word).name in _shipped_by_tool()), 0
    )


def _shipped_like(spec: RuntimeFile) -> RuntimeFile:
    place = _tool_at(spec)
    file = None if place is None else _shipped_by_tool().get(Path(spec.command[place]).name)
    return load_runtime(str(file)).spec if file else RuntimeFile()


def flags_in(words: Sequence[str]) -> list[Words]:
    """Group each flag with the words that follow it. Leave out those without which no image would start."""
    groups: list[list[str]] = []
    for word in words:
        if not groups or word.startswith("-") or word in _SLOTS:
            groups.append([])
        groups[-1].append(word)
    return [
        tuple(group)
        for group in groups
        if re.match("--?[^-]", group[0])
        and not re.search(r"\{(image|tag|digest|files|mount_list)\}", " ".join(group))
    ]


def _wrappers_in(words: Sequence[str]) -> list[Words]:
    """Split a chain such as `nice -n 5 taskset -c 0` at each program. A shell's arguments are no programs."""
    groups: list[list[str]] = []
    for word in words:
        is_script = bool(groups) and "-c" in groups[-1] and groups[-1][0].endswith("sh")
        if not groups or (shutil.which(word) and not is_script):
            groups.append([])
        groups[-1].append(word)
    return [*map(tuple, groups)]


def _words_of(spec: RuntimeFile) -> dict[Words, str]:
    """Return each run of words that could be left out, with its kind."""
    start, end = _tool_at(spec) or 0, [*spec.command, "{program}"].index("{program}")
    outside, words = spec.command[:start], spec.command[start:end]
    last = max((place for place, word in enumerate(words) if word in _SLOTS + _IMAGE), default=-1)
    tools, inside = words[: max(last, 0)], words[last + 1 :]
    if inside[:1] == ["--"]:
        inside = inside[1:]
    if (inside and inside[0].startswith("-")) or (spec.image and last < 0):
        tools, inside = words, []
    flags = [*flags_in(tools), *flags_in(spec.flags), *flags_in(spec.launcher_flags)]
    found = dict.fromkeys(flags, "flag") | dict.fromkeys(
        _wrappers_in(outside) + _wrappers_in(inside), "wrapper"
    )
    found |= {(mount,): "mount" for mount in spec.mounts}
    found |= {(Path(file).stem,): "fixture" for file in spec.fixtures}
    return found | ({(Path(spec.network).stem,): "network"} if spec.network else {})


def _switch(kind: str, words: Words, *, is_own: bool) -> Switch:
    text, remove = shlex.join(words), {"without_words": [list(words)]}
    return Switch(
        kind=kind,
        name=text,
        label=f"the {kind} {text}" if is_own else f"the lack of the {kind} {text}",
        value="given" if is_own else "not given",
        baseline_value="not given" if is_own else "given",
        origin="runtime" if is_own else "host",
        undo=remove if is_own else None,
        apply=None if is_own else remove,
        line=text if is_own else "",
        weight=_WEIGHT,
    )


def _defaults(sides: Sides, shipped: RuntimeFile, flags: list[Words]) -> Iterator[tuple[Switch, list[Words]]]:
    """Yield the switch of each entry of [undo] that may differ, with the flags that it stands for."""
    spec = sides.own.spec
    for cause, undo in (shipped.undo | spec.undo).items():
        facts = [fact for fact in sides.differences if rule_for(*fact).id == cause]
        removed = [words for words in flags if undo.remove and re.search(undo.remove, "=".join(words))]
        added = undo.add if "{flags}" in spec.command else []
        if (is_recorded(cause) and not facts) or not (removed or added) or [*map(list, removed)] == [added]:
            continue
        patch: Patch = {"without_words": [*map(list, removed)]} if removed else {}
        line = shlex.join(word for words in removed for word in words)
        value, baseline_value = sides.differences[facts[0]] if facts else ("", "")
        switch = Switch(
            kind="default",
            name=cause,
            label=f"the flag {line}" if line else f"the lack of the flag {shlex.join(added)}",
            value=value,
            baseline_value=baseline_value,
            origin="runtime" if line else "tool",
            undo=patch | ({"flags": added} if added else {}),
            line=line,
            weight=rule_for(*facts[0]).weight if facts else _WEIGHT,
        )
        yield switch, removed


def flag_switches(sides: Sides) -> Iterator[Switch]:
    """The flags of the shipped runtime of the same tool are what the suite needs, so only changes to them count."""
    spec = sides.own.spec
    shipped = _shipped_like(spec)
    owns, bases, needed = _words_of(spec), _words_of(sides.base.spec), _words_of(shipped)
    needed_by_base = _words_of(_shipped_like(sides.base.spec))
    added = {words: kind for words, kind in owns.items() if words not in bases and words not in needed}
    for switch, removed in _defaults(sides, shipped, [words for words in owns if owns[words] == "flag"]):
        added = {words: kind for words, kind in added.items() if words not in removed}
        yield switch
    for words, kind in added.items():
        yield _switch(kind, words, is_own=True)

    # A baseline with the same tool is the better model of the flags that the runtime lacks.
    model = sides.base.spec if needed and needed == needed_by_base else shipped
    lacking = [words for words in flags_in(model.flags) if words not in owns and "{flags}" in spec.command]
    for words in lacking:
        lack = _switch("flag", words, is_own=False)
        yield lack.model_copy(update={"origin": "runtime", "undo": {"flags": list(words)}, "apply": None})
    for words, kind in bases.items():
        if words not in (*owns, *needed_by_base, *lacking):
            yield _switch(kind, words, is_own=False)
