#!/bin/bash
# Usage: copies.sh FIRST COUNT COMMAND...
# Runs COUNT copies of a command on this node, numbered from FIRST. As under srun, one that fails ends the others.

if (($2 == 1)); then
  HPCC_STUDY_COPY=$1 exec "${@:3}"
fi

end_copies() {
  local running
  mapfile -t running < <(jobs -p)
  kill "${running[@]}" 2>/dev/null
  wait
  exit "$1"
}

trap 'end_copies 143' TERM INT
copies=()
for ((copy = $1; copy < $1 + $2; copy++)); do
  HPCC_STUDY_COPY=$copy "${@:3}" &
  copies+=("$!")
done

# `wait -n` misses a copy that ended before it was called, so each status is also asked for by its id.
while ((${#copies[@]})); do
  wait -n
  for number in "${!copies[@]}"; do
    if ! kill -0 "${copies[number]}" 2>/dev/null; then
      wait "${copies[number]}" || end_copies $?
      unset 'copies[number]'
    fi
  done
done
