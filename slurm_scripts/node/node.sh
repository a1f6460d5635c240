#!/bin/bash
# What the agent has a shell do on its node.
# Usage: node.sh up RUNTIME...               describe this node, and make each runtime ready on it
#        node.sh try RUNTIME IMAGE FLAG...   start two processes in a runtime
#        node.sh inside RUNTIME COMMAND...   run a command in a runtime that is ready
#        node.sh templates RUNTIME WORKDIR FOLDER   write a launch's files for a plug-in of the launcher
#        node.sh cleanup RUNTIME...          run each runtime's `cleanup`
#        node.sh down RUNTIME...             the same, and then its `unload`
#        node.sh keep-secret [MUNGE_OPTION]  read the job's sealed secret, and keep it for the ranks
# Unpacked images stay in $HPCC_STUDY_STORE for the next job on this node. With HPCC_STUDY_KEEPS_CHOICES, so do the
# flags that worked: the embedded cluster lasts for one sweep, in which they cannot change.

# shellcheck source=slurm_scripts/node/runtime.sh
source "${BASH_SOURCE[0]%/*}/runtime.sh"
# shellcheck source=slurm_scripts/node/topology.sh
source "${BASH_SOURCE[0]%/*}/topology.sh"
# shellcheck source=slurm_scripts/node/host_libraries.sh
source "${BASH_SOURCE[0]%/*}/host_libraries.sh"
# shellcheck source=slurm_scripts/node/programs.sh
source "${BASH_SOURCE[0]%/*}/programs.sh"
# shellcheck source=slurm_scripts/node/templates.sh
source "${BASH_SOURCE[0]%/*}/templates.sh"
# shellcheck source=slurm_scripts/node/plug_in.sh
source "${BASH_SOURCE[0]%/*}/plug_in.sh"
read -r node </proc/sys/kernel/hostname
node=${HPCC_STUDY_HOST:-$node} # A pod has a name of its own.

describe() {
  local model governor=none file=/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor
  model=$(LC_ALL=C lscpu | sed -n 's/^ *Model name: *//p;T;q')
  [[ ! -r $file ]] || read -r governor <$file
  printf 'node\t%s\t%s\t%s\t%s\n' "$node" "$model" "$(uname -r)" "$governor"
  printf 'topology\t%s\t%s\n' "$node" "$(find_topology)"
}

