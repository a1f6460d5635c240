"""Write each runtime as a piece of bash that builds its argument list. node/runtime.sh runs it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from shlex import join, quote

from hpcc_study.config.mpi import Mpi
from hpcc_study.config.runtime_swaps import in_order
from hpcc_study.config.vary import FLAGS
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.job.plan import Runtime
from hpcc_study.provision.cache import digest
from hpcc_study.provision.guest_shell import GUEST_TOOLS
from hpcc_study.provision.runtimes import BuiltRuntime
from hpcc_study.provision.toolchain import module_lines
from hpcc_study.secrets.marks import MARK

_SHELL = {
    "tool": '"$tool"',
    "image": '"$image"',
    "tag": '"$tag"',
    "digest": '"$digest"',
    "files": '"$files"',
    "mount_list": '"$mount_list"',
    "folder": '"$unpacked"',
    "workdir": '"$PWD"',
    "tmp": '"$HPCC_STUDY_TMP"',
    "short_tmp": '"$short_tmp"',
    "job": '"$HPCC_STUDY_JOB"',
    "step": '"$HPCC_STUDY_STEP"',
    "ppn": '"${ppn:-1}"',
    "place": '"${place:-0}"',
    "container": '"$container"',
    "rank": '"$rank"',
    "cpus": '"$cpus"',
    "uid": '"$UID"',
    "gid": '"${GROUPS[0]}"',
    "memlock": '"$memlock"',
    "nofile": '"$nofile"',
    "nproc": '"$nproc"',
    "gpus": '"${SLURM_STEP_GPUS:-${SLURM_JOB_GPUS:-$(job_gpus)}}"',
    "source": '"${mount%:*}"',
    "target": '"${mount#*:}"',
    "name": '"$name"',
    "value": '"${!name}"',
    "path": '"$path"',
}

_DEVICES = "/dev/infiniband/* /dev/hfi1* /dev/cxi*"

# Modules set these, and they would make an image's own libraries look for the host's plug-ins.
_HOST_PATHS = ("UCX_MODULE_DIR", "FI_PROVIDER_PATH", "HWLOC_PLUGINS_PATH", "IBV_DRIVERS", "RDMAV_DRIVERS")


def shell_word(text: str) -> str:
    """One shell word. All but the placeholders is quoted, so that a user's text stays text."""
    pieces, position = [], 0
    for match in PLACEHOLDER.finditer(text):
        literal = text[position : match.start()] + ("" if match[1] else match[0][0])
        pieces += [quote(literal) if literal else "", _SHELL[match[1]] if match[1] else ""]
        position = match.end()
    rest = text[position:]
    return "".join(pieces) + (quote(rest) if rest or not pieces else "")


def _words(texts: Iterable[str]) -> str:
    return " ".join(map(shell_word, texts))


def _image_variables(variables: Sequence[str], studys: Collection[str]) -> list[str]:
    """They are set first of all in the container, as a tool would, so that the study's own variables win."""
    entries = [entry for entry in variables if entry.partition("=")[0] not in studys]
    words = [MARK.sub(r"%secret-inside:\1%", entry) for entry in entries]  # See node/secrets.sh.
    return [f"command+=(env {join(words)})"] if variables else []


def _command_line(words: Sequence[str]) -> str:
    """A command that the runtime's tool runs outside a launch."""
    return f'"$secrets_tool" outside {_words(words)}' if any(map(MARK.search, words)) else _words(words)


def _lists(
    built: BuiltRuntime, mpi: Mpi | None, items: Callable[[Sequence[str]], str]
) -> dict[str, list[str]]:
    """Return the lines that add the mounts and the variables to `command`, each flag written by `items`."""
    spec = built.runtime.spec
    mpi_variables = [f'"${{!{prefix}@}}"' for prefix in (mpi.spec.variables if mpi else ())]
    read_only = f'for mount in "${{read_only[@]}}"; do command+=({items(spec.read_only_flag)}); done'
    if_moved = '[[ ${mount%:*} == "${mount#*:}" ]] || ' if spec.shows_host_folders else ""
    return {
        "{mounts}": [
            "job_folders",
            f'for mount in "${{mounted[@]}}"; do {if_moved}command+=({items(spec.mount_flag)}); done',
            *[read_only] * bool(spec.read_only_flag),
        ],
        "{env}": [
            "rank_variables " + " ".join([*mpi_variables, *built.site_variables]),
            f'for name in "${{variables[@]}}"; do command+=({items(spec.env_flag)}); done',
        ],
    }


