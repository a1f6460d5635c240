# shellcheck shell=bash disable=SC2154
# After its first round, each launch of a block in turns can run many rounds without sleeping. That shows what short
# turns hide, such as a CPU quota that refills between them.

sustained_goal=0
most_sustained_rounds=2000 # MAX_ROUNDS in runners/native/record/turns.h has room for these.
long_round=2000000         # microseconds: a round that takes so long is sustained by itself

# sustain MILLISECONDS: how long the launches of the next blocks are to run without sleeping. 0 is not at all.
sustain() { sustained_goal=$(($1 * 1000)); }

# Set $shortest and $longest from the launches' last turns.
compare_last_turns() {
  local took
  shortest=${last_turn[0]} longest=0
  for took in "${last_turn[@]}"; do
    shortest=$((took < shortest ? took : shortest)) longest=$((took > longest ? took : longest))
  done
}

# Give each launch one long turn, all with the same number of rounds. A first round is cold, so that number can prove
# too small, and a longer turn follows then. A very slow runtime shortens it, as it would use up the job's time.
run_sustained() {
  local slot shortest longest pace count=1 limit=$((limit + 60))
  compare_last_turns
  if ((sustained_goal == 0 || shortest >= long_round)); then return 0; fi
  while ((sustained_rounds < most_sustained_rounds)); do
    pace=$((shortest > longest / 8 ? shortest : longest / 8))
    count=$(((count * sustained_goal + pace - 1) / pace))
    count=$((sustained_rounds + count > most_sustained_rounds ? most_sustained_rounds - sustained_rounds : count))
    for slot in "${!order[@]}"; do
      wake "$slot" "$count" || return
      sustained_began[slot]=${sustained_began[slot]:-$((now - last_turn[slot]))}
      sustained_us[slot]=$((sustained_us[slot] + last_turn[slot]))
    done
    sustained_rounds=$((sustained_rounds + count))
    compare_last_turns
    if ((3 * shortest >= 2 * sustained_goal || longest >= 5 * sustained_goal)); then break; fi
  done
}

# note_sustained LAUNCH, in its folder
note_sustained() {
  if ((sustained_rounds == 0)); then return 0; fi
  printf 'sustained_rounds\t%s\nsustained_started_us\t%s\nsustained_us\t%s\n' \
    "$sustained_rounds" "${sustained_began[$1]}" "${sustained_us[$1]}" >>launch.txt
}
