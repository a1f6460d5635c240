"""What the manifest says of a study: what was planned, and what it was built with."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from shlex import join

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import SHAPE_KEYS, Cluster
from hpcc_study.model.launch import IN_IMAGE
from hpcc_study.model.manifest import Analysis, LeftOut, Manifest, RuntimeRecord, SiteRecord
from hpcc_study.plan.cells import Cells
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.provision.runtimes import Built
from hpcc_study.workloads.catalog import definition_of

_TO_REACH = {"registry", "kubeconfig", "context", "namespace"}


def _runtime(runtime: Runtime, old: RuntimeRecord, cluster: Cluster) -> RuntimeRecord:
    spec = runtime.spec
    command = [
        word
        for item in [*spec.node_start, *([";"] if spec.node_start else []), *spec.command]
        for word in ([item, *spec.flags] if item == "{flags}" else [item])
    ]
    planned = {
        "label": spec.label,
        "description": spec.description,
        "command": join(command).replace("'{", "{").replace("}'", "}"),
        "isolates": spec.isolates,
        "network": (old.network or runtime.network.name) if runtime.network else "",  # The jobs add details.
        "extends": runtime.based_on,
        "explains": spec.explains or "",
    }
    if cluster.kubernetes:
        planned["network"] = old.network or ""
    if cluster.kubernetes and not spec.pod:
        pod = (
            "a pod with the host's network, IPC and PID namespaces"
            if cluster.allows_host_pods
            else "an ordinary pod"
        )
        own = spec.description.removeprefix("Bare metal")
        planned["description"] = f"{own}, in {pod}" if own else f"The stand-in for bare metal: {pod}"
    return old.model_copy(update=planned)


def planned_records(
    study: LoadedStudy,
    runtimes: Sequence[Runtime],
    cluster: Cluster,
    cells: Cells,
    old: Manifest,
    measured: bool,
) -> dict[str, object]:
    spec, known, before = study.spec, {entry.name: entry for entry in old.runtimes or []}, old.analysis
    analysis = Analysis(
        baseline=runtimes[0].name,
        control=study.control,
        repetitions=spec.first_blocks,
        # The statistics must know that blocks stopped on an interval's width, even if `precision` is now gone.
        had_precision=bool(measured and before and (before.precision or before.had_precision)),
        **spec.model_dump(include={"alpha", "margin", "precision", "max_repetitions"}),
    )
    site = SiteRecord(
        memory_bytes=cluster.memory,
        kubernetes=cluster.kubernetes and cluster.kubernetes.model_dump(include=_TO_REACH, exclude_none=True),
        cluster=cluster.site.option("clusters") or None,
        **{key: getattr(cluster, key) for key in ("embedded", "local", *SHAPE_KEYS)},
        **cluster.site.model_dump(include={"launcher", "partition", "link_rate"}),
    )
    return {
        "name": study.name,
        "title": spec.title or old.title,
        "authors": spec.authors or old.authors,
        "labels": old.labels | spec.labels,
        "seed": spec.seed,
        "created": old.created or datetime.now(UTC).isoformat(timespec="seconds"),
        "analysis": analysis,
        "runtimes": [_runtime(r, known.get(r.name) or RuntimeRecord(name=r.name), cluster) for r in runtimes],
        "benchmarks": {b.name: found for b in study.benchmarks.values() if (found := definition_of(b))},
        "varied": {b.name: dict(b.settings) for b in study.benchmarks.values() if b.settings},
        "left_out": [LeftOut(cell=what, reason=why) for what, why in cells.left_out.items()],
        "site": site,
    }


def _single_copy_note(single_copy: Mapping[str, bool]) -> str:
    off = [name for name, possible in single_copy.items() if not possible]
    if not off:
        how = "left on for every runtime: the ranks can read each other's memory."
    elif len(off) == len(single_copy):
        how = "turned off for every runtime, the baseline included, so that all use the same fallback."
    else:
        how = f"turned off for {', '.join(off)}, where no check showed them to work, and on for the rest."
    return f"Single-copy transfers between a node's ranks were {how}"


def _program_hashes(built: Built) -> dict[str, str]:
    """By file name. Where two programs share one, each also gets the name of its benchmark."""
    programs = dict(built.facts.programs)
    for runtime, facts in built.facts.runtimes.items():
        for benchmark, program in facts.programs.items():
            if not program.sha256.startswith(IN_IMAGE) and programs.setdefault(benchmark, program) != program:
                programs[f"{benchmark} under {runtime}"] = program
    names = [Path(program.command).name for program in set(programs.values())]
    return {
        f"{name} ({benchmark})" if names.count(name := Path(command).name) > 1 else name: sha256
        for benchmark, (command, sha256) in programs.items()
    }


def built_records(
    built: Built, single_copy: Mapping[str, bool], scheduler: Mapping[str, str], old: Manifest
) -> dict[str, object]:
    found = {
        name: {
            "version": runtime.version,
            "image_sha256": image.sha256 if (image := runtime.pod_image or runtime.image) else "",
        }
        for name, runtime in built.runtimes.items()
    }
    tools = built.toolchain
    software = {"Compiler": tools.compiler, **scheduler}
    if tools.mpi:
        software = {tools.mpi.label: tools.mpi_version, **software, "HPCC": "1.5.0"}
    return {
        "runtimes": [entry.model_copy(update=found.get(entry.name)) for entry in old.runtimes or []],
        "programs": (old.programs if old.added else {}) | _program_hashes(built),
        "software": software | {name: version for name, version in old.software.items() if name == "R"},
        "single_copy": dict(single_copy),
        "notes": [_single_copy_note(single_copy)] if tools.mpi else [],
    }
