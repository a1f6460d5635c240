"""What manifest.json says of a study: where its numbers came from, and what they depend on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from shlex import join
from typing import Any

from hpcc_study.campaign.comparable import Identity
from hpcc_study.config.load import LoadedStudy
from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import SHAPE_KEYS, Cluster
from hpcc_study.executors.slurm.job_script import stated_settings
from hpcc_study.plan.cells import Cells
from hpcc_study.provision.cache import digest, file_hash
from hpcc_study.provision.runtimes import Built, BuiltRuntime
from hpcc_study.provision.toolchain import output_of
from hpcc_study.workloads.catalog import definition_of


def _hashed(values: Mapping[str, object]) -> dict[str, str]:
    """Enough to tell which key changed, and no value, since one may be a secret."""
    return {key: digest([repr(value)]) for key, value in values.items()}


def planned_identity(
    study: LoadedStudy, runtimes: Sequence[Runtime], cluster: Cluster, cells: Cells
) -> Identity:
    site = cluster.site
    keys = {"partition", "constraint", "exclusive", "launcher", "mpi_options", "modules"}
    return {
        "runtime": {runtime.name: _hashed(runtime.identity()) for runtime in runtimes},
        "site key": site.model_dump(include=keys)
        | {key: getattr(cluster, key) for key in (*SHAPE_KEYS, "embedded")}
        | {"env": _hashed(site.env), "build": site.build.model_dump(include={"cflags", "blas"})},
        "key": {"link_rate": site.link_rate},  # the site's or the study's
        "study key": {"single_copy": study.spec.single_copy, "seed": study.spec.seed},
        "benchmark": {b.name: _hashed(definition_of(b) or {}) for b in study.benchmarks.values()},
        "deck of": {name: digest([p.tuning.deck or "", str(p.tuning.nb)]) for name, p in cells.cells.items()},
    }


def _own_files(built: BuiltRuntime) -> dict[str, str]:
    """What a runtime runs that has no version to tell a change by: its libraries, and a script of the user's."""
    files = list(built.preload)
    if built.tool and "/" in str(built.runtime.tool):
        with suppress(OSError), built.tool.path.open("rb") as tool:
            files += [built.tool.path] * (tool.read(2) == b"#!")
    return {file.name: file_hash(file) for file in files}


def built_identity(built: Built) -> Identity:
    runtimes = built.runtimes.items()
    return {
        "program": built.programs,
        "software": {"Open MPI": built.toolchain.mpi_version},
        "image of": {name: r.image.sha256 or r.image.reference for name, r in runtimes if r.image},
        "version of": {name: r.version for name, r in runtimes},
        "a file of": {name: _own_files(r) for name, r in runtimes},
    }


def _runtime(runtime: Runtime, old: Mapping[str, Any]) -> dict[str, Any]:
    spec = runtime.spec
    command = [
        word for item in spec.command for word in ([item, *spec.flags] if item == "{flags}" else [item])
    ]
    return {
        **old,
        "name": runtime.name,
        "description": spec.description,
        "command": join(command).replace("'{", "{").replace("}'", "}"),
        "isolates": spec.isolates,
        # The jobs say what it turned out to be.
        "network": (old.get("network") or runtime.network.name) if runtime.network else "",
        "extends": Path(spec.extend).name.removesuffix(".toml") if spec.extend else "",
    }


def planned_entries(
    study: LoadedStudy,
    runtimes: Sequence[Runtime],
    cluster: Cluster,
    cells: Cells,
    old: Mapping[str, Any],
    *,
    measured: bool,
) -> dict[str, Any]:
    spec, known = study.spec, {entry["name"]: entry for entry in old.get("runtimes", [])}
    # Blocks that stopped on an interval's width stay such blocks when the study drops `precision`.
    before = old.get("analysis", {})
    had_precision = measured and bool(before.get("precision") or before.get("had_precision"))
    return {
        "name": study.name,
        "seed": spec.seed,
        "created": old.get("created") or datetime.now(UTC).isoformat(timespec="seconds"),
        "analysis": {"baseline": runtimes[0].name, "control": study.control, "repetitions": spec.first_blocks}
        | spec.model_dump(include={"alpha", "margin", "precision", "max_repetitions"})
        | {"had_precision": had_precision},
        "runtimes": [_runtime(runtime, known.get(runtime.name, {})) for runtime in runtimes],
        "benchmarks": {b.name: found for b in study.benchmarks.values() if (found := definition_of(b))},
        "left_out": [{"cell": what, "reason": why} for what, why in cells.left_out.items()],
        "warnings": list(cells.cautions),
        "site": {key: getattr(cluster, key) for key in ("embedded", *SHAPE_KEYS)}
        | cluster.site.model_dump(include={"launcher", "partition", "link_rate"})
        | {"memory_bytes": cluster.memory},
        "settings": stated_settings(cluster),
    }


def _slurm_version() -> str:
    """With no cluster configured, the client commands do not even tell their version."""
    return (output_of(["srun", "-V"]) or output_of(["/usr/sbin/slurmctld", "-V"])).rpartition(" ")[2]


def built_entries(built: Built, single_copy: Mapping[str, bool], old: Mapping[str, Any]) -> dict[str, Any]:
    found = {
        name: {"version": runtime.version, "image_sha256": runtime.image.sha256 if runtime.image else ""}
        for name, runtime in built.runtimes.items()
    }
    off = [name for name, possible in single_copy.items() if not possible]
    note = "Single-copy transfers between a node's ranks were " + (
        "left on for every runtime: the ranks can read each other's memory."
        if not off
        else "turned off for every runtime, the baseline included, so that all use the same fallback."
        if len(off) == len(single_copy)
        else f"turned off for {', '.join(off)}, where no check showed them to work, and on for the rest."
    )
    software = {
        "Open MPI": built.toolchain.mpi_version,
        "Compiler": built.toolchain.compiler,
        "HPCC": "1.5.0",
    }
    return {
        "runtimes": [entry | found.get(entry["name"], {}) for entry in old["runtimes"]],
        "programs": built.programs,
        "software": old.get("software", {}) | software | {"Slurm": _slurm_version()},
        "single_copy": dict(single_copy),
        "notes": [note],
    }
