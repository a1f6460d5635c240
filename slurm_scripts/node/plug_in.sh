# shellcheck shell=bash
# What a node does for a runtime that plugs into the launcher, so that only the launcher can enter it.
# node.sh and the runtime's script set these:
declare -g node image ready_as timer guest_shell secrets_tool
declare -ga mounted read_only launcher_flags commands

# Slurm's PMIx server keeps each step's files under its spool folder. Their own folder is named only once the step runs.
note_launchers_folder() {
  local folder
  folder=$(scontrol show config 2>/dev/null | sed -n 's/^SlurmdSpoolDir *= //p')
  folder=${folder//%n/${SLURMD_NODENAME:-$node}}
  folder=${folder//%h/${node%%.*}}
  if [[ -d $folder ]]; then printf 'mounted+=(%q)\n' "$folder:$folder" >>"$HPCC_STUDY_TMP/$1.choice"; fi
}

# Does the work of `starts`, whose trial would take a step of the job on every node.
ready_plug_in() {
  printf 'runtime\t%s\t%s\t\t%s\n' "$node" "$1" "$([[ -d $image ]] && echo unpacked)"
  if declare -F write_templates >/dev/null; then note_launchers_folder "$1"; fi
  if ((${#commands[@]})); then link_commands; fi # The image may lack the tools for that.
  # A plug-in that keeps its container unpacks it at the first start, which must not be a launch.
  if declare -F unload >/dev/null; then bash "${BASH_SOURCE[0]%/*}/node.sh" inside "$1" sh -c : >&2; fi
}

# enter_by_launcher ARGUMENT...: replace this process with node.sh, which the launcher starts in the runtime.
enter_by_launcher() {
  local launcher=() mount_list
  cd "$HPCC_STUDY_TMP" || exit
  if [[ ${HPCC_STUDY_ON_NODE:-} ]]; then read -ra launcher <<<"$HPCC_STUDY_ON_NODE$HPCC_STUDY_NODE_INDEX"; fi
  if declare -F write_templates >/dev/null; then fill_templates "$HPCC_STUDY_TMP/$ready_as.files"; else job_folders; fi
  printf -v mount_list '%s,' "${mounted[@]}" "${read_only[@]/%/:ro}"
  mount_list=${mount_list%,}
  set_launcher_flags
  HPCC_STUDY_LIBRARY_PATH=${LD_LIBRARY_PATH:-} exec ${secrets_tool:+"$secrets_tool" outside} \
    "${launcher[@]}" "${launcher_flags[@]}" \
    "${timer%/*}/guest" shell "$guest_shell" "${BASH_SOURCE[0]%/*}/node.sh" "$@" </dev/null
}
