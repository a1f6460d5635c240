"""Write each runtime as a piece of bash that builds its argument list. lib/runtime.sh runs it."""

from collections.abc import Iterable, Mapping, Sequence
from shlex import join, quote

from hpcc_study.config.runtime import PLACEHOLDER
from hpcc_study.provision.cache import digest
from hpcc_study.provision.runtimes import BuiltRuntime
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results

_SHELL = {
    "tool": '"$tool"',
    "image": '"$image"',
    "tag": '"$tag"',
    "folder": '"$unpacked"',
    "workdir": '"$PWD"',
    "tmp": '"$HPCC_STUDY_TMP"',
    "job": '"$SLURM_JOB_ID"',
    "step": '"$HPCC_STUDY_STEP"',
    "ppn": '"$HPCC_STUDY_PPN"',
    "rank": '"$rank"',
    "cpus": '"$cpus"',
    "uid": '"$UID"',
    "gid": '"${GROUPS[0]}"',
    "memlock": '"$memlock"',
    "source": '"${mount%:*}"',
    "target": '"${mount#*:}"',
    "mount_list": '"$(IFS=,; echo "${mounted[*]},$results:$results,$HPCC_STUDY_TMP:$HPCC_STUDY_TMP")"',
    "name": '"$name"',
    "value": '"${!name}"',
    "path": '"$path"',
}

_NO_SINGLE_COPY = (
    "export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_smsc=^cma "
    "UCX_TLS=${UCX_TLS:-^cma} UCX_POSIX_USE_PROC_LINK=n"
)


def _word(text: str) -> str:
    """One shell word. All but the placeholders is quoted, so that a user's text stays text."""
    pieces, position = [], 0
    for match in PLACEHOLDER.finditer(text):
        literal = text[position : match.start()] + ("" if match[1] else match[0][0])
        pieces += [quote(literal) if literal else "", _SHELL[match[1]] if match[1] else ""]
        position = match.end()
    rest = text[position:]
    return "".join(pieces) + (quote(rest) if rest or not pieces else "")


def _words(texts: Iterable[str]) -> str:
    return " ".join(map(_word, texts))


def _set_command(built: BuiltRuntime) -> list[str]:
    spec = built.runtime.spec
    slots = {
        "{program}": ['command+=("$@")'],
        "{flags}": [f'command+=("${{probed[@]}}" {_words(spec.flags)})'.replace(" )", ")")],
        "{mounts}": [
            "job_folders",
            f'for mount in "${{mounted[@]}}"; do command+=({_words(spec.mount_flag)}); done',
        ],
        "{env}": [
            "rank_variables " + " ".join(built.site_variables),
            f'for name in "${{variables[@]}}"; do command+=({_words(spec.env_flag)}); done',
        ],
        "{devices}": [
            f"for path in /dev/infiniband/*; do [[ ! -c $path ]] || command+=({_words(spec.device_flag)}); done"
        ],
    }
    lines = ["locked_memory"] if "{memlock}" in " ".join(spec.command + spec.flags) else []
    plain: list[str] = []
    lines.append("command=()")
    for text in ["{tool}" if built.tool else spec.command[0], *spec.command[1:], None]:
        if text is not None and text not in slots:
            plain.append(text)
            continue
        lines += [f"command+=({_words(plain)})"] * bool(plain) + slots.get(text or "", [])
        plain = []
    return lines


def _function(name: str, body: Sequence[str]) -> list[str]:
    return ["", f"{name}() {{", *(f"  {line.rstrip()}" for line in body), "}"]


def _array(name: str, items: Sequence[str]) -> list[str]:
    return [f"{name}=(", *(f"  {quote(item)}" for item in items), ")"] if items else []


def runtime_script(built: BuiltRuntime, single_copy: bool) -> str:
    spec, image = built.runtime.spec, built.image
    lines = [
        "# shellcheck shell=bash disable=SC2034,SC2154",
        f"# The runtime {built.runtime.name}, as built here.",
    ]
    if image:
        tag = f"localhost/hpcc-study:{image.sha256[:16]}" if image.file else image.reference
        lines += [f"image={quote(image.reference)}", f"tag={quote(tag)}"]
    lines += _array("mounted", [f"{source}:{target}" for source, target in built.mounts])
    if network := built.runtime.network:
        lines += [f"network={quote(network.key)}", f"joiner={quote(str(built.joiner))}"]
    if built.preload:  # the loader only warns when it cannot preload, so `collect` looks for these
        lines.append(f"must_load={quote('/'.join(file.resolve().name for file in built.preload))}")
    lines += [f"launcher_flags=({_words(spec.launcher_flags)})", "[[ $1 == rank ]] || return 0", ""]

    lines += [f"programs={quote(built.programs)}"]
    lines += [f"tool={quote(str(built.tool.path))}"] if built.tool else []
    lines += [f"PATH=$PATH:{quote(str(folder))}" for folder in built.helpers]
    lines += [f"export {name}={_word(value)}" for name, value in spec.tool_env.items()]
    lines += [] if single_copy else [_NO_SINGLE_COPY]
    lines += _array("inside", [f"{name}={value}" for name, value in spec.env.items()])
    lines += _array("preload", [file.name for file in built.preload])
    folders = [built.host_mpi.links] if built.host_mpi else []
    lines += _array("library_path", [str(folder) for folder in folders + [f.parent for f in built.preload]])
    lines += _array("try_flags", [join(flags) for flags in spec.try_flags])
    lines += ["tether=yes"] if spec.tether else []
    lines += [f"unpack_when={quote(spec.unpack_when)}"] if spec.unpack_when else []

    prepare = built.unpack or (spec.load if image and image.file else [])
    if (image or spec.try_flags) and not spec.launcher_flags:
        mountable = image and image.reference.endswith(".sif") and not spec.unpack and not spec.load
        lines.append(f"probe={'as-is' if mountable or not prepare else 'prepared'}")
    if image and built.unpack:  # a folder for each tool, as some write into theirs
        lines.append(f"unpacked=$HPCC_STUDY_STORE/image-{digest([image.sha256, str(built.runtime.tool)])}")
    lines += _function("prepare_image", [_words(prepare)]) if prepare else []
    lines += _function("cleanup", [_words(spec.cleanup)]) if spec.cleanup else []
    lines += [f"daemon_version=({_words(spec.daemon_version)})"] if spec.daemon_version else []
    return "\n".join([*lines, *_function("set_command", _set_command(built)), ""])


def write_runtimes(
    results: Results, runtimes: Iterable[BuiltRuntime], single_copy: Mapping[str, bool]
) -> None:
    for built in runtimes:
        name = built.runtime.name
        if network := built.runtime.network:
            write_text(results / f"slurm_scripts/networks/{network.key}.sh", network.script)
        write_text(results / f"slurm_scripts/runtimes/{name}.sh", runtime_script(built, single_copy[name]))
