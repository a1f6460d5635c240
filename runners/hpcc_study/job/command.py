"""Turn a launch's spec into its command line and its variables."""

from pathlib import Path

from hpcc_study.job.context import Context
from hpcc_study.job.luck import padding
from hpcc_study.job.nodes.base import Ranks
from hpcc_study.job.placeholders import fill
from hpcc_study.job.plan import Process, Runtime, Spec


def launch_variables(job: Context, spec: Spec, runtime: Runtime, folder: Path) -> dict[str, str]:
    """Return the variables of a launch, but for its numbers and the places of its records."""
    of_mpi = {name: fill(value, {"tmp": job.scratch}) for name, value in spec.mpi_variables.items()}
    variables = job.environment_of(runtime.name) | job.secrets.fill_variables(
        {**spec.variables, **of_mpi, **runtime.launcher_env}
    )
    variables |= padding(f"{job.nodes.unique_name()} {folder.name}")
    variables |= {
        "PWD": str(folder),
        "TMPDIR": str(job.scratch),  # MPI keeps its session files there, where every runtime can see them.
        "HPCC_STUDY_KIND": "mpi" if spec.kind == "mpi" else "plain",
        "HPCC_STUDY_BENCHMARK": spec.benchmark,
        "HPCC_STUDY_RANK_VARIABLES": " ".join(spec.rank_variables),
        "HPCC_STUDY_SETTINGS": " ".join(spec.mpi_prefixes),
        "HPCC_STUDY_LIBRARY_PATH": variables.get("LD_LIBRARY_PATH", ""),
        # The launcher is marked as its ranks are, since its daemons can outlive it too.
        "HPCC_STUDY_RANK_OF": variables["HPCC_STUDY_MARK"],
    }
    return variables | {
        f"HPCC_STUDY_JOBS_{name}": variables[name] for name in runtime.kept if name in variables
    }


def rank_command(job: Context, spec: Spec, runtime: Runtime, process: Process) -> list[str]:
    """A + stands before each of the program's words, as a launcher would take `:` or `--mca` for its own."""
    layout = [runtime.name, str(spec.ppn), str(spec.threads), spec.cpu_masks]
    return [
        *runtime.shell,
        str(job.node_scripts / "rank.sh"),
        *layout,
        *(f"+{word}" for word in process.command),
    ]


def launcher(job: Context, spec: Spec, runtime: Runtime, folder: Path, files: str) -> list[str]:
    """Return the words before the rank's command. They still hold the marks of any secrets."""
    nodes = job.plan.nodes
    values = {"nodes": nodes, "ppn": spec.ppn, "ranks": nodes * spec.ppn} | job.nodes.placeholders(
        runtime.name, spec.ppn
    )
    of_mpi = [fill(word, values) for word in spec.mpi_launcher]
    if of_mpi[:1] == ["mpirun"]:
        of_mpi[0] = job.plan.mpirun
    if runtime.has_daemon:
        of_mpi += [fill(word, values) for word in spec.daemon_options]
    words = job.nodes.launcher(Ranks(runtime.name, spec.ppn, spec.node_cpus, of_mpi, spec.mpi_options))
    return words + _launcher_flags(job, spec, runtime, folder, files)


def _launcher_flags(job: Context, spec: Spec, runtime: Runtime, folder: Path, files: str) -> list[str]:
    if not spec.launcher_flags:
        return []
    hosts = [mount for mount in runtime.host_mounts if Path(mount.rpartition(":")[0]).exists()]
    own = [f"{path}:{path}" for path in (job.results, job.scratch)]
    read_only = [f"{mount}:ro" for mount in runtime.read_only]
    values = {
        "image": Path(job.environment["HPCC_STUDY_STORE"], runtime.unpacked)
        if runtime.unpacked
        else runtime.image,
        "digest": runtime.digest,
        "files": files,
        "tag": runtime.tag,
        "workdir": folder,
        "tmp": job.scratch,
        "job": job.nodes.unique_name(),
        "mount_list": ",".join([*hosts, *runtime.mounts, *own, *read_only]),
    }
    return [fill(flag, values) for flag in (*spec.launcher_flags, *runtime.gpu_flags)]
