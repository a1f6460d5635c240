#!/bin/bash
# Usage: pod_step.sh NODE COMMAND...: run a command in the current runtime's pod on a node, which counts from 0.
# It gets our folder and the launch's variables. They go by standard input, which no process list shows.
declare -a kubectl
eval "kubectl=($POD_KUBECTL)"
read -ra pods <<<"$POD_NAMES"
read -ra hosts <<<"$POD_HOSTS"
read -ra addresses <<<"$POD_ADDRESSES"
export HPCC_STUDY_HOST=${hosts[$1]} HPCC_STUDY_NODE_ADDRESS=${addresses[$1]} HPCC_STUDY_LIBRARY_PATH='' SLURM_PROCID=0

passed=()
for name in $(compgen -e); do
  for prefix in HPCC_STUDY_ OMP_ MKL_ SLURM_PROCID= SLURM_JOB_ID= $POD_VARIABLES; do
    [[ $name= != "$prefix"* ]] || passed+=("$name")
  done
done
exec "${kubectl[@]}" exec --stdin "${pods[$1]}" -- bash -s < <(
  declare -p "${passed[@]}"
  printf 'export HOME=/tmp TMPDIR=%q; cd %q || exit\n' "$HPCC_STUDY_TMP" "$PWD"
  printf '%q ' "${@:2}"
  echo '</dev/null; exit'
)
