"""Write the study that tests an explanation: it undoes one difference in the runtime, or gives it to the baseline."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from hpcc_study.collect.differences import rule_for
from hpcc_study.config.runtime import Runtime
from hpcc_study.model.launch import fingerprint
from hpcc_study.plan.study import VARIANT_MARK, LoadedStudy
from hpcc_study.store.definitions import stored_copies
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import STUDY, Results
from hpcc_study.study.definitions import runtime_definition
from hpcc_study.study.loading import load_study

_KEPT = (
    "budget",
    "repetitions",
    "precision",
    "max_repetitions",
    "alpha",
    "margin",
    "timeout",
    "single_copy",
    "link_rate",
)


class FollowUp(NamedTuple):
    text: str
    study: Path | None = None
    out: Path | None = None

    @property
    def command(self) -> str:
        return (
            shlex.join(["hpcc-study", "sweep", str(self.study), "--out", str(self.out)]) if self.study else ""
        )


def _undone(runtime: Runtime, cause: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that change. It is empty if the runtime's file shows no way."""
    spec, kind, name = runtime.spec, cause["kind"], cause["name"]
    if kind == "variable" and name in spec.env:
        return {"env": {key: value for key, value in spec.env.items() if key != name}}
    if (kind == "library" or name == "LD_PRELOAD") and (spec.preload or "LD_PRELOAD" in spec.env):
        return {"preload": [], "env": {key: value for key, value in spec.env.items() if key != "LD_PRELOAD"}}
    if (kind, name) == ("kernel", "image") and not spec.unpack and cause["value"] != "unpacked":
        return {"unpack": True}
    if undo := spec.undo.get(cause["id"]):
        flags = [flag for flag in spec.flags if not (undo.remove and re.search(undo.remove, flag))] + undo.add
        return {"flags": flags} if flags != spec.flags else {}
    return {}


def _applied(baseline: Runtime, cause: Mapping[str, Any]) -> dict[str, Any]:
    kind, name, value = cause["kind"], cause["name"], cause["value"]
    if kind == "variable" and value not in ("unset", "?") and not value.startswith("hmac:"):
        return {"env": baseline.spec.env | {name: value}}
    # Ranks that each had another value cannot be given them by one command.
    if (command := rule_for(kind, name).apply) and " " not in value and not baseline.tool:
        return {"command": [*(word.replace("{value}", value) for word in command.split()), "{program}"]}
    return {}


def _keys(runtime: Runtime) -> dict[str, Any]:
    keys = runtime_definition("", runtime).content
    assert isinstance(keys, dict)
    return {key: value for key, value in keys.items() if key not in ("isolates", "based_on", "explains")}


def _sweeps(study: LoadedStudy, benchmark: str) -> list[dict[str, Any]]:
    """The study's sweeps, cut to that benchmark."""
    copies, sweeps = stored_copies(study.source.path), []

    def stored(kind: str, reference: str) -> str:
        beside = study.source.path.parent / reference
        copy = copies.get(kind, {}).get(reference) or (beside if beside.is_file() else None)
        return str(copy.absolute()) if copy else reference

    for sweep, typed in zip(study.spec.sweep, study.source.table()["sweep"], strict=True):
        for key in (key for key in sweep.benchmarks if study.benchmarks[key].name == benchmark):
            own = typed | {"benchmarks": [stored("benchmarks", key.partition(VARIANT_MARK)[0])]}
            own |= {"deck": stored("decks", sweep.deck)} if sweep.deck else {}
            own |= {"vary": dict(study.benchmarks[key].settings)} if sweep.vary else {}
            sweeps.append(own)
    return sweeps


def write_follow_up(results: Results, name: str, benchmark: str, cause: Mapping[str, Any]) -> FollowUp:
    study = load_study(str(results / STUDY))
    baseline, runtime = study.runtimes[0], next(r for r in study.runtimes if r.name == name)
    what = f"{cause['kind']} {cause['name']}"
    if changes := _undone(runtime, cause):
        parent, changed, how = runtime, f"{name[:56]}-undone", f"runs {name} without its {what}"
    elif changes := _applied(baseline, cause):
        parent, changed, how = (
            baseline,
            f"{baseline.name[:56]}-applied",
            f"gives {baseline.name} the {what} of {name}",
        )
    else:
        return FollowUp(
            f"The suite knows no way to change that alone. To test it, write a runtime that does, with "
            f'explains = "{name}". See "The test" in docs/explain.md.'
        )
    about = {"description": f"It {how}", "isolates": what, "based_on": parent.name, "explains": name}
    runtimes = {
        baseline.name: _keys(baseline),
        name: _keys(runtime),
        changed: _keys(parent) | changes | about,
    }
    typed, site = study.source.table(), stored_copies(study.source.path).get("sites", {}).get("")
    keys = {
        "description": f"Does {what} explain why {name} is slower?",
        "runtimes": [f"{each}.toml" for each in runtimes],
    }
    keys |= {key: typed[key] for key in _KEPT if key in typed} | (
        {"site": str(site.absolute())} if site else {}
    )
    sweeps = _sweeps(study, benchmark)
    folder = results.follow_ups / f"{name}-{fingerprint([benchmark, what])[:8]}"
    if not (folder / STUDY).exists():  # The user may have edited it.
        for each, content in runtimes.items():
            write_text(folder / f"{each}.toml", tomli_w.dumps(content))
        write_text(folder / STUDY, tomli_w.dumps(keys | {"sweep": sweeps}))
    return FollowUp(
        f"To test the first, this study {how}. Run it, and then 'explain' or 'report' again.",
        folder / STUDY,
        folder / "results",
    )
