"""How the keys of a runtime file add to those of the runtime that it extends."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hpcc_study.errors import InputError, suggest
from hpcc_study.model.switch import merged_keys

NOT_INHERITED = ("description", "label", "isolates", "based_on", "explains")
_ACCUMULATED = (
    "flags",
    "mounts",
    "swaps",
    "launcher_flags",
    "preload",
    "tool_unset",
    "modules",
    "fixtures",
    "unset",
    "env_from_job",
)
_MERGED = (
    "env",
    "tool_env",
    "launcher_env",
    "image_args",
    "requires",
    "env_remove",
    "env_prepend",
    "process",
    "commands",
    "templates",
)
_HOLD_WORDS = ("command", "node_start", "flags", "launcher_flags", "mounts", "preload")


def extended(parent: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    parent = _without_overruled(parent, own)
    merged = {key: value for key, value in parent.items() if key not in NOT_INHERITED} | own
    if "pod" in parent and "pod" in own:
        merged["pod"] = parent["pod"] | own["pod"]
    if "mount_flag" in own and "read_only_flag" not in own:  # The parent's flag is for another tool.
        merged.pop("read_only_flag", None)
    if "command" in own and "{flags}" not in own["command"] + own.get("node_start", []):
        for key in {"gpu_flags", "rootless_flags"} - own.keys():
            merged.pop(key, None)
    if "cold_start" in parent:  # Each source's steps are replaced whole. The parent's are for its own tool.
        has_other_tool = "command" in own and own["command"][:1] != parent.get("command", [])[:1]
        merged["cold_start"] = ({} if has_other_tool else parent["cold_start"]) | own.get("cold_start", {})
    merged |= {key: parent[key] + own[key] for key in _ACCUMULATED if key in parent and key in own}
    return merged | {key: merged_keys(parent.get(key, {}), own.get(key, {})) for key in _MERGED}


def _without_overruled(parent: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Drop what the parent does to a variable, where it would be done after the child's change and undo that."""
    given = {*own.get("env", ()), *own.get("env_from_job", ())}
    kept: dict[str, Any] = {
        key: [name for name in parent[key] if name not in given]
        for key in parent.keys() & {"unset", "env_from_job"}
    }
    removed = own.get("env_remove", {})
    kept["env_prepend"] = {
        name: [entry for entry in entries if entry not in removed.get(name, ())]
        for name, entries in parent.get("env_prepend", {}).items()
    }
    return parent | kept


def without_words(keys: dict[str, Any], runs: Sequence[list[str]]) -> dict[str, Any]:
    """Leave each run of words out of a runtime's keys."""
    for run in runs:
        left = keys | {key: _without_run(keys[key], run) for key in _HOLD_WORDS if key in keys}
        if keys.get("network") and _names_script(run, keys["network"]):
            del left["network"]
        if "fixtures" in keys:
            left["fixtures"] = [file for file in keys["fixtures"] if not _names_script(run, file)]
        if left == keys:
            known = [word for key in _HOLD_WORDS for word in keys.get(key, ())]
            raise InputError(f"the extended runtime has no words {run}. {suggest(run[0], known)}")
        keys = left
    return keys


def _names_script(run: list[str], file: str) -> bool:
    return run in ([file], [Path(file).stem])


def _without_run(words: list[str], run: list[str]) -> list[str]:
    left, place = [], 0
    while place < len(words):
        if words[place : place + len(run)] == run:
            place += len(run)
        else:
            left.append(words[place])
            place += 1
    return left
