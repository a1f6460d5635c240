"""A benchmark under one combination of varied settings. Each is a benchmark of its own, with its own verdict."""

import re
from collections.abc import Mapping
from dataclasses import replace

from hpcc_study.config.vary import FLAGS
from hpcc_study.limits import MAX_NAME_LENGTH
from hpcc_study.model.launch import fingerprint
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.described import Described

_READABLE = re.compile(r"[A-Za-z0-9._+]+")


def _name(base: str, settings: Mapping[str, str]) -> str:
    """It stays the same when other values are added to the study."""
    name = "+".join([base, *(f"{key}.{value}" for key, value in sorted(settings.items()))])
    if len(name) <= MAX_NAME_LENGTH and all(_READABLE.fullmatch(value) for value in settings.values()):
        return name
    return f"{base[: MAX_NAME_LENGTH - 9]}+{fingerprint([base, sorted(settings.items())])[:8]}"


def parameters_of(benchmark: Benchmark) -> Mapping[str, str]:
    return benchmark.spec.parameters if isinstance(benchmark, Described) else {}


def variant(base: Benchmark, settings: Mapping[str, str], parameters: set[str]) -> Benchmark:
    """`parameters` are the keys that are no variables. One that this benchmark lacks is left out."""
    own = parameters_of(base)
    if not (used := {key: value for key, value in settings.items() if key in own or key not in parameters}):
        return base
    shown = (value or "no flags" if key == FLAGS else f"{key}={value}" for key, value in used.items())
    varied = replace(
        base,
        name=_name(base.name, used),
        label=f"{base.label} ({', '.join(shown)})",
        base=base,
        settings=used,
        variables={key: value for key, value in used.items() if key != FLAGS and key not in own},
    )
    if not isinstance(varied, Described):
        return varied
    values = {key: used.get(key, default) for key, default in own.items()}
    return replace(varied, spec=varied.spec.model_copy(update={"parameters": values}))