def _pieces(text: str) -> list[str]:
    """Cut a text into the pieces that node/templates.sh joins. The placeholder of a list stays as it is."""
    pieces, position = [], 0
    for match in PLACEHOLDER.finditer(text):
        pieces.append(quote("t" + text[position : match.start()] + ("" if match[1] else match[0][0])))
        if match[1]:
            pieces.append(f"v{_SHELL[match[1]]}" if match[1] in _SHELL else match[0])
        position = match.end()
    return [*pieces, quote("t" + text[position:])]


def _templates(built: BuiltRuntime, mpi: Mpi | None) -> list[str]:
    lists = _lists(
        built, mpi, lambda flag: " ".join(piece for item in flag for piece in (",", *_pieces(item)))
    )
    lists["{program}"] = ['for word in "${program_words[@]}"; do command+=(, t\\" "v$word" t\\"); done']
    lines = ["local command word", "locked_memory"]
    for name, text in built.runtime.spec.templates.items():
        lines.append("command=()")
        for piece in _pieces(text):
            lines += ["command+=('[')", *lists[piece]] if piece in lists else [f"command+=({piece})"]
        lines.append(f'write_template "$files"/{quote(name)} "${{command[@]}}" || return')
    return _function("write_templates", lines) if built.runtime.spec.templates else []


def _launchers_gpu_flags(built: BuiltRuntime) -> list[str]:
    return [] if "{flags}" in built.runtime.spec.starting_words else built.gpu_flags


def _plug_in(built: BuiltRuntime) -> list[str]:
    """Return what node/plug_in.sh needs."""
    if not built.guest_shell:
        return []
    flags = _words(built.runtime.spec.launcher_flags + _launchers_gpu_flags(built))
    return [
        f"guest_shell={quote(str(built.guest_shell))}",
        f"borrow_tools {join(GUEST_TOOLS)}",
        f"restore_jobs_values {join(['TMPDIR', *built.site_variables])}",
        *_function("set_launcher_flags", [f"launcher_flags=({flags})"]),
    ]


def _set_command(built: BuiltRuntime, mpi: Mpi | None, single_copy: bool, words: Sequence[str]) -> list[str]:
    spec, flags = built.runtime.spec, built.runtime.spec.flags + built.gpu_flags
    studys = [*mpi.spec.no_single_copy_env, "UCX_TLS"] if mpi and not single_copy else []
    slots = {
        "{program}": [*_image_variables(built.image_variables, studys), 'command+=("$@")'],
        "{flags}": [f'command+=("${{probed[@]}}" {_words(flags)})'.replace(" )", ")")],
        **_lists(built, mpi, _words),
        "{devices}": [
            f"for path in {_DEVICES}; do [[ ! -c $path ]] || command+=({_words(spec.device_flag)}); done"
        ],
    }
    lines = ["locked_memory"] if "{memlock}" in " ".join([*words, *flags]) else []
    if "{files}" in " ".join([*words, *spec.flags]):
        if "{program}" in spec.slots and "{program}" not in spec.command:
            lines += ["command=()", *slots["{program}"], 'program_words=("${command[@]}")']
        lines.append("fill_ranks_templates")
    lines += (
        ["find_limits"] if {"nofile", "nproc"} & {*PLACEHOLDER.findall(" ".join([*words, *flags]))} else []
    )
    plain: list[str] = []
    lines.append("command=()")
    for text in ["{tool}" if built.tool and words[0] == spec.command[0] else words[0], *words[1:], None]:
        if text is not None and text not in slots:
            plain.append(text)
            continue
        lines += [f"command+=({_words(plain)})"] * bool(plain) + slots.get(text or "", [])
        plain = []
    return lines


def _shared_container(built: BuiltRuntime, mpi: Mpi | None, single_copy: bool) -> list[str]:
    """Return what node/shared_container.sh needs."""
    spec = built.runtime.spec
    if not spec.node_start:
        return ["shares_container=yes"] if spec.shared_container else []
    start = _set_command(built, mpi, single_copy, spec.node_start)
    start += ['${secrets_tool:+"$secrets_tool" outside} "${command[@]}"']
    return [
        "shares_container=yes",
        *_function("node_start", ["local command", *start]),
        *_function("node_stop", [_command_line(spec.node_stop)]),
    ]


def _function(name: str, body: Sequence[str]) -> list[str]:
    return ["", f"{name}() {{", *(f"  {line.rstrip()}" for line in body), "}"]


def _array(name: str, items: Sequence[str]) -> list[str]:
    return [f"{name}=(", *(f"  {quote(item)}" for item in items), ")"] if items else []


def _applications(built: BuiltRuntime) -> list[str]:
    """node/programs.sh settles on each node what cannot be known from here."""
    cases = [
        f"{quote(name)}) host_program={quote(str(on_host or ''))} image_program={quote(in_image)} "
        f"is_placed_by_node={'yes' if in_image or not is_mounted else quote('')} ;;"
        for name, (on_host, in_image, is_mounted) in built.choices.items()
    ]
    function = _function("application", ["case $1 in", *cases, "esac"])
    return [*function, f"applications=({join(built.choices)})"] if cases else []


