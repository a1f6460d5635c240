"""Find what differs between the set-ups of two studies: versions, libraries, settings and the machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hpcc_study.collect.differences import compare_facts, rule_for
from hpcc_study.collect.methods import is_swept, method_changes
from hpcc_study.collect.process_facts import UNKNOWN, Facts
from hpcc_study.model.manifest import Manifest
from hpcc_study.store.files import from_text
from hpcc_study.store.folder import Results
from hpcc_study.store.schema import CELL
from hpcc_study.store.tables import Collected

_LAUNCH_FACTS = {
    "executable": "executable", "mpi": "MPI", "blas": "BLAS", "cpu_masks": "CPU masks", "transport": "transport",
    "work": "work", "tuning": "tuning", "gpus": "GPUs", "gpu_driver": "GPU driver", "gpu_device": "GPU",
    "nccl_transport": "NCCL transport",
}  # fmt: skip
_RUNTIME_KEYS = {
    "version": "version", "daemon_version": "daemon", "command": "command", "flags": "flags", "network": "network",
    "image_sha256": "image",
}  # fmt: skip
# No release of the suite changes these facts. Any other may differ only because its method does.
_NEVER_OURS = (
    "version",
    "daemon",
    "kernel",
    "CPU",
    "CPU governor",
    "GPUs",
    "GPU driver",
    "GPU",
    "Slurm",
    "cluster",
    "partition",
)
_LONGEST_VALUE = 70
_HMAC = "hmac:"


class SetupChange(NamedTuple):
    study: int  # the place of the later study, from 1
    runtime: str  # It is empty for a change that all runtimes share, as is the next for all benchmarks.
    benchmark: str
    text: str
    weight: float  # how likely such a change is to cost time
    is_method: bool = False  # The suite itself measured in another way.


class _Key(NamedTuple):
    benchmark: str
    name: str
    cell: object = ""
    is_shown: bool = True  # A fingerprint tells only that something changed.
    weight: float = 1


@dataclass
class Setup:
    """Facts by runtime. Those of the machine and the site are under ""."""

    stated: dict[str, dict[_Key, str]] = field(default_factory=lambda: defaultdict(dict))
    processes: dict[str, dict[str, Facts]] = field(default_factory=lambda: defaultdict(dict))  # by benchmark
    date: float | None = None  # when its first launch started
    manifest: Manifest = field(default_factory=Manifest)

    @classmethod
    def read(cls, results: Results) -> "Setup":
        manifest, collected = results.manifest(), Collected(results)
        setup = cls(manifest=manifest)
        setup._add_manifest(manifest)
        values: dict[tuple[str, _Key], set[str]] = defaultdict(set)
        runs = [run for run in collected.runs.values() if run["status"] == "ok"]
        kinds = {
            (
                run["runtime"],
                *map(run.get, (*CELL, "ranks")),
                *map(collected.facts(run["run_id"]).get, _LAUNCH_FACTS),
            )
            for run in runs
        }
        for runtime, *rest in kinds:
            cell, facts = tuple(rest[: len(CELL) + 1]), rest[len(CELL) + 1 :]
            # An imported run may hold several benchmarks.
            benchmark = str(cell[0]) if manifest.identity is not None else ""
            for label, value in zip(_LAUNCH_FACTS.values(), facts, strict=True):
                values[str(runtime), _Key(benchmark, label, cell)] |= {value} if value else set()
        for (runtime, key), seen in values.items():
            setup.stated[runtime][key] = " or ".join(sorted(seen))
        for row in collected.processes():
            facts_of = setup.processes[row["runtime"]].setdefault(row["benchmark"], {})
            facts_of[row["kind"], from_text(row["name"])] = from_text(row["value"])
        times = (run["started"] for run in runs if run["started"].replace(".", "", 1).isdecimal())
        setup.date = min(map(float, times), default=None)
        return setup

    def _add_manifest(self, manifest: Manifest) -> None:
        shared = {name: str(version) for name, version in manifest.software.items() if name != "R"}
        for label, key in (("kernel", "kernel"), ("CPU", "cpu"), ("CPU governor", "governor")):
            shared[label] = " or ".join(sorted({getattr(node, key) for node in manifest.nodes}))
        site = manifest.site.model_dump(include={"cluster", "partition", "launcher", "link_rate"})
        shared |= {name: str(value or "none") for name, value in site.items() if manifest.identity}
        shared |= {name: str(value) for name, value in manifest.settings.items()}
        self.stated[""] = {_Key("", name): value for name, value in shared.items()}
        if manifest.identity is not None:
            self.stated[""][_Key("", "hpcc-study")] = manifest.suite_version
        for runtime in manifest.runtimes or []:
            own = self.stated[runtime.name]
            own |= {_Key("", label): getattr(runtime, key) or "" for key, label in _RUNTIME_KEYS.items()}
            own[_Key("", "single-copy transfers")] = str(manifest.single_copy.get(runtime.name, "")).lower()
        for kind, values in (manifest.identity or {}).items():
            for name, value in values.items():
                self._add_locked(kind, name, value)

    def _add_locked(self, kind: str, name: str, value: object) -> None:
        benchmark = name.rpartition("-n")[0]
        if kind == "runtime" and isinstance(value, dict):
            keys = {key: str(each) for key, each in value.items() if key not in _RUNTIME_KEYS}
            self.stated[name] |= {
                _Key("", f"its key '{key}'", "key", False, 0.5): each for key, each in keys.items()
            }
        elif kind == "a file of":
            self.stated[name][_Key("", "a script or library of its own", is_shown=False)] = str(value)
        elif kind in ("benchmark", "input of"):
            what = "definition" if kind == "benchmark" else "input files"
            self.stated[""][_Key(name, f"the benchmark's {what}", is_shown=False)] = str(value)
        elif kind == "deck of":
            self.stated[""][_Key(benchmark, "the deck", name, is_shown=False)] = str(value)
        elif kind == "rounds of":
            self.stated[""][_Key(benchmark, "rounds", name)] = str(value)


def _cut(old: str, new: str) -> tuple[str, str]:
    """Long values are cut to where they begin to differ."""
    if max(len(old), len(new)) <= _LONGEST_VALUE and not all(len(value) == 64 for value in (old, new)):
        return old, new
    same = next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start, length = max(0, same - 15), 12 if len(old) == len(new) == 64 else _LONGEST_VALUE

    def part(value: str) -> str:
        return "..." * bool(start) + value[start : start + length] + "..." * (start + length < len(value))

    return part(old), part(new)


def _text(name: str, old: str, new: str) -> str:
    if all(value.startswith((_HMAC, "sha256:")) for value in (old, new)):
        return f"{name} changed"
    old, new = (
        "set" if value.startswith(_HMAC) else "loaded" if value.startswith("sha256:") else value
        for value in (old, new)
    )
    return "{}: {} -> {}".format(name, *_cut(old, new))


def _stated_changes(old: dict[_Key, str], new: dict[_Key, str]) -> Iterator[tuple[str, str, float]]:
    for key in old.keys() | new.keys():
        before, after = old.get(key, ""), new.get(key, "")
        # A runtime's file lists only the keys that it sets.
        may_be_absent = key.cell == "key" or key.name == "flags"
        if before != after and ((before and after) or may_be_absent):
            text = (
                _text(key.name, before or "none", after or "none") if key.is_shown else f"{key.name} changed"
            )
            yield key.benchmark, text, key.weight


def _process_changes(old_setup: Setup, new_setup: Setup, runtime: str) -> Iterator[tuple[str, str, float]]:
    old, new = old_setup.processes[runtime], new_setup.processes[runtime]
    for benchmark in old.keys() & new.keys() - {""}:
        before, after = (side.get("", {}) | side[benchmark] for side in (old, new))
        found = {key: pair for key, pair in compare_facts(before, after).items() if UNKNOWN not in pair}
        hidden = {key for key, value in before.items() if value.startswith(_HMAC) and key in after}
        if len(hidden) > 2 and hidden <= found.keys():  # The two studies had different keys for their HMACs.
            found = {key: pair for key, pair in found.items() if key not in hidden}
        for (kind, name), values in found.items():
            is_shown_now = "unset" not in values and sum(value.startswith(_HMAC) for value in values) == 1
            if is_shown_now and _method_changes(old_setup, new_setup):  # An earlier release hid more values.
                continue
            yield benchmark, _text(f"{kind} {name}", *values), rule_for(kind, name).weight


def _method_changes(old: Setup, new: Setup) -> list[str]:
    if is_swept(old.manifest) and is_swept(new.manifest):
        return method_changes(old.manifest, new.manifest)
    return []


def _beside_method(text: str, weight: float) -> tuple[str, float]:
    """Mark a difference that the change of method may have made, and rank it after the others."""
    if text.partition(":")[0] in _NEVER_OURS:
        return text, weight
    return f"{text} (which the method may explain)", weight / 4


def _changes(old: Setup, new: Setup, runtime: str) -> dict[tuple[str, str], float]:
    """By benchmark and text. What holds for every benchmark is listed once."""
    found = [
        *_stated_changes(old.stated[runtime], new.stated[runtime]),
        *_process_changes(old, new, runtime),
    ]
    if _method_changes(old, new):
        found = [(benchmark, *_beside_method(text, weight)) for benchmark, text, weight in found]
    benchmarks = {key.benchmark for key in old.stated[runtime].keys() & new.stated[runtime].keys()} - {""}
    where = defaultdict(set)
    for benchmark, text, _ in found:
        where[text].add(benchmark)
    return {
        ("" if where[text] >= benchmarks else benchmark, text): weight for benchmark, text, weight in found
    }


def setup_changes(setups: Sequence[Setup]) -> Iterator[SetupChange]:
    """What each study has changed. A runtime is compared with the last study that had it."""
    last: dict[str, Setup] = {}
    last_swept = Setup()
    for number, setup in enumerate(setups, 1):
        if parts := _method_changes(last_swept, setup):
            text = f"hpcc-study's own method ({', '.join(parts)})"
            yield SetupChange(number, "", "", text, 1, is_method=True)
        if is_swept(setup.manifest):
            last_swept = setup
        found = {name: _changes(last[name], setup, name) for name in sorted(setup.stated) if name in last}
        last |= dict.fromkeys(setup.stated, setup)
        own = [changes for name, changes in found.items() if name]
        shared = {key: w for key, w in own[0].items() if all(key in each for each in own)} if own[1:] else {}
        found[""] = found.get("", {}) | shared
        rows = (
            SetupChange(number, name, *key, weight)
            for name, changes in found.items()
            for key, weight in changes.items()
            if not name or key not in shared
        )
        yield from sorted(rows, key=lambda row: (-row.weight, row))
