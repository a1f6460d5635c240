"""Warnings for the keys of a study, its runtimes and its site that have no effect on this plan."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.mpi import Mpi
from hpcc_study.config.runtime import Runtime, known_runtimes
from hpcc_study.config.runtime_keys import Mount
from hpcc_study.config.site import Cluster
from hpcc_study.errors import suggest
from hpcc_study.plan.study import LoadedStudy


def ignored_by(runtime: Runtime) -> list[str]:
    """A warning for each key of a runtime that has no effect."""
    spec, launcher = runtime.spec, " ".join(runtime.spec.launcher_flags)
    unpacked = bool(spec.image and not runtime.keeps_reference and not spec.load)
    unpacked = unpacked and (spec.is_plug_in or not launcher)
    read_only = any(Mount.parse(mount).read_only for mount in spec.mounts)
    ignored = {
        "device_flag": ("{devices}" not in spec.starting_words, 'Add "{devices}" to the command.'),
        "unpack": (not unpacked, "It needs an 'image' file that its tool or plug-in takes, and no 'load'."),
        "unpack_when": (
            not spec.image or bool(launcher),
            "It needs an 'image', and no 'launcher_flags'.",
        ),
        "load": (not spec.image or runtime.keeps_reference, "It needs an 'image' that is a file."),
        "image_format": (not spec.image and not spec.pod, "It needs an 'image'."),
        **dict.fromkeys(
            ("try_flags", "rootless_flags"),
            (bool(launcher), "Flags are not tried for a runtime with 'launcher_flags'."),
        ),
        "mounts": (not spec.mount_flag and "{mount_list}" not in launcher, "Use {mount_list}."),
        "read_only_flag": (not spec.mount_flag, "It needs 'mount_flag' too."),
        "mount_flag": ("{source}" not in " ".join(spec.mount_flag), "Use {source} in it."),
        "env_flag": ("{name}" not in " ".join(spec.env_flag), "Use {name} in it."),
    }
    warnings = [
        runtime.source.error([key], f"this has no effect. {fix}")
        for key, (applies, fix) in ignored.items()
        if applies and getattr(spec, key)
    ]
    if read_only and not (spec.read_only_flag and spec.mount_flag) and "{mount_list}" not in launcher:
        problem = "\":ro\" has no effect, so the folder is writable. Add the key 'read_only_flag'."
        warnings.append(runtime.source.error(["mounts"], problem))
    return [str(warning) for warning in warnings]


def ignored_programs(study: LoadedStudy) -> Iterator[str]:
    used_names = [runtime.file_name for runtime in study.runtimes]
    known = {*known_runtimes(), *used_names}
    for benchmark in study.benchmarks.values():
        for name in sorted(benchmark.programs.keys() - known):
            yield (
                f"Benchmark {benchmark.name}: '{name}' under [programs] has no effect, as the study has no such "
                f"runtime. {suggest(name, used_names)}"
            )


def ignored_keys(study: LoadedStudy, site: LoadedSite, cluster: Cluster) -> Iterator[str]:
    for runtime in study.runtimes:
        yield from ignored_by(runtime)
    yield from ignored_programs(study)
    for runtime in study.runtimes if site.spec.gpus else ():
        if runtime.spec.image and site.spec.gpus not in runtime.spec.gpu_flags:
            problem = f'it has no flags for {site.spec.gpus} GPUs, so its ranks may see none. Add "{site.spec.gpus}".'
            yield str(runtime.source.error(["gpu_flags"], problem))
    for index, sweep in enumerate(study.spec.sweep):
        benchmarks = study.benchmarks_of(sweep)
        for key in ("deck", "nb"):
            if (
                getattr(sweep, key)
                and benchmarks
                and not any(key in benchmark.tuning_keys for benchmark in benchmarks)
            ):
                gives_size = key == "deck" and not (sweep.size or sweep.memory)
                effect = "gives only the size to" if gives_size else "has no effect on"
                names = ", ".join(benchmark.name for benchmark in benchmarks)
                fix = "Use 'size' instead." if gives_size else "Remove it."
                yield str(study.source.error(["sweep", index, key], f"this {effect} {names}. {fix}"))
    for source, rate in ((study.source, study.spec.link_rate), (site.source, site.spec.link_rate)):
        if rate and not cluster.embedded:
            yield str(source.error(["link_rate"], "this has no effect, except on the embedded cluster."))
    if site.spec.mpi_options and not study.uses_mpi:
        yield str(site.source.error(["mpi_options"], "this has no effect, as no benchmark here uses MPI."))
    used = {Path(r.spec.image).name for r in study.runtimes if r.spec.image and not r.spec.image_args}
    for name in site.spec.build.images.keys() - used if used else ():
        problem = f"'{name}' has no effect, as this study's images are {', '.join(sorted(used))}."
        yield str(site.source.error(["build", "images"], problem))


def ignored_under(mpi: Mpi, others: Sequence[Mpi], study: LoadedStudy, site: LoadedSite) -> Iterator[str]:
    """Keys that are meant for another MPI library."""
    foreign = tuple({prefix for other in others for prefix in other.spec.variables} - {*mpi.spec.variables})
    for source, env in ((site.source, site.spec.env), *((r.source, r.spec.env) for r in study.runtimes)):
        for name in (name for name in env if name.startswith(foreign)):
            yield str(source.error(["env", name], f"this has no effect under {mpi.label}."))
    if site.spec.build.openmpi_source and not mpi.spec.source_build:
        yield str(site.source.error(["build", "openmpi_source"], f"this has no effect under {mpi.label}."))
