#!/bin/bash
# Runs the functions of fixtures that belong to the job's first node. Keys pass only through pipes.
# Usage: fixture_calls.sh serve RUNTIME NUMBER      run fixture_serve of one fixture, until it is ended
#        fixture_calls.sh call RUNTIME FUNCTION...  read the keys and what is served, call these, and print the keys
#        fixture_calls.sh seal [MUNGE_OPTION]       read the keys, and print a line for each node
#        fixture_calls.sh find-munge                print the option that reaches the MUNGE daemon
# After a failure, the last lines of standard output say why.
# shellcheck disable=SC2034

# shellcheck source=slurm_scripts/node/fixture.sh
source "${BASH_SOURCE[0]%/*}/fixture.sh"

case $1 in
serve)
  load_fixtures "$2"
  call_fixture "$3" fixture_serve 2>&1
  ;;
call)
  exec 3>&1 >&2 2>&3
  load_fixtures "$2"
  IFS= read -r line
  take_keys "$line"
  while read -r name line; do served[$name]=$line; done
  steps=$PWD/extra.txt
  note_step ''
  for function in "${@:3}"; do each_fixture "$function" </dev/null; done
  printf '\n%s\n' "$(print_keys)" >&3
  ;;
seal)
  exec 2>&1
  munge=("${@:2}")
  IFS= read -r line
  take_keys "$line"
  seal_keys "$HPCC_STUDY_NODES"
  ;;
find-munge)
  find_munge
  if ((${#munge[@]})); then printf '%s\n' "${munge[@]}"; fi
  ;;
esac
