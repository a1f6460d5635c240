"""Replace the names of users, hosts and accounts in a study's files, and change no number."""

import csv
import grp
import io
import os
import pwd
import re
import socket
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from hpcc_study.model.manifest import Manifest
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store import exports, folder
from hpcc_study.store.files import read_raw, table_text
from hpcc_study.store.folder import Results

# The keys of a site file, and the options of sbatch, whose values are names.
_KINDS = {
    **dict.fromkeys(("account", "A", "qos", "q", "reservation", "wckey", "namespace"), "account"),
    **dict.fromkeys(("nodelist", "w", "exclude", "x", "clusters", "M", "cluster"), "host"),
    **dict.fromkeys(("partition", "context"), "place"),
}
_OPTION = re.compile(r"--?([A-Za-z-]+)[= ]\s*(\S+)|-([AqwxM])(\S+)")
_HOME = re.compile(r"/(?:home\w*|[Uu]sers?)/(?:\w/)?([A-Za-z][\w.-]*)")
_ADDRESSES = {
    re.compile(r"(?<![\w.+-])[\w.+-]+@[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+"): "someone@example.org",
    re.compile(r"(?<=://)[\w-]+(?:\.[\w-]+)+(?=(?::\d+)?(?:/|[\s\"']|$))"): "host.invalid",
    re.compile(r"(?:(?<![\w/])|(?<=\.files))/root(?![\w.-])"): "/home/user0",
}
# These are nobody's name, and the tables use them as words.
_COMMON = {
    "root",
    "user",
    "users",
    "default",
    "none",
    "native",
    "local",
    "localhost",
    "normal",
    "main",
    "all",
}
_CELL = r"-n\d+-p\d+-t\d+(?:-s\d+)?(?:-b\d+)?"  # A host may be called n1.
# These columns hold the suite's own words, and no name.
_WORDS = {
    "about", "also", "better", "cause", "class", "direction", "ending", "headline", "id", "interleaving", "kind",
    "level", "meaning", "metric", "origin", "output", "parts", "size_unit", "state", "status", "threading", "unit",
    "warning_codes",
}  # fmt: skip
_NUMBER = re.compile(r"[-+.\de]*|true|false")


def _hosts(listed: str) -> Iterator[str]:
    """Each name of a list such as cn[01-03,7],login. With several brackets, the name is returned as it is."""
    for item in re.findall(r"(?:[^,\[\s;]|\[[^\]]*\])+", listed):
        if not (found := re.fullmatch(r"([^\[]*)\[(\d{1,9}(?:[-,]\d{1,9})*)\]([^\[]*)", item)):
            yield item
            continue
        for first, _, last in (span.partition("-") for span in found[2].split(",")):
            for number in range(int(first), int(last.rpartition("-")[2] or first) + 1)[:100_000]:
                yield f"{found[1]}{number:0{len(first)}}{found[3]}"


