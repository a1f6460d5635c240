# shellcheck shell=bash
# Runs a rank of a runtime that has one container a node. node/runtime.sh has set these:
declare -g ppn place container

# The node's first rank starts the container, and stops it once all have left. So both count in the launch's time, as
# they do with a tool that shares a container by itself.
own_container() {
  local stem=$HPCC_STUDY_TMP/$container status=125
  if node_start >/dev/null </dev/null 9>&-; then
    echo up >"$stem.state"
    "$@"
    status=$?
  else
    echo failed >"$stem.state"
  fi
  # After a failure the others may be waiting for this rank, and the launcher ends them only once it has ended.
  if ((status == 0)); then
    exec 7>>"$stem.ranks"
    until (($(wc -l <"$stem.ranks") + 1 >= ppn)); do sleep 0.01; done
    flock 7
  fi
  node_stop >/dev/null </dev/null 7>&- 9>&-
  exit "$status"
}

# Each other rank adds a line to a file, and holds a lock on it for as long as it is inside.
join_container() {
  local stem=$HPCC_STUDY_TMP/$container
  exec 7>>"$stem.ranks" && flock --shared 7 && echo >&7 || exit
  until [[ -s $stem.state ]]; do sleep 0.01; done
  [[ $(<"$stem.state") == up ]] || exit 125
  "$@" 7>&-
  exit
}

# run_in_shared_container COMMAND...
run_in_shared_container() {
  if declare -F node_start >/dev/null; then
    if ((place == 0)); then own_container "$@"; else join_container "$@"; fi
  fi
  # A tool tells one launch's container from another's by the parent of its ranks. A lone rank's may be the job itself.
  if ((ppn > 1)); then exec "$@"; fi
  "$@"
  exit
}
