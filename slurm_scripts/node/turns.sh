# shellcheck shell=bash disable=SC2154
# Runs a block whose launches live together and take turns. A relay on each node wakes one launch at a time:
# runners/native/relay/relay.c lists its commands. The relays and the launches report on one pipe, $events.

declare -A given_up_in_cell
given_up_in_a_row=0 block_serial=0 keepers=()

# rounds COUNT|auto PERMILLE: the current cell's launches take turns. A waiting launch may use PERMILLE thousandths
# of a core.
rounds() { rounds=$1 permille=$2; }

start_relays() {
  local pipes step=()
  pipes=$(mktemp -d) || stop_job "cannot make a temporary folder"
  mkfifo "$pipes"/{orders,events} || stop_job "cannot make pipes in $pipes"
  exec {orders}<>"$pipes/orders" {events}<>"$pipes/events"
  rm -r "$pipes"
  # This is srun's --overlap, which also reaches the srun that an mpirun starts.
  export SLURM_OVERLAP=1
  ((nodes == 1)) || step=(srun --nodes="$nodes" --ntasks="$nodes" --ntasks-per-node=1 --whole --cpu-bind=none
    --mpi=none --kill-on-bad-exit --wait=0 --input=all)
  {
    "${step[@]}" "$relay" "$HPCC_STUDY_TMP"
    echo lost
  } <&"$orders" >&"$events" &
  relays=$!
}

stop_relays() {
  [[ ${relays:-} ]] || return 0
  echo quit >&"$orders"
  relays=''
}

# await opened|asleep|ended LAUNCH: wait for that from every node. On a failure, $problem says what happened.
await() {
  local kind serial slot more percent process left=$nodes deadline=$((SECONDS + limit))
  while ((left)); do
    if ! read -r -t 2 -u "$events" kind serial slot more percent process; then
      [[ ! $(cd "${folders[$2]}" && oversized_output) ]] || problem="${order[$2]} printed without end"
      ((SECONDS <= deadline)) || problem="${order[$2]} gave no sign for $limit s"
    elif [[ $kind == lost ]]; then
      problem="the step that passes the turns on has ended; see logs/$SLURM_JOB_ID.log" relays=''
    elif [[ $serial != "$block_serial" ]]; then
      continue
    elif [[ $kind == ended ]]; then
      statuses[slot]=$more
      [[ $1 != ended || $slot != "$2" ]] || return 0
      problem="${order[slot]} ended with exit status $more"
      ((more)) || problem="${order[slot]} did not wait for its turn: its program has no rounds, or cannot see {tmp}"
      # The timer leaves this file when the next round would not start from the same files. That is no crash.
      if ((more)) && [[ -s ${folders[slot]}/launch-no-turns.txt ]]; then
        problem="${order[slot]} $(<"${folders[slot]}/launch-no-turns.txt")" statuses[slot]=0
      fi
    elif [[ $more == -1 ]]; then
      problem="the daemon $process used $percent% of a core in every turn"
    elif [[ $more ]]; then
      problem="${order[more]} used $percent% of a core while it waited ($process)"
    elif [[ $kind == "$1" && $slot == "$2" ]]; then
      left=$((left - 1))
    fi
    [[ ! $problem ]] || return 1
  done
}

# Start the launch number $1, and wait until it sleeps.
# shellcheck disable=SC2034
start_in_turns() {
  local began launcher launcher_flags=() network=''
  mkdir "${folders[$1]}" || stop_job "cannot make a launch's folder"
  if ! prepare_launch "${folders[$1]}" "${order[$1]}"; then
    problem="the network or a fixture of ${order[$1]} failed"
    return 1
  fi
  networks[$1]=$network
  echo "open $1" >&"$orders"
  await opened "$1" || return
  clock
  began=$now
  {
    trap 'kill "$child"; wait "$child"' TERM
    # Each turn has the time limit of a launch, which `await` enforces.
    HPCC_STUDY_TURNS=$HPCC_STUDY_TMP/turns-$1 start_launcher "${order[$1]}" 0 {orders}<&- {events}<&-
    wait "$child"
    echo "ended $block_serial $1 $?" >&"$events"
  } &
  keepers[$1]=$!
  await asleep "$1" || return
  clock
  outside[$1]=$((now - began + fixtures_us)) starting=$((starting + now - began + fixtures_us))
  count_traffic after "$1"
}

# Runtimes can share a network, so its counters are read only around what one launch does.
count_traffic() {
  local network=${networks[$2]}
  [[ ! $network ]] || { cd "${folders[$2]}" && note_counters "$1"; }
  return 0
}

