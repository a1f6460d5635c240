# shellcheck shell=bash disable=SC2154
# Logs how long the job has run, and keeps it within its part of a budget. The job script may set $allowances.

time_log=$results/logs/$SLURM_JOB_ID.time
reserve=4 # seconds, in which to end a launch and clear the nodes
declare -A block_took

note_time() {
  clock
  printf '%s\t%s\n' "$1" $((now - job_began)) >>"$time_log"
}

start_clock() {
  clock
  job_began=$((now - SECONDS * 1000000)) # Loading the modules counts too.
  printf 'script\t%s\ntask\t%s\nnodes\t%s\n' "$script" "${SLURM_ARRAY_TASK_ID:-0}" "$nodes" >"$time_log"
  note_time used_us
  allowance=${allowances[${SLURM_ARRAY_TASK_ID:-0}]:-}
  [[ $allowance ]] || return 0
  # Slurm's own time limit is in whole minutes. The plain id of an array's last task would cancel the whole array.
  {
    read -r -t $((allowance > reserve + SECONDS ? allowance - reserve - SECONDS : 0)) -u "$silence"
    note_time out_of_time_us
    kill -TERM $$
    read -r -t $((reserve - 1)) -u "$silence"
    scancel "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_JOB_ID:+_$SLURM_ARRAY_TASK_ID}"
  } &
  watchdog=$!
  disown "$watchdog"
}

stop_clock() {
  [[ ! ${watchdog:-} ]] || kill -KILL "$watchdog" 2>/dev/null
  note_time "$1"
}

is_out_of_time() { grep -qs ^out_of_time_us "$time_log"; }

# has_time MICROSECONDS
has_time() {
  [[ ${allowance:-} ]] || return 0
  clock
  ((now + $1 < job_began + (allowance - reserve) * 1000000))
}

# expect MILLISECONDS: how long a block of the current cell takes. One that would not end in time is left out.
# shellcheck disable=SC2034
expect() { block_took[$name]=$(($1 * 1000)); }
