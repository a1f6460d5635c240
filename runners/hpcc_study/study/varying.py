"""Replace the benchmarks of each sweep that has [sweep.vary] by one for each combination of its values."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.vary import FLAGS
from hpcc_study.errors import InputError, suggest
from hpcc_study.plan.study import VARIANT_MARK, LoadedStudy
from hpcc_study.store.schema import COLUMN_NAMES
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.variants import parameters_of, variant


def _check_flags(values: Sequence[str], runtimes: Sequence[Runtime]) -> None:
    if not (tools := {str(r.tool) for r in runtimes if "{flags}" in r.spec.starting_words}):
        raise InputError("no runtime of this study has {flags} in its command. Add one, or remove this key.")
    if len(tools) > 1:
        raise InputError(f"{' and '.join(sorted(tools))} would get the same flags. Write a study for each.")
    if loose := next(
        (value for value in values if value and not shlex.split(value)[0].startswith("-")), None
    ):
        raise InputError(f'{loose!r} is no flag. Give each choice as one text, as in ["", "--bind /data"].')


def _check_key(name: str, parameters: set[str]) -> None:
    if name.lower() in COLUMN_NAMES:
        raise InputError(f"the tables have a column '{name.lower()}' already. Choose another name.")
    if name not in parameters and not name[0].isupper():
        raise InputError(
            f"no benchmark of this sweep has that under [parameters]. {suggest(name, [*parameters, FLAGS])} "
            "A variable's name must begin with a capital."
        )


def with_variants(study: LoadedStudy) -> LoadedStudy:
    benchmarks, sweeps = dict[str, Benchmark](), []
    for index, sweep in enumerate(study.spec.sweep):
        bases = {reference: study.benchmarks[reference] for reference in sweep.benchmarks}
        parameters = {name for base in bases.values() for name in parameters_of(base)}
        for name, values in sweep.vary.items():
            with study.source.blaming(["sweep", index, "vary", name]):
                if name == FLAGS:
                    _check_flags(values, study.runtimes)
                else:
                    _check_key(name, parameters)
        own = {}
        for (reference, base), chosen in product(bases.items(), product(*sweep.vary.values())):
            benchmark = variant(base, dict(zip(sweep.vary, chosen, strict=True)), parameters)
            own[f"{reference}{VARIANT_MARK}{benchmark.name}" if benchmark.base else reference] = benchmark
        benchmarks |= own
        sweeps.append(sweep.model_copy(update={"benchmarks": list(own)}) if sweep.vary else sweep)
    if not any(sweep.vary for sweep in sweeps):
        return study
    return replace(study, benchmarks=benchmarks, spec=study.spec.model_copy(update={"sweep": sweeps}))
