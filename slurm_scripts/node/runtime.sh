# shellcheck shell=bash disable=SC2034
# Turns a generated runtimes/NAME.sh into a running command. The caller sets these:
declare -g rank place ppn cpus

# shellcheck source=slurm_scripts/node/secrets.sh
source "${BASH_SOURCE[0]%/*}/secrets.sh"
# shellcheck source=slurm_scripts/node/swaps.sh
source "${BASH_SOURCE[0]%/*}/swaps.sh"
if [[ ${HPCC_STUDY_GPUS:-} ]]; then
  # shellcheck source=slurm_scripts/node/gpus.sh
  source "${BASH_SOURCE[0]%/*}/gpus.sh"
fi

# The job knows a launch's processes by these two marks: see job/leftovers.py.
mark_rank() {
  export HPCC_STUDY_RANK_OF=$HPCC_STUDY_MARK
  ulimit -S -x "$HPCC_STUDY_MARK" 2>/dev/null
}

load_runtime() {
  programs='' timer='' image='' unpacked='' unpack_when='' tether='' probe='' network=''
  host_listing='' has_images_library_path='' recorder='' host_program='' applications=()
  inside=() preload=() library_path=() try_flags=('') probed=() mounted=() read_only=() daemon_version=() fixtures=() enter=()
  guest_shell='' has_job_folders='' has_fixed_mounts='' keeps_image='' is_own_image='' thread_counts=() command=() adjustments=()
  rootless_flags='' pins_inside='' shares_container='' has_program_in_file='' has_own_kernel=''
  swaps=() commands=() mounts_swaps='' writes_in_image=''
  own_files=$HPCC_STUDY_TMP/$1 # the stem of what swaps.sh makes for it
  ready_as=$1                  # the runtime under whose name node.sh has noted its flags and modules
  placed_as=$1                 # and its programs
  unset -f node_start node_stop prepare_image unload write_templates cleanup load_modules vary
  # shellcheck source=/dev/null
  source "$HPCC_STUDY_SCRIPTS/runtimes/$1.sh" rank
  load_secrets "$timer"
}

# Keeps the values of the named variables from the tool and the image. native/timer/adjust.c puts them back.
keep_jobs_values() {
  local variable_name
  for variable_name; do
    if [[ -v $variable_name ]]; then export "HPCC_STUDY_JOBS_$variable_name=${!variable_name}"; fi
  done
}

# A plug-in of the launcher may have put the image's values in their place. job/command.py has kept the job's.
restore_jobs_values() {
  local variable_name kept_as
  for variable_name; do
    kept_as=HPCC_STUDY_JOBS_$variable_name
    if [[ -v $kept_as ]]; then export "$variable_name=${!kept_as}"; fi
  done
}

# Inside an image, the named commands become the host's, whose copies are beside the shell's.
borrow_tools() {
  local tool_name
  for tool_name in ${HPCC_STUDY_OWN_ROOT:+"$@"}; do
    eval "$tool_name() { run_borrowed $tool_name \"\$@\"; }"
  done
}

run_borrowed() { "$guest_shell/loader" --library-path "$guest_shell" "$guest_shell/$1" "${@:2}"; }

fill_ranks_templates() {
  # shellcheck source=slurm_scripts/node/templates.sh
  source "${BASH_SOURCE[0]%/*}/templates.sh"
  fill_templates "${HPCC_STUDY_RECORDS:-$HPCC_STUDY_TMP/trial}.files/$BASHPID"
}

