"""Check a runtime's `templates`: the files that are filled in for each launch."""

import json
import tomllib
from collections.abc import Callable, Sequence
from pathlib import PurePath

from hpcc_study.config.runtime_keys import RuntimeFile
from hpcc_study.config.source import Source
from hpcc_study.errors import suggest
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.names import check_name

# The suffix tells node/templates.sh how to quote a value.
_READERS: dict[str, Callable[[str], object]] = {".json": json.loads, ".toml": tomllib.loads, ".sh": str}
_FOR_A_NODE = (
    "mounts", "image", "tag", "digest", "workdir", "tmp", "job", "step", "uid", "gid", "memlock", "gpus",
)  # fmt: skip
_FOR_A_RANK = (*_FOR_A_NODE, "env", "program", "rank", "place", "ppn", "cpus")


def check_templates(source: Source, spec: RuntimeFile) -> None:
    users = [
        key
        for key in ("command", "node_start", "flags", "launcher_flags")
        if "{files}" in " ".join(getattr(spec, key))
    ]
    if users and not spec.templates:
        raise source.error(users[:1], "{files} needs the table [templates]. Add it.")
    if spec.templates and not users:
        raise source.error(
            ["templates"], "this would be ignored. Use {files} in 'command' or 'launcher_flags'."
        )
    if "launcher_flags" in users[1:]:
        raise source.error(["launcher_flags"], f"{{files}} is in '{users[0]}' too. Use it in one of them.")
    for name, text in spec.templates.items():
        with source.blaming(["templates", name]):
            check_name(name, "the file's name")
        if problem := _problem(spec, name, text, _FOR_A_NODE if "launcher_flags" in users else _FOR_A_RANK):
            raise source.error(["templates", name], problem)


def _problem(spec: RuntimeFile, name: str, text: str, allowed: Sequence[str]) -> str:
    if not (read := _READERS.get(PurePath(name).suffix)):
        return "its name must end in .json, .toml or .sh, which says how values are quoted in it."
    for found in filter(None, PLACEHOLDER.findall(text)):
        if found not in allowed:
            return f"{{{found}}} is not a placeholder here. {suggest(found, allowed)}"
        if found == "program" and (
            name.endswith(".sh") or "{files}" not in " ".join(spec.command + spec.flags)
        ):
            return "{program} can stand only in a .json or .toml file that 'command' reads."
        if found in ("image", "tag", "digest") and not spec.image:
            return f"{{{found}}} needs the key 'image'. Add it."
    try:
        read(_with_samples(spec, text))
    except (ValueError, RecursionError) as error:
        return (
            f"once filled in, it cannot be read ({error}). Put a placeholder for a text inside double quotes, "
            "and write }} as } }, since a doubled brace stands for a single one."
        )
    return ""


def _with_samples(spec: RuntimeFile, text: str) -> str:
    def sample(name: str) -> str:
        if name in ("uid", "gid", "memlock", "rank", "place", "ppn"):
            return "1"
        lists = {"mounts": spec.mount_flag + spec.read_only_flag, "env": spec.env_flag, "program": ['"word"']}
        items = lists.get(name)
        return "text" if items is None else ", ".join(_with_samples(spec, item) for item in items)

    return PLACEHOLDER.sub(lambda found: sample(found[1]) if found[1] else found[0][0], text)
