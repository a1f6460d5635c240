# shellcheck shell=bash disable=SC2154
# What every job does. The job script sets: script, results, runs, nodes, node_tmp, max_output and set_launcher.

lib=$results/slurm_scripts/node
step_script=$lib/step.sh
export HPCC_STUDY_RESULTS=$results
export HPCC_STUDY_STORE=$node_tmp/hpcc-study-$UID
export HPCC_STUDY_TMP=$HPCC_STUDY_STORE/job-$SLURM_JOB_ID
# The path of a socket can have only 107 bytes. Unpacked images, which need the room, stay in $node_tmp.
((${#node_tmp} <= 32)) || HPCC_STUDY_TMP=/tmp/hpcc-study-$UID/job-$SLURM_JOB_ID
export HPCC_STUDY_MARK=$((10 ** 9 + SLURM_JOB_ID))
export SLURM_EXPORT_ENV=ALL
# The default PMIx barrier of some Slurm versions waits for no other node, and MPI_Init then crashes now and then.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}
# Inherited from a submitting shell, these would override the placement on the launcher's line.
unset SLURM_CPU_BIND SLURM_HINT SLURM_DISTRIBUTION SRUN_CPUS_PER_TASK OMP_PLACES GOMP_CPU_AFFINITY OMP_THREAD_LIMIT
unset SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK
# Module systems set this, and it would make the shell of every rank load them while it is timed.
unset BASH_ENV HPCC_STUDY_TURNS HPCC_STUDY_RECORDER HPCC_STUDY_SECRET_FILE

# shellcheck source=slurm_scripts/node/networks.sh
source "$lib/networks.sh" || exit
# shellcheck source=slurm_scripts/node/leftovers.sh
source "$lib/leftovers.sh" || exit
# shellcheck source=slurm_scripts/node/allowance.sh
source "$lib/allowance.sh" || exit
# shellcheck source=slurm_scripts/node/describe.sh
source "$lib/describe.sh" || exit
# shellcheck source=slurm_scripts/node/files.sh
source "$lib/files.sh" || exit
# shellcheck source=slurm_scripts/node/turns.sh
source "$lib/turns.sh" || exit
# shellcheck source=slurm_scripts/node/sustained.sh
source "$lib/sustained.sh" || exit
# shellcheck source=slurm_scripts/node/fixtures.sh
source "$lib/fixtures.sh" || exit
# shellcheck source=slurm_scripts/node/secrets.sh
source "$lib/secrets.sh" || exit

# Microseconds since the epoch, in $now. Bash 5 needs no new process for it.
clock() {
  now=${EPOCHREALTIME:-$(date +%s%6N)}
  now=${now//[^0-9]/}
}

stop_job() {
  echo "hpcc-study: $*" >&2
  exit 1
}

on_every_node() {
  if ((nodes == 1)); then
    bash "$lib/node.sh" "$@" "${runtimes[@]}"
  else
    # Without --overlap, this would wait for a step that a failed launcher has left behind.
    srun --overlap --nodes="$nodes" --ntasks="$nodes" --ntasks-per-node=1 --whole --cpu-bind=none --mpi=none \
      bash "$lib/node.sh" "$@" "${runtimes[@]}"
  fi </dev/null
}

# node/pods.sh replaces these, and on_every_node. Here the job's own process is on the first node, and sees its files.
on_first_node() { "$@"; }
clear_this_node() { bash "$lib/node.sh" down "${runtimes[@]}"; }
job_namespaces() { readlink /proc/self/ns/*; }
send_launch() { :; }
fetch_launch() { :; }

# Slurm starts no new step in a job that is being ended, so only this node can be cleared.
interrupted() {
  trap '' TERM INT
  trap - EXIT
  if [[ ${child:-} ]]; then
    kill -KILL "$watcher" 2>/dev/null
    kill "$child"
    wait "$child"
  fi
  end_keepers
  mask_secrets "${folders[@]}" "$results/logs/$SLURM_JOB_ID".*
  if is_out_of_time; then
    echo "hpcc-study: the job has used its part of the budget${folders[0]:+, so a block of $name is cut off}" >&2
    for folder in "${folders[@]}"; do
      if [[ -d $folder ]]; then printf 'cut_off\tyes\n' >>"$folder/launch.txt"; fi
    done
    end_job
    exit 0
  fi
  stop_relays
  stop_fixtures
  stop_networks
  clear_this_node
  stop_clock used_us
  stop_job "the job was ended by a signal"
}

end_job() {
  stop_relays
  stop_fixtures
  stop_networks
  on_every_node down
  mask_secrets "$results/logs/$SLURM_JOB_ID".*
  stop_clock "${1:-used_us}"
}

# start_job RUNTIME...: make every node ready for these runtimes before anything is timed.
start_job() {
  runtimes=("$@")
  for runtime; do
    [[ -r $results/slurm_scripts/runtimes/$runtime.sh ]] ||
      stop_job "$runtime is not built: run 'hpcc-study build' with this study, site and folder first"
  done
  load_secrets
  mkdir -p "$runs" "$results/logs" || stop_job "cannot write in $results"
  # Nothing ever arrives on this pipe, so reading it with a time limit is a pause that starts no process.
  exec {silence}<> <(:)
  folders=()
  trap interrupted TERM INT
  trap 'if (($?)); then end_job; else end_job ended_us; fi' EXIT
  start_clock
  start_networks
  start_fixtures
  HPCC_STUDY_SECRETS=$(secrets_for_nodes) on_every_node up >"$results/logs/$SLURM_JOB_ID.nodes" ||
    stop_job "the nodes could not be prepared"
  unset HPCC_STUDY_SEALED
  # MPI keeps its session files here, where every runtime can see them. Under srun they would go to Slurm's TmpFS.
  export TMPDIR=$HPCC_STUDY_TMP SLURM_PMIX_TMPDIR=$HPCC_STUDY_TMP
  export HPCC_STUDY_LIBRARY_PATH=${LD_LIBRARY_PATH:-}
}

# cell NAME KIND PPN THREADS STEP_CPUS MASKS YIELD LIMIT OUTPUT PROGRAM [ARGUMENT...]: what the next launches run.
# shellcheck disable=SC2034
cell() {
  name=$1 kind=$2 ppn=$3 threads=$4 step_cpus=$5 masks=$6 limit=$8 output=$9 rounds=1 ranks=$((nodes * $3))
  local benchmark=${name#warm-up-}
  export HPCC_STUDY_KIND=$kind HPCC_STUDY_BENCHMARK=${benchmark%-n*-p*-t*-s*}
  unset HPCC_STUDY_APPLICATION files
  [[ ! ${yield_variable:-} ]] || export "$yield_variable=$7"
  program=("${@:10}") roles=''
}

# role NAME NODE READY timed|helps PROGRAM [ARGUMENT...]: one of the current cell's roles. See roles.sh.
role() { roles+=$(printf '%q ' role "$@")$'\n'; }

oversized_output() {
  find . -maxdepth 1 -size "+${max_output}c" \( -name output.log -o -name "$output" -o -name 'launch-*-*.log' \) "$@"
}

# End a launch that prints without end, before it fills the disk.
watch_output() {
  until read -r -t 2 -u "$silence" || [[ $(oversized_output) ]]; do
    kill -0 "$child" 2>/dev/null || return
  done
  printf 'too_much_output\t%s\n' "$max_output" >>launch.txt
  kill "$child"
}

# end_what_is_left STATUS: sets $found to what the nodes say of the processes that they ended.
end_what_is_left() {
  if (($1)); then
    found=$(on_every_node clear)
  elif ((nodes > 1)); then
    found=$(on_every_node leftovers)
  elif find_leftovers && ((${#leftovers[@]})); then
    found=$(end_leftovers)
  fi
}

# Nothing that one launch started may run during the next. $1 is the launch's exit status.
clean_up_after_launch() {
  local found
  end_what_is_left "$1"
  stray=''
  [[ ${found:-} ]] || return 0
  echo "$found" >>launch.txt
  [[ $found != *stray$'\t'* ]] || stray=${PWD##*/}
}

# prepare_launch FOLDER RUNTIME: enter the folder, fill it, and set $launcher. It fails if its network or a fixture does.
# shellcheck disable=SC2034
prepare_launch() {
  local input mounted=() read_only=() tether='' identity='' spec=''
  cd "$1" || stop_job "cannot enter $1"
  for input in "$results/hpcc_configs/$name".*; do
    [[ ! -e $input ]] || cp "$input" "${input##*/"$name".}" || stop_job "cannot write in $1"
    [[ ! -e $input ]] || link_secret_input "${input##*/"$name".}" || stop_job "cannot write in $1"
  done
  give_files
  if [[ $name != warm-up-* ]]; then
    { read -r identity && read -r spec; } <"$results/slurm_scripts/specs/$name-$2.txt" ||
      stop_job "the launch has no spec: run 'hpcc-study build' with this study, site and folder"
    echo "$spec" >launch-spec.json || stop_job "cannot write in $1"
  fi
  # shellcheck source=/dev/null
  source "$results/slurm_scripts/runtimes/$2.sh" job
  set_launcher "$2"
  [[ $kind != roles ]] || launcher=(bash "$lib/roles.sh" "$step_script" "$roles")
  fill_launcher
  ask_for_description "$2"
  export HPCC_STUDY_STEP=$((${HPCC_STUDY_STEP:-0} + 1))
  clock
  printf 'identity\t%s\njob_id\t%s\nnodelist\t%s\nlimit_s\t%s\nstarted_us\t%s\n' \
    "$identity" "$SLURM_JOB_ID" "$SLURM_JOB_NODELIST" "$limit" "$now" >launch.txt || stop_job "cannot write in $1"
  note_hosts_program "$2"
  [[ ! ${stray:-} ]] || printf 'disturbed_by\t%s\n' "$stray" >>launch.txt
  if [[ $network ]]; then
    printf 'network\t%s\n' "${network%-*}" >>launch.txt
    if ! note_counters before; then
      printf 'network_problem\t%s\n' "${network_problem[$network]:-}" >>launch.txt
      return 1
    fi
  fi
  set_up_fixtures "$2"
}

# start_launcher RUNTIME LIMIT: sets $child. A limit of 0 is none.
start_launcher() {
  # The launcher is marked as its ranks are, since its daemons can outlive it too.
  HPCC_STUDY_RANK_OF=$HPCC_STUDY_MARK timeout --foreground --kill-after=10 "$2" "${launcher[@]}" "${launcher_flags[@]}" \
    bash "$lib/rank.sh" "$1" "$ppn" "$threads" "$masks" "${program[@]/#/+}" >output.log 2>&1 </dev/null {silence}<&- &
  child=$!
}

# launch FOLDER RUNTIME [WHY_WHOLE]: one timed launch. Whatever happens to it, the job goes on.
launch() {
  local status began took launcher launcher_flags=() network=''
  prepare_launch "$1" "$2" || return 0
  [[ ! ${3:-} ]] || printf 'without_turns\t%s\n' "$3" >>launch.txt
  send_launch
  clock
  began=$now
  start_launcher "$2" "$limit"
  watch_output &
  watcher=$!
  disown "$watcher"
  wait "$child"
  status=$?
  clock
  took=$((now - began + fixtures_us)) child=
  kill -KILL "$watcher" 2>/dev/null
  take_down_fixtures
  took=$((took + fixtures_us))
  fetch_launch "$status"

  # The counters come before the exit status, as that marks the launch as ended.
  [[ ! $network ]] || { note_counters after && ((status == 0)) && note_setup "$2"; }
  hide_secrets
  note_changed_files
  note_description "$2"
  ((status == 0)) || oversized_output -exec truncate --size=1M {} +
  printf 'wall_us\t%s\nexit\t%s\n' "$took" "$status" >>launch.txt || stop_job "cannot write in $1"
  clean_up_after_launch "$status"
}

# warm_up: one discarded launch of the current cell under each runtime.
warm_up() {
  local runtime folder=$results/logs/$SLURM_JOB_ID.warm-up
  for runtime in "${runtimes[@]}"; do
    mkdir "$folder" || stop_job "cannot write in $results/logs"
    launch "$folder" "$runtime"
    echo "warm-up $runtime: $(tr '\t\n' '= ' <launch.txt)"
    cd "$results" && rm -rf "$folder"
  done
}

# Sets $folders for the launches of $order in block $1. They share the first attempt number that has no folder.
name_folders() {
  local folder suffix='' attempt
  for ((attempt = 1; ; attempt++)); do
    ((attempt == 1)) || suffix=@$attempt
    folders=()
    for folder in "${order[@]}"; do folders+=("$runs/$name-b$1-$folder$suffix"); done
    for folder in "${folders[@]}"; do [[ ! -e $folder ]] || continue 2; done
    return
  done
}

# block NUMBER RUNTIME...: the current cell under each runtime, in this order.
block() {
  local slot began problem='' order=("${@:2}")
  ((${blocks_begun:=0})) || note_time ready_us
  blocks_begun=1
  has_time "${block_took[$name]:-0}" || return 0
  began=$now
  name_folders "$1"
  if [[ $rounds == 1 ]] || ! block_in_turns; then
    name_folders "$1"
    for slot in "${!order[@]}"; do
      mkdir "${folders[slot]}" || stop_job "cannot make a launch's folder"
      launch "${folders[slot]}" "${order[slot]}" "$problem"
    done
  fi
  folders=()
  printf 'block\t%s\n' "$name-b$1" >>"$time_log"
  note_time used_us
  block_took[$name]=$((now - began))
}