# wake LAUNCH [SUSTAINED_ROUNDS]: wait until it sleeps again. That takes ${last_turn[LAUNCH]}, and ends $now.
wake() {
  local began
  clock
  began=$now
  echo "turn $1 ${2:-0}" >&"$orders"
  await asleep "$1" || return
  clock
  last_turn[$1]=$((now - began)) inside[$1]=$((inside[$1] + now - began))
}

take_turn() {
  ((round > 1)) || count_traffic before "$1"
  wake "$1" || return
  turn_times[$1]+=" $((now - last_turn[$1]))" in_turns=$((in_turns + last_turn[$1]))
  ((round > 1)) || count_traffic after "$1"
}

# Whether to run another round after number $round. In a pilot, the rounds' cost decides: they go on until they have
# taken twice as long as starting the launches. There are at least four unless they are costly, and one is enough where
# that start costs next to nothing.
wants_round() {
  ((round < 2)) || has_time $((starting + 2 * in_turns / round)) || return
  if [[ $rounds != auto ]]; then
    ((round < rounds))
  elif ((round == 1)); then
    ((in_turns < 20 * starting))
  else
    ((round < 4 && (in_turns < round * starting || starting + in_turns < pace))) ||
      ((round < 200 && in_turns < 2 * starting && starting + in_turns < pace))
  fi
}

end_in_turns() {
  local began network=${networks[$1]}
  count_traffic before "$1"
  clock
  began=$now
  echo "close $1" >&"$orders"
  await ended "$1" || return
  clock
  cd "${folders[$1]}" && take_down_fixtures
  outside[$1]=$((outside[$1] + now - began + fixtures_us))
  count_traffic after "$1"
  [[ ! $network ]] || ((statuses[$1])) || note_setup "${order[$1]}"
}

run_turns() {
  local slot round=0 slots=("${!order[@]}") cycle starting=0 in_turns=0
  read -ra cycle <<<"${turn_orders[${#order[@]}]}"
  [[ ${relays:-} ]] || start_relays
  echo "block $((++block_serial)) $ppn $permille" >&"$orders"
  for slot in "${!order[@]}"; do start_in_turns "$slot" || return; done
  while ((round == 0)) || wants_round; do
    if ((round == 1)); then run_sustained || return; fi
    round=$((round + 1))
    # The first round is judged apart, so it has the block's own order, and the cycle begins after it.
    ((round == 1)) || IFS=, read -ra slots <<<"${cycle[(round - 2) % ${#cycle[@]}]}"
    for slot in "${slots[@]}"; do take_turn "$slot" || return; done
  done
  for slot in "${!order[@]}"; do end_in_turns "$slot" || return; done
}

end_keepers() {
  ((${#keepers[@]})) || return 0
  kill "${keepers[@]}" 2>/dev/null
  wait "${keepers[@]}"
  keepers=()
}

# block_in_turns: the launches of $order, in $folders. It fails if they must run whole, and $problem says why.
block_in_turns() {
  local slot failed=0 networks=() statuses=() outside=() inside=() turn_times=()
  # shellcheck disable=SC2034 # sustained.sh uses them.
  local last_turn=() sustained_began=() sustained_us=() sustained_rounds=0
  if ((given_up_in_a_row >= 3 || ${given_up_in_cell[$name]:-0} >= 2)); then
    problem=$last_problem
    return 1
  fi
  problem=''
  if ! run_turns; then
    end_keepers
    last_problem=$problem given_up_in_a_row=$((given_up_in_a_row + 1))
    given_up_in_cell[$name]=$((${given_up_in_cell[$name]:-0} + 1))
    for slot in "${!order[@]}"; do
      cd "${folders[slot]}" 2>/dev/null || continue
      take_down_fixtures
      oversized_output -exec truncate --size=1M {} +
      hide_secrets
      printf 'gave_up_turns\t%s\n' "$problem" >>launch.txt
      if ((${statuses[slot]:-0})); then printf 'crashed\t%s\n' "${statuses[slot]}" >>launch.txt; fi
    done
    clean_up_after_launch 1
    return 1
  fi
  keepers=() given_up_in_a_row=0 given_up_in_cell[$name]=0
  for slot in "${!order[@]}"; do
    cd "${folders[slot]}" || stop_job "cannot enter ${folders[slot]}"
    hide_secrets
    note_changed_files
    note_description "${order[slot]}"
    note_sustained "$slot"
    printf 'turns_started_us\t%s\nturns_us\t%s\nwall_us\t%s\nexit\t%s\n' "${turn_times[slot]# }" "${inside[slot]}" \
      $((outside[slot] + inside[slot])) "${statuses[slot]}" >>launch.txt || stop_job "cannot write in $PWD"
    failed=$((failed || statuses[slot]))
  done
  clean_up_after_launch "$failed"
}
