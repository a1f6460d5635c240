# shellcheck shell=bash disable=SC2034,SC2154
# The job's side of its runtimes' fixtures, which are set up around each launch. That time counts in its launch cost.

# shellcheck source=slurm_scripts/node/fixture.sh
source "$lib/fixture.sh" || exit
declare -A has_fixtures served holder_step holder_orders holder_answers
servers=()

# A library that a runtime preloads gets a secret that only the job's nodes know.
share_secret() {
  local sealed
  sealed=$(key=([secret]=$(new_key)) && seal_keys "$nodes" 2>/dev/null) || return 0
  export HPCC_STUDY_SEALED=$sealed HPCC_STUDY_MUNGE=${munge[*]} HPCC_STUDY_SECRET_FILE=$HPCC_STUDY_TMP/secret
}

# Runtimes that name the same fixture share what it serves.
start_fixtures() {
  local runtime number fixture fixtures fixture_builds fixture_path wants_secret='' from network tether
  munge=()
  for runtime in "${runtimes[@]}"; do
    fixtures=()
    # shellcheck source=/dev/null
    source "$results/slurm_scripts/runtimes/$runtime.sh" job
    for number in "${!fixtures[@]}"; do
      has_fixtures[$runtime]=yes fixture=${fixtures[number]}
      [[ ! ${served[$fixture]+set} ]] || continue
      exec {from}< <(trap - EXIT TERM INT && load_fixtures "$runtime" && call_fixture "$number" fixture_serve 2>&1 </dev/null)
      servers+=($!)
      read -r -t 120 -u "$from" "served[$fixture]" || served[$fixture]=''
    done
  done
  [[ $step_script == "$lib/step.sh" ]] || return 0 # Pods have no MUNGE.
  [[ ! $wants_secret && ${#has_fixtures[@]} == 0 ]] || ((nodes == 1)) || find_munge
  [[ ! $wants_secret ]] || share_secret
}

# Sets $answers. On a failure, $problem says why.
hear_holders() {
  local kind text
  answers=()
  while ((${#answers[@]} < nodes)); do
    read -r -t 300 -u "${holder_answers[$PWD]}" kind text ||
      kind=failed text="its step ended or gave no answer; see logs/$SLURM_JOB_ID.log"
    [[ $kind != ok ]] || answers+=("$text")
    [[ $kind != failed ]] || { problem=$text && return 1; }
  done
}

start_holders() {
  local pipes orders replies step=()
  pipes=$(mktemp -d) || stop_job "cannot make a temporary folder"
  mkfifo "$pipes"/{orders,answers} || stop_job "cannot make pipes in $pipes"
  ((nodes == 1)) || step=(srun --overlap --nodes="$nodes" --ntasks="$nodes" --ntasks-per-node=1 --whole --cpu-bind=none
    --mpi=none --wait=0 --input=all)
  SLURM_NODEID=0 "${step[@]}" bash "$lib/holder.sh" "$1" "${munge[@]}" <"$pipes/orders" >"$pipes/answers" &
  holder_step[$PWD]=$!
  exec {orders}<>"$pipes/orders" {replies}<"$pipes/answers"
  rm -r "$pipes"
  holder_orders[$PWD]=$orders holder_answers[$PWD]=$replies
}

# with_keys RUNTIME FUNCTION...: calls them in a subshell. It replaces $keys, or sets $problem.
with_keys() {
  local said function
  said=$(exec 3>&1 >&2 2>&3 && load_fixtures "$1" && take_keys "$keys" && steps=$PWD/extra.txt && note_step &&
    for function in "${@:2}"; do each_fixture "$function"; done && printf '\nkeys %s' "$(print_keys)" >&3) &&
    keys=${said##*$'\n'keys } && return
  problem=$(echo "$said" | tail -n 2 | tr '\n' ' ')
  return 1
}

# set_up_fixtures RUNTIME, in the launch's folder. Sets $fixtures_us. It fails if the launch cannot run.
set_up_fixtures() {
  local keys='' problem='' began steps=$PWD/extra.txt step_began
  fixtures_us=0
  unset HPCC_STUDY_HOLDERS
  [[ ${has_fixtures[$1]:-} ]] || return 0
  if with_keys "$1" fixture_prepare fixture_submit && clock && began=$now && with_keys "$1" fixture_admit; then
    note_step
    start_holders "$1"
    if ! problem=$( (take_keys "$keys" && seal_keys "$nodes") 2>&1 >&"${holder_orders[$PWD]}"); then
      :
    elif hear_holders; then
      export HPCC_STUDY_HOLDERS=${answers[*]}
      note_step mount
      fixtures_us=$((step_began - began))
      echo prove >&"${holder_orders[$PWD]}"
      hear_holders && return
    fi
  fi
  printf 'fixture_problem\t%s\n' "${problem//$'\t'/ }" >>launch.txt
  take_down_fixtures
  return 1
}

# In the launch's folder. Sets $fixtures_us.
take_down_fixtures() {
  local orders=${holder_orders[$PWD]:-} replies=${holder_answers[$PWD]:-} steps=$PWD/extra.txt step_began began problem
  local reply unused=0
  fixtures_us=0
  if [[ $orders ]]; then
    note_step
    began=$step_began
    # A holder that still waits for its keys takes the first line for them, and fails.
    for ((problem = 0; problem < nodes; problem++)); do echo "$problem"; done >&"$orders"
    echo down >&"$orders"
    while read -r -t 60 -u "$replies" reply; do [[ $reply != unused ]] || unused=$((unused + 1)); done
    ((unused < nodes)) || printf 'unused_volume\tdata\n' >>launch.txt
    kill "${holder_step[$PWD]}" 2>/dev/null
    exec {orders}>&- {replies}<&-
    unset 'holder_step[$PWD]' 'holder_orders[$PWD]' 'holder_answers[$PWD]'
    note_step clear
    fixtures_us=$((step_began - began))
  fi
  [[ -e launch-volume ]] || return 0
  [[ $(stat --format=%Y data) == 0 ]] ||
    printf 'fixture_problem\t%s\n' "the program wrote in the plain folder 'data': its runtime hides the mount there" >>launch.txt
  rm -rf launch-volume data
}

stop_fixtures() {
  local folder
  for folder in "${!holder_step[@]}"; do cd "$folder" && take_down_fixtures; done
  kill "${holder_step[@]}" "${servers[@]}" 2>/dev/null
  servers=()
}
