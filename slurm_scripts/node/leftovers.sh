# shellcheck shell=bash
# Finds and ends the processes that a launch has left behind, such as a daemon or a FUSE helper.

# Every rank is marked twice, and its children inherit both marks. A daemon that clears its environment still has
# the limit on file locks, which Linux does not enforce. A container that a daemon starts still has the variable.
mark_rank() {
  export HPCC_STUDY_RANK_OF=$HPCC_STUDY_MARK
  ulimit -S -x "$HPCC_STUDY_MARK" 2>/dev/null
}

# Sets $leftovers to the names of the marked processes on this node, by process id.
find_leftovers() {
  local file pid stat limit
  leftovers=()
  printf -v limit '%-25s %s ' 'Max file locks' "$HPCC_STUDY_MARK"
  # shellcheck disable=SC2013 # These paths have no spaces.
  for file in $(LC_ALL=C grep -lsaF -e "$limit" -e "HPCC_STUDY_RANK_OF=$HPCC_STUDY_MARK" /proc/[0-9]*/{limits,environ}); do
    pid=${file//[^0-9]/}
    read -r stat <"/proc/$pid/stat" && [[ ${stat##*) } != Z* ]] || continue
    stat=${stat%)*}
    leftovers[pid]=${stat#*(}
  done 2>/dev/null
}

# Prints a line "left_behind" if there were such processes, and a line "stray" if they cannot be ended.
end_leftovers() {
  local try
  for try in {1..40}; do
    find_leftovers
    ((${#leftovers[@]})) || return 0
    # A runtime's helpers get half a second to end by themselves.
    ((try != 10)) || printf 'left_behind\t%s\n' "${leftovers[*]}"
    ((try < 10)) || kill -KILL "${!leftovers[@]}" 2>/dev/null
    sleep 0.05
  done
  printf 'stray\t%s\n' "${leftovers[*]}"
}