# Sets $short_tmp to a folder of the job's whose path has at most 36 characters. job/scratch.py removes it.
find_short_tmp() {
  short_tmp=$HPCC_STUDY_TMP
  if ((${#short_tmp} <= 36)); then return; fi
  [[ -s $HPCC_STUDY_TMP/short-tmp ]] || mktemp -d /tmp/hpcc-short-XXXXXXXX >"$HPCC_STUDY_TMP/short-tmp"
  read -r short_tmp <"$HPCC_STUDY_TMP/short-tmp" || exit
}

# Sets $state to the folder in which $network keeps its files for this node.
find_state() {
  read -r state </proc/sys/kernel/hostname
  state=$HPCC_STUDY_TMP/network-$network-$state
}

# Defines the functions of the script $network.
load_network() {
  lib=$HPCC_STUDY_SCRIPTS/node
  find_state
  # shellcheck source=/dev/null
  source "$HPCC_STUDY_SCRIPTS/networks/$network.sh"
}

# Several MPIs use UCX, which has single-copy transfers of its own. In its list, "sm" and "shm" include them.
no_single_copy_in_ucx() {
  local list=,${UCX_TLS:-^cma},
  if [[ $list == ,^* ]]; then
    [[ $list == *[,^]cma,* ]] || list+=cma,
  else
    list=${list/,cma,/,} && list=${list/,sm,/,posix,sysv,} && list=${list/,shm,/,posix,sysv,}
    [[ $list != ,all, ]] || list=,^cma,
  fi
  export UCX_TLS=${list:1:-1} UCX_POSIX_USE_PROC_LINK=n
}

# Whether a plug-in of srun has started us inside the image, so that our variables may be the image's.
is_inside_already() { [[ ${HPCC_STUDY_OWN_ROOT:-} && $HPCC_STUDY_OWN_ROOT != "${HPCC_STUDY_NODE_ROOT:-}" ]]; }

# A user's program gets none of the settings of the suite's own. Unless the study names its threads, the count $1
# is only a default, which gives way to an image's, and which the BLAS libraries follow.
set_threads() {
  local setting
  if [[ ! ${HPCC_STUDY_APPLICATION:-} ]]; then
    for setting in ${HPCC_STUDY_FOR_OWN_PROGRAMS:-}; do export "${setting?}"; done
  elif [[ ${HPCC_STUDY_SWEEPS_THREADS:-} != yes ]]; then
    if [[ ! ${OMP_NUM_THREADS:-} ]] || ! is_inside_already; then export OMP_NUM_THREADS=$1; fi
    return
  fi
  export {OMP,OPENBLAS,MKL,BLIS}_NUM_THREADS="$1" MKL_DYNAMIC="${MKL_DYNAMIC:-false}"
  # The variables of an image, or of a pod's, are set after these. So they are set once more inside it.
  if [[ $image || ${HPCC_STUDY_HOST:-} ]]; then thread_counts=({OMP,OPENBLAS,MKL,BLIS}_NUM_THREADS="$1"); fi
}

# A launcher may change the library path: Open MPI 5.0 replaces it where OPAL_PREFIX is set. The job's own comes first,
# so that every launcher loads the same libraries. The launcher's follows on bare metal, and is kept from images.
restore_library_path() {
  local own=${HPCC_STUDY_LIBRARY_PATH-${LD_LIBRARY_PATH:-}} launchers=${LD_LIBRARY_PATH:-}
  unset HPCC_STUDY_LIBRARY_PATH
  if [[ $launchers != "$own" ]] && is_inside_already; then
    has_images_library_path=yes
    return
  fi
  unset LD_LIBRARY_PATH
  [[ $image || ! $launchers || $launchers == "$own" ]] || own=${own:+$own:}$launchers
  [[ ! $own ]] || export LD_LIBRARY_PATH=$own
}

# The variables that a rank needs, for runtimes that pass on only those that are named. The arguments add to them.
rank_variables() {
  variables=("${!PMIX_@}" "${!PMI_@}" "${!PALS_@}" "${!SLURM_@}" "${!SLURMD_@}" "${!UCX_@}" "${!FI_@}" "${!PSM@}" "${!HFI_@}"
    "${!IPATH_@}" "${!OMP_@}" "${!GOMP_@}" "${!OPENBLAS_@}" "${!MKL_@}" "${!BLIS_@}" "${!FLEXIBLAS@}"
    "${!HPCC_STUDY_@}" TMPDIR "$@")
}

# Add to the mounts those folders that exist only once a job or a step runs.
job_folders() {
  if [[ ${has_job_folders:-} ]]; then return 0; fi
  has_job_folders=yes
  [[ $PWD == "$HPCC_STUDY_TMP" ]] || mounted+=("$PWD:$PWD")
  mounted+=("$HPCC_STUDY_TMP:$HPCC_STUDY_TMP")
  local folder
  for folder in "${PMIX_SERVER_TMPDIR:-}" "${PMIX_SYSTEM_TMPDIR:-}" "${PALS_SPOOL_DIR:-}"; do
    folder=${folder%/}
    [[ ! -d $folder || $folder == /tmp || $folder/ == "$HPCC_STUDY_TMP"/* ]] ||
      [[ ${mounted[-1]} == "$folder:$folder" ]] || mounted+=("$folder:$folder")
  done
}

locked_memory() {
  memlock=$(ulimit -l)
  if [[ $memlock == unlimited ]]; then memlock=-1; else memlock=$((memlock * 1024)); fi
}

# Sets $nofile and $nproc, each as SOFT:HARD. A tool may have cut its own limit on processes to the number of ids.
find_limits() {
  local words limit ids
  read -r ids </proc/sys/kernel/pid_max
  while read -ra words; do
    if [[ ${words[1]} == open ]]; then nofile=${words[3]}:${words[4]}; fi
    if [[ ${words[1]} != processes ]]; then continue; fi
    nproc=''
    for limit in "${words[@]:2:2}"; do
      if [[ $limit == unlimited ]] || ((limit > ids)); then limit=$ids; fi
      nproc+=${nproc:+:}$limit
    done
  done </proc/self/limits
}

# This runs in the image's sh, since only there are the image's own paths known. Its arguments are the host's
# library path, which it takes out, our folders and our libraries, which it puts first, and then those of `env`.
# shellcheck disable=SC2016
extend_paths=(
  'set -- ":${LD_LIBRARY_PATH-}:" "$@";'
  'case $1 in *":$2:"*) LD_LIBRARY_PATH=${1%%":$2:"*}:${1#*":$2:"};'
  'LD_LIBRARY_PATH=${LD_LIBRARY_PATH#:}; LD_LIBRARY_PATH=${LD_LIBRARY_PATH%:};'
  '[ -n "$LD_LIBRARY_PATH" ] || unset LD_LIBRARY_PATH;; esac;'
  '_folders=$3 _libraries=$4; shift 4;'
  'exec env ${_folders:+"LD_LIBRARY_PATH=$_folders${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"}'
  '${_libraries:+"LD_PRELOAD=$_libraries${LD_PRELOAD:+:$LD_PRELOAD}"} "$@"'
)

# Sets $setter to the words that give the program its variables. The loader's two lists are extended, never replaced.
set_variables() {
  local entry others=() hosts_path=none IFS=:
  local -A given=()
  for entry in "${thread_counts[@]}" "${inside[@]}"; do
    case $entry in
    LD_LIBRARY_PATH=* | LD_PRELOAD=*) given[${entry%%=*}]=${entry#*=} ;;
    *) others+=("$entry") ;;
    esac
  done
  ((${#preload[@]} == 0)) || library_path+=("$programs")
  library_path+=(${given[LD_LIBRARY_PATH]:+"${given[LD_LIBRARY_PATH]}"})
  preload+=(${given[LD_PRELOAD]:+"${given[LD_PRELOAD]}"})
  local folders=${library_path[*]} libraries=${preload[*]}
  unset IFS
  # A list that is given as empty is cleared.
  [[ $folders || ! ${given[LD_LIBRARY_PATH]+set} ]] || others+=(LD_LIBRARY_PATH=)
  [[ $libraries || ! ${given[LD_PRELOAD]+set} ]] || others+=(LD_PRELOAD=)

  # Some tools pass every variable on, and an image's programs would then load the host's libraries.
  # The tool itself may need them, so the path stays, with a last entry that tells it from an image's.
  if [[ $image && ${LD_LIBRARY_PATH:-} && ! $has_images_library_path ]]; then
    export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/end-of-the-hosts-path
    hosts_path=$LD_LIBRARY_PATH
  fi
  setter=()
  if [[ $folders || $libraries || $hosts_path != none ]]; then
    setter=(sh -c "${extend_paths[*]}" sh "$hosts_path" "$folders" "$libraries" "${others[@]}")
  elif ((${#others[@]})); then
    setter=(env "${others[@]}")
  fi
}

# Writes its arguments as a script for any sh, and sets $start to the words that run it.
put_in_file() {
  local file=$HPCC_STUDY_TMP/program-$BASHPID one_quote="'\\''"
  { printf exec && printf " '%s'" "${@//\'/"$one_quote"}"; } >"$file" || exit
  start=(sh "$file")
}

# become PROGRAM [ARGUMENT...]: replace this process with the runtime's command.
become() {
  if ((${#swaps[@]})); then swap_files; fi
  if ((${#commands[@]})); then link_commands; fi
  set_variables
  local start=("${setter[@]}" ${secrets_tool:+"$secrets_tool" inside})
  if [[ $pins_inside ]]; then adjustments=("cpus=$cpus" "${adjustments[@]}"); fi
  # A daemon starts the rank outside Slurm's control. Our process holds a lock for as long as it lives,
  # and a watcher in the container ends the rank once it can take that lock, even after a SIGKILL here.
  if [[ $tether ]]; then
    exec 9>"$HPCC_STUDY_TMP/tether-$BASHPID" && flock 9 || exit
    adjustments=("tether=$HPCC_STUDY_TMP/tether-$BASHPID" "${adjustments[@]}")
  fi
  if ((${#adjustments[@]})); then start+=("${timer%/*}/adjust" "${adjustments[@]}" --); fi
  start+=("$@")

  if [[ $has_program_in_file ]]; then put_in_file "${start[@]//"%secret:"/%secret-inside:}"; fi

  # Each role of a launch has a container of its own.
  container=hpcc-study-${HPCC_STUDY_JOB:-}-${HPCC_STUDY_STEP:-}${HPCC_STUDY_ROLE:+-$HPCC_STUDY_ROLE}
  if [[ $secrets_tool ]]; then set_command_with_secrets "${start[@]}"; else set_command "${start[@]}"; fi
  if [[ $network ]]; then
    load_network
    network_join "${enter[@]}" taskset --cpu-list "$cpus" "${command[@]}"
    exit
  fi
  if [[ $shares_container ]]; then
    # shellcheck source=slurm_scripts/node/shared_container.sh
    source "${BASH_SOURCE[0]%/*}/shared_container.sh"
    run_in_shared_container "${enter[@]}" taskset --cpu-list "$cpus" "${command[@]}"
  fi
  if [[ $guest_shell ]]; then # The image may have no taskset.
    exec "${timer%/*}/guest" back "${timer%/*}/adjust" "cpus=$cpus" -- "${command[@]}"
  fi
  exec "${enter[@]}" taskset --cpu-list "$cpus" "${command[@]}"
}