def _variants(built: BuiltRuntime) -> list[str]:
    """Return the function that gives a rank its benchmark's varied variables and flags."""
    cases = [
        f"{quote(each.name)}) inside+=({join(f'{name}={value}' for name, value in each.variables.items())}) "
        f"probed+=({each.settings.get(FLAGS, '')}) ;;"
        for each in built.variants
    ]
    return _function("vary", ["case $1 in", *cases, "esac"]) if cases else []


def _mounts(built: BuiltRuntime) -> tuple[list[str], list[str], list[str]]:
    """Return the host MPI's mounts, the other writable ones and the read-only ones, each as SOURCE:TARGET."""
    spec = built.runtime.spec
    can_protect = (spec.read_only_flag and spec.mount_flag) or "{mount_list}" in " ".join(spec.launcher_flags)
    hosts = [f"{source}:{target}" for source, target in (built.host_mpi.mounts if built.host_mpi else ())]
    writable, read_only = list[str](), list[str]()
    for mount in built.mounts:
        text = f"{mount.source}:{mount.target}"
        if mount.read_only and can_protect:
            read_only.append(text)
        elif text not in hosts:
            writable.append(text)
    return hosts, writable, read_only


def _swaps(built: BuiltRuntime) -> list[str]:
    """Return the lines that node/swaps.sh reads."""
    spec = built.runtime.spec
    lines = _array("commands", [name + path for name, path in spec.commands.items()])
    if spec.swaps and spec.mount_flag:
        lines.append(f"mounts_swaps={'read-only' if spec.read_only_flag else 'writable'}")
        lines += ["writes_in_image=yes"] if built.runtime.image_format != "sif" else []
    return lines + _array("swaps", in_order(spec.swaps))


def _unpacked(built: BuiltRuntime) -> str:
    """Name the folder of its unpacked image. Each tool gets one of its own, as some write into theirs."""
    if not built.image or not built.unpack:
        return ""
    return f"image-{digest([built.image.sha256, str(built.runtime.tool)])}"


def runtime_for_job(built: BuiltRuntime) -> Runtime:
    runtime, image = built.runtime, built.image
    reference = image.reference if image else ""
    hosts, writable, read_only = _mounts(built)
    guest = [str(built.timer.with_name("guest")), "shell", str(built.guest_shell)] if built.timer else []
    return Runtime(
        name=runtime.name,
        image=reference,
        tag=f"localhost/hpcc-study:{image.sha256[:16]}" if image and image.file else reference,
        mounts=writable,
        host_mounts=hosts,
        has_daemon=runtime.spec.tether,
        network=runtime.network.key if runtime.network else "",
        joiner=str(built.joiner or ""),
        fixtures=[fixture.key for fixture in runtime.fixtures],
        wants_secret=bool(built.preload),
        digest=image.sha256[:16] if image and image.file else digest([reference]),
        unpacked=_unpacked(built),
        read_only=read_only,
        gpu_flags=_launchers_gpu_flags(built),
        shell=guest if built.guest_shell else ["bash"],
        kept=["TMPDIR", *built.site_variables, *runtime.spec.env_from_job] if built.guest_shell else [],
        lasting_processes=runtime.spec.lasting_processes,
        launcher_env=runtime.spec.launcher_env,
    )