def _site_names(keys: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(keys, dict):
        for name, value in keys.items():
            yield from _site_names(value, name)
    elif isinstance(keys, list):
        yield from _site_names(" ".join(map(str, keys)), key)
    elif isinstance(keys, str):
        options = [(long or short, value or joined) for long, value, short, joined in _OPTION.findall(keys)]
        for name, value in [(key, keys), *(options if key == "sbatch" else ())]:
            if name in _KINDS:
                yield from ((_KINDS[name], each) for each in _hosts(value))
            elif name == "registry":
                yield "host", re.split("[:/]", value)[0]


def _own_names(results: Results) -> Iterator[tuple[str, str]]:
    state = results.path.stat()
    for uid, gid in ((os.getuid(), os.getgid()), (state.st_uid, state.st_gid)):
        with suppress(KeyError):
            yield "user", pwd.getpwuid(uid).pw_name
        with suppress(KeyError):
            yield "account", grp.getgrgid(gid).gr_name
    yield from (("user", os.environ.get(name, "")) for name in ("USER", "LOGNAME", "SUDO_USER"))
    yield "host", socket.gethostname()


def names_in_study(results: Results, texts: Mapping[str, str]) -> dict[str, str]:
    """Return the kind of each name. `texts` are the files that may hold any, by their paths in the folder."""
    manifest = results.manifest()
    found = [("host", node.name) for node in manifest.nodes]
    lists = {row.get("nodelist") or "" for row in csv.DictReader(io.StringIO(texts.get(folder.RUNS, "")))}
    found += [("host", name) for listed in sorted(lists) for name in _hosts(listed)]
    found += _site_names(manifest.site.model_dump())
    for file in sorted((results / exports.SITE).glob("*.toml")):
        with suppress(tomllib.TOMLDecodeError):
            found += _site_names(tomllib.loads(read_raw(file)))
    found += _own_names(results)
    found += [("user", name) for path, text in texts.items() for name in _HOME.findall(f"{path}\n{text}")]
    found += [("host", name.partition(".")[0]) for kind, name in found if kind == "host"]
    shipped = {line.partition(",")[0] for line in read_raw(DEFINITIONS / folder.BENCHMARKS).splitlines()}
    kinds = {name: kind for kind, name in reversed(found)}
    return {name: kinds[name] for _, name in found if name and name not in _COMMON | shipped}


class Anonymiser:
    """It replaces whole words, and each always by the same, so what belonged together still does."""

    def __init__(self, kinds: Mapping[str, str], texts: Iterable[str]) -> None:
        taken = {word for text in texts for word in re.findall(r"(?:user|host|account|place)\d+", text)}
        numbers = dict.fromkeys(kinds.values(), 0)
        self.new: dict[str, str] = {}
        for name, kind in kinds.items():
            numbers[kind] += 1
            while f"{kind}{numbers[kind]}" in taken:
                numbers[kind] += 1
            self.new[name] = f"{kind}{numbers[kind]}"
        # A number by itself, such as an account 1234, is a name only in a path or as a whole value.
        names = [
            rf"(?<![^/=]){name}(?![^/\s])" if name.isdigit() else re.escape(name)
            for name in sorted(kinds, key=len, reverse=True)
        ]
        self._hosts = {name for name, kind in kinds.items() if kind == "host"}
        word = "|".join(names) or "(?!)"
        self._pattern = re.compile(rf"{_CELL}|(?<![A-Za-z\d])(?P<name>{word})(?![A-Za-z\d])")

    def _listed_hosts(self, found: re.Match[str]) -> str:
        names = list(_hosts(found[0]))
        return ",".join(self.new.get(name, "host") for name in names) if self._hosts & {*names} else found[0]

    def text(self, text: str) -> str:
        for pattern, new in _ADDRESSES.items():
            text = pattern.sub(new, text)
        text = re.sub(r"(?<![\w.-])[\w.-]+\[[\d,-]+\]", self._listed_hosts, text)
        text = self._pattern.sub(lambda found: self.new[found["name"]] if found["name"] else found[0], text)
        return re.sub(r"(?<![\w.-])(host\d+)(?:\.[A-Za-z][\w-]*){2,}", r"\1", text)  # its domain

    def path(self, name: str) -> str:
        """The folders at the start of a path are the suite's own."""
        *own, rest = name.split("/", 2)
        return "/".join([*own, self.text(rest)]) if own else name

    def table(self, text: str) -> str:
        header, *rows = list(csv.reader(io.StringIO(text, newline=""))) or [[]]
        free = {place for place, column in enumerate(header) if column not in _WORDS}
        cells = {cell for row in rows for place, cell in enumerate(row) if place in free}
        new = {cell: self.text(cell) for cell in cells if not _NUMBER.fullmatch(cell)}
        if all(cell == changed for cell, changed in new.items()):
            return text
        return table_text(
            header, ([new.get(c, c) if at in free else c for at, c in enumerate(r)] for r in rows)
        )

    def _data(self, value: Any, renamed: Iterable[str]) -> Any:
        """A key is the suite's own word, unless it holds a runtime's or a benchmark's name."""
        if isinstance(value, dict):
            return {
                self.text(key) if any(old in key for old in renamed) else key: self._data(item, renamed)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._data(item, renamed) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def manifest(self, keys: dict[str, Any]) -> dict[str, Any]:
        known = Manifest.model_validate(keys)
        names = [*(runtime.name for runtime in known.runtimes or []), *known.benchmarks, *known.varied]
        names += [*known.labels, *known.programs]
        new = self._data(keys, [name for name in names if self.text(name) != name])
        return dict(new, authors=[])

    def definition(self, text: str) -> str:
        """Comments go, since they may name anyone, and so do the study's authors."""
        import tomli_w  # Only this and planning need it.

        try:
            keys = tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            return self.text(text)
        keys.pop("authors", None)
        labels = [name for name in keys.get("labels", ()) if self.text(name) != name]
        return tomli_w.dumps(self._data(keys, labels))