# The version that was read on the login node is only that of the tool's client.
describe_daemon() {
  local version
  ((${#daemon_version[@]})) && version=$(timeout --kill-after=5 30 "${daemon_version[@]}") || return 0
  printf 'daemon\t%s\t%s\t%s\n' "$node" "$1" "${version//[[:space:]]/ }"
}

# Try each set of flags, as they depend on the tool's version and on our privileges here.
starts() {
  local flags output sets=()
  if [[ $rootless_flags && $UID != 0 ]]; then
    for flags in "${try_flags[@]}"; do sets+=("$rootless_flags $flags"); done
  fi
  for flags in "${sets[@]}" "${try_flags[@]}"; do
    eval "probed=($flags)"
    output=$(timeout --kill-after=5 120 bash "${BASH_SOURCE[0]}" try "$1" "$image" "${probed[@]}" 2>&1)
    if [[ $output != *rank-is-up*rank-is-up* ]]; then
      echo "$1 does not start on $node with [$flags]: $(tail -n 2 <<<"$output")" >&2
      continue
    fi
    [[ $unpack_when && $output == *"$unpack_when"* ]] && return 1
    declare -p image probed >"$HPCC_STUDY_TMP/$1.choice"
    printf 'runtime\t%s\t%s\t%s\t%s\n' "$node" "$1" "${probed[*]}" "$([[ -d $image ]] && echo unpacked)" |
      tee ${kept:+"$kept.report"}
    [[ ! $kept ]] || cp "$HPCC_STUDY_TMP/$1.choice" "$kept.choice"
    return 0
  done
  return 1
}

count_unpacked() { find "$unpacked" \( -type l -o -type f ! -empty \) 2>/dev/null | wc -l; }

prepare_once() {
  [[ $unpacked ]] || { prepare_image; return; }
  {
    flock 8
    # A cleaner of scratch space may have removed some of its files. Runtimes only ever add some.
    if [[ ! -s $unpacked.done ]] || (($(count_unpacked) < $(<"$unpacked.done"))); then
      rm -rf "$unpacked" "$unpacked.done" && prepare_image && count_unpacked >"$unpacked.done"
    fi
  } 8>"$unpacked.lock"
}

# If a runtime cannot be made ready, its launches fail with the reason, and the other runtimes still run.
make_ready() {
  load_runtime "$1"
  note_modules "$1" && ready_image "$1"
  if [[ $placed_as == "$1" ]]; then place_programs "$1"; fi
}

ready_image() {
  describe_daemon "$1"
  [[ ! $host_listing || -d ${library_path[0]} ]] || link_host_libraries "$host_listing" "${library_path[0]}"
  [[ $probe ]] || return 0
  find_state
  [[ ! $network || -e $state/ready ]] || return 0
  local kept=${HPCC_STUDY_KEEPS_CHOICES:+$HPCC_STUDY_STORE/$1.kept-$HPCC_STUDY_KEEPS_CHOICES}
  if [[ $network || $keeps_image == for-one-job ]]; then kept=''; fi
  [[ $kept && -s $kept.report ]] && cp "$kept.choice" "$HPCC_STUDY_TMP/$1.choice" && cat "$kept.report" && return 0
  [[ $probe == as-is ]] && starts "$1" && return 0
  declare -F prepare_image >/dev/null || [[ $probe == plug-in ]] || return 0
  local said
  if declare -F prepare_image >/dev/null && ! said=$(prepare_once 2>&1); then
    printf 'echo %q >&2\nexit 1\n' "its image could not be made ready on $node: $(tail -n 4 <<<"$said")" \
      >"$HPCC_STUDY_TMP/$1.choice"
    return 0
  fi
  image=${unpacked:-$image}
  declare -p image >"$HPCC_STUDY_TMP/$1.choice"
  if [[ $probe == plug-in ]]; then ready_plug_in "$1"; else starts "$1"; fi
  return 0
}

rank=trial-$$
[[ $(</proc/self/status) =~ Cpus_allowed_list:.([0-9,-]+) ]] && cpus=${BASH_REMATCH[1]}
case $1 in
up)
  describe
  list_cpus >"$HPCC_STUDY_TMP/cpus" && check_topology || exit
  if [[ ${HPCC_STUDY_GPUS:-} ]]; then list_gpus >"$HPCC_STUDY_TMP/gpus"; fi
  for runtime in "${@:2}"; do (make_ready "$runtime"); done
  ;;
try)
  mark_rank
  export HPCC_STUDY_STEP=$rank
  # shellcheck disable=SC2034
  ppn=2
  # Two at once, since some flags fail only when a second rank joins the first. As with a launch,
  # the output counts and not the exit status, which some tools spoil while they clean up.
  # Each waits for the other's file, as on a slow node the first would be gone before the second has joined it.
  meeting=$HPCC_STUDY_TMP/$rank.meeting
  mkdir -p "$meeting"
  # shellcheck disable=SC2016
  trial='printf "%s-is-up\n" rank; n=0; if true 2>/dev/null >"$1/$2"; then'
  # shellcheck disable=SC2016
  trial+=' until [ -e "$1/0" ] && [ -e "$1/1" ] || [ $((n += 1)) -gt 1500 ]; do sleep 0.02; done; else sleep 0.3; fi'
  for place in 0 1; do
    rank=$HPCC_STUDY_STEP-$place
    {
      load_runtime "$2"
      image=$3 probed=("${@:4}")
      become sh -c "$trial" sh "$meeting" "$place"
    } &
  done
  wait -n
  touch "$meeting"/{0,1}
  wait
  ;;
inside)
  mark_rank
  export HPCC_STUDY_STEP=$rank
  # shellcheck disable=SC2034
  ppn=1 place=0
  load_runtime "$2"
  # shellcheck source=/dev/null
  [[ ! -e $HPCC_STUDY_TMP/$ready_as.choice ]] || source "$HPCC_STUDY_TMP/$ready_as.choice"
  # shellcheck source=/dev/null
  [[ ! -e $HPCC_STUDY_TMP/$ready_as.modules ]] || source "$HPCC_STUDY_TMP/$ready_as.modules"
  if [[ $guest_shell ]]; then
    [[ ${HPCC_STUDY_OWN_ROOT:-} ]] || enter_by_launcher "$@"
    read -r HPCC_STUDY_NODE_ROOT <"$HPCC_STUDY_TMP/node-root"
    restore_library_path
  fi
  become "${@:3}"
  ;;
templates)
  exec 2>&1
  load_runtime "$2"
  # shellcheck source=/dev/null
  source "$HPCC_STUDY_TMP/$ready_as.choice"
  PWD=$3 fill_templates "$4"
  ;;
cleanup | down)
  mark_rank
  for runtime in "${@:2}"; do
    (
      load_runtime "$runtime"
      if declare -F cleanup; then cleanup; fi
      if [[ $1 == down ]] && declare -F unload; then unload; fi
    ) >/dev/null 2>&1
  done
  ;;
keep-secret)
  # shellcheck source=slurm_scripts/node/keys.sh
  source "${BASH_SOURCE[0]%/*}/keys.sh"
  munge=("${@:2}")
  unseal_keys
  echo "${key[secret]}" >"$HPCC_STUDY_TMP/secret"
  ;;
esac