def runtime_script(built: BuiltRuntime, mpi: Mpi | None, single_copy: bool) -> str:
    spec, image = built.runtime.spec, built.image
    lines = [
        "# shellcheck shell=bash disable=SC2034",
        f"# The runtime {built.runtime.name}, as built here.",
    ]
    if image:
        for_job = runtime_for_job(built)
        lines += [f"image={quote(image.reference)}", f"tag={quote(for_job.tag)}", f"digest={for_job.digest}"]
    hosts, writable, read_only = _mounts(built)
    if hosts:  # A node may lack some of the login node's folders, and have others.
        lines += _array("hosts", hosts)
        lines.append('for mount in "${hosts[@]}"; do [[ ! -e ${mount%:*} ]] || mounted+=("$mount"); done')
    lines += _array("mounted+", writable)
    lines += _array("read_only", read_only)
    lines += ["tether=yes"] if spec.tether else []
    if network := built.runtime.network:
        lines += [f"network={quote(network.key)}", f"joiner={quote(str(built.joiner))}"]
    if fixtures := built.runtime.fixtures:
        lines += _array("fixtures", [fixture.key for fixture in fixtures])
        lines += _array("fixture_builds", built.fixtures.builds)
        lines.append(f"fixture_path={quote(':'.join(built.fixtures.tool_folders))}")
    lines += ["is_own_image=yes"] if built.runtime.has_own_image and not spec.pod else []
    lines += ["has_fixed_mounts=yes"] if spec.is_plug_in or spec.shows_host_folders else []
    if spec.load or spec.unload:
        ends_with_job = spec.unload or "{tmp}" in " ".join([*spec.load, *spec.tool_env.values()])
        lines.append(f"keeps_image={'for-one-job' if ends_with_job else 'yes'}")
    lines += ["if [[ $1 == fixture ]]; then return 0; fi", ""]

    lines += [f"programs={quote(built.programs)}"]
    if built.witnesses:
        lines.append(f"export HPCC_STUDY_WITNESSES={quote(':'.join(sorted(built.witnesses)))}")
    lines += [f"timer={quote(str(built.timer))}"] if built.timer else []
    lines += [f"recorder={quote(str(built.recorder))}"] if built.recorder else []
    lines += [f"tool={quote(str(built.tool.path))}"] if built.tool else []
    if_on_node = "[[ ${HPCC_STUDY_OWN_ROOT:-} ]] || " if built.guest_shell else ""
    lines += [f"{if_on_node}PATH=$PATH:{quote(str(folder))}" for folder in built.helpers]
    lines += [f"ready_as={quote(built.ready_as)}"] if built.ready_as else []
    lines += [f"placed_as={quote(built.placed_as)}"] if built.placed_as else []
    lines += (
        [f"keep_jobs_values {join(spec.env_from_job)}"] if spec.env_from_job and not spec.is_plug_in else []
    )
    lines += _array("adjustments", spec.adjustments) + _swaps(built)
    lines += _plug_in(built)
    lines += ["pins_inside=yes"] if spec.pin_inside else []
    lines += ["has_own_kernel=yes"] if spec.own_kernel else []
    lines += ["has_program_in_file=yes"] if spec.program_in_file else []
    lines += ["find_short_tmp"] if "{short_tmp}" in spec.model_dump_json() else []
    lines += [f"unset -v {names}" for names in spec.tool_unset]
    lines += [f"export {name}={shell_word(value)}" for name, value in spec.tool_env.items()]
    if mpi and spec.mpi == "image":
        lines.append(f"unset {' '.join([*mpi.spec.path_variables, *_HOST_PATHS])}")
    if mpi and not single_copy:
        lines += [f"export {name}={quote(value)}" for name, value in mpi.spec.no_single_copy_env.items()]
        lines.append("no_single_copy_in_ucx")
    lines += _array("inside", [f"{name}={value}" for name, value in spec.env.items()])
    lines += _array("preload", [file.name for file in built.preload])
    lines += _array("library_path", [str(file.parent) for file in built.preload])
    if built.host_mpi:
        lines += [
            f"host_listing={quote(str(listing := built.host_mpi.listing))}",
            f'library_path=("$HPCC_STUDY_TMP/host-{listing.parent.name}" "${{library_path[@]}}")',
        ]
    lines += _array("try_flags", [join(flags) for flags in spec.try_flags])
    lines += [f"rootless_flags={quote(join(spec.rootless_flags))}"] if spec.rootless_flags else []
    lines += [f"unpack_when={quote(spec.unpack_when)}"] if spec.unpack_when else []

    prepare = built.unpack or (
        spec.load if image and image.file else spec.pull if built.runtime.keeps_reference else []
    )
    if (image or spec.try_flags or spec.rootless_flags or built.pod_image) and not spec.launcher_flags:
        mountable = image and image.reference.endswith(".sif") and not spec.unpack and not spec.load
        lines.append(f"probe={'as-is' if mountable or not prepare else 'prepared'}")
    lines += ["probe=plug-in"] if built.guest_shell else []
    lines += [f"unpacked=$HPCC_STUDY_STORE/{_unpacked(built)}"] if _unpacked(built) else []
    lines += _function("unload", [_command_line(spec.unload)]) if spec.unload else []
    lines += _templates(built, mpi)
    lines += _function("prepare_image", [_command_line(prepare)]) if prepare else []
    lines += _function("cleanup", [_command_line(spec.cleanup)]) if spec.cleanup else []
    lines += [f"daemon_version=({_words(spec.daemon_version)})"] if spec.daemon_version else []
    lines += _function("load_modules", module_lines(spec.modules, "return")) if spec.modules else []
    lines += _applications(built) + _variants(built) + _shared_container(built, mpi, single_copy)
    lines += _function("set_command", _set_command(built, mpi, single_copy, spec.command))
    return "\n".join([*lines, ""])
