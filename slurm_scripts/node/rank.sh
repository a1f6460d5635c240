#!/bin/bash
# Usage: rank.sh RUNTIME PPN THREADS MASKS +PROGRAM [+ARGUMENT...]
# Pins one rank, then becomes the runtime, so that binding never depends on a launcher's defaults.
#
# MASKS holds a range FIRST-LAST for each rank, and repeats if there are more ranks. The ranges count
# the node's hardware threads socket by socket and core by core; node.sh has listed their real numbers.
# The program and each argument come with a + before them, as a launcher would take words such as `:` and `--mca` for its own.

# Under mpirun, Slurm's variable numbers the launcher's daemons, so the MPI's own variables come first.
for variable in ${HPCC_STUDY_RANK_VARIABLES:-} HPCC_STUDY_COPY SLURM_PROCID; do
  rank=${!variable} && [[ $rank ]] && break
done
# Hydra 4.3 leaves each rank copies of the pipes on whose end it waits. A runtime's daemon can outlive the rank with them.
if [[ ${PMI_FD:-}${PMI_PORT:-} ]]; then
  for descriptor in /proc/self/fd/*; do
    number=${descriptor##*/}
    if ((number > 2)) && [[ -p $descriptor && $number != "${PMI_FD:-}" ]]; then exec {number}>&-; fi
  done
fi
# shellcheck disable=SC2034
ppn=$2 place=$((rank % $2))
read -ra masks <<<"$4"
mask=${masks[${HPCC_STUDY_PLACE:-$rank} % ${#masks[@]}]}
read -ra node_cpus <"$HPCC_STUDY_TMP/cpus" || exit
if ((${mask#*-} >= ${#node_cpus[@]})); then
  echo "hpcc-study: this job has only ${#node_cpus[@]} CPUs a node; correct the node shape in the site file" >&2
  exit 1
fi
printf -v cpus '%s,' "${node_cpus[@]:${mask%-*}:${mask#*-} - ${mask%-*} + 1}"
cpus=${cpus%,}

read -r HPCC_STUDY_NODE </proc/sys/kernel/hostname
if [[ ${HPCC_STUDY_ROLE:-} && ! ${HPCC_STUDY_NODE_ADDRESS:-} ]]; then
  read -r HPCC_STUDY_NODE_ADDRESS _ < <(getent ahostsv4 "$HPCC_STUDY_NODE")
  export HPCC_STUDY_NODE_ADDRESS
fi
export HPCC_STUDY_NODE=${HPCC_STUDY_HOST:-$HPCC_STUDY_NODE} HPCC_STUDY_CPUS=$cpus HPCC_STUDY_PPN=$2 HPCC_STUDY_RANK=$rank
read -r HPCC_STUDY_NODE_ROOT <"$HPCC_STUDY_TMP/node-root"
export HPCC_STUDY_NODE_ROOT

# shellcheck source=slurm_scripts/node/runtime.sh
source "${BASH_SOURCE[0]%/*}/runtime.sh"
mark_rank
ulimit -S -c 0 # A core file would fill the results folder, and holds the environment with its secrets.
load_runtime "$1"
if [[ -e $HPCC_STUDY_TMP/$ready_as.choice ]]; then
  # shellcheck source=/dev/null
  source "$HPCC_STUDY_TMP/$ready_as.choice"
fi
if ((${#fixtures[@]})); then
  # shellcheck source=slurm_scripts/node/fixture.sh
  source "${BASH_SOURCE[0]%/*}/fixture.sh"
  join_fixtures
fi
# Such a kernel numbers the CPUs that it was started on from 0, so a rank can prove only how many it has.
if [[ $has_own_kernel ]]; then HPCC_STUDY_CPUS=0-$((${mask#*-} - ${mask%-*})); fi
restore_library_path
set_threads "$3"
if [[ ${HPCC_STUDY_GPU_USE:-} ]]; then log_nccl; fi
if [[ ${HPCC_STUDY_GPU_USE:-} == own ]]; then take_own_gpu; fi
read -ra own_state </proc/self/stat
export HPCC_STUDY_ROOT="$$ ${own_state[21]}" HPCC_STUDY_IMAGE_FORM=none
[[ ! $image ]] || HPCC_STUDY_IMAGE_FORM=unpacked
[[ $image != *.sif ]] || HPCC_STUDY_IMAGE_FORM='mounted from its file'
! declare -F vary >/dev/null || vary "${HPCC_STUDY_BENCHMARK:-}"
# shellcheck source=/dev/null
[[ ! -e $HPCC_STUDY_TMP/$ready_as.modules ]] || source "$HPCC_STUDY_TMP/$ready_as.modules"

# The suite's MPI programs record themselves. The timer starts any other.
program=("${@:5}")
program=("${program[@]#+}")
if [[ ${HPCC_STUDY_APPLICATION:-} ]]; then
  is_placed_by_node=''
  application "$HPCC_STUDY_APPLICATION"
  program[0]=$host_program
  # shellcheck source=/dev/null
  [[ ! $is_placed_by_node ]] || source "$HPCC_STUDY_TMP/$placed_as.program.$HPCC_STUDY_APPLICATION" || exit
elif [[ ${HPCC_STUDY_KIND:-} != plain ]]; then
  program[0]=$programs/${program[0]}
fi
if ((${#commands[@]})); then replace_program; fi
# Before launches are sliced, one that is discarded runs under the observer: see job/sharing.py.
if [[ ${HPCC_STUDY_OBSERVE:-} ]]; then program=("${timer%/*}/sharing" "${program[@]}"); fi
# A search traces rank 0 of a discarded launch: see job/tracing.py.
tracer=()
if [[ ${HPCC_STUDY_TRACE:-} && $rank == 0 && ! ${HPCC_STUDY_HELPS:-} ]] && mkdir "$HPCC_STUDY_TRACE"; then
  if cp "${HPCC_STUDY_TRACER:?}"/* "$HPCC_STUDY_TRACE"; then tracer=("$HPCC_STUDY_TRACE/trace"); fi
fi
if [[ ${HPCC_STUDY_KIND:-} == plain ]]; then
  unset HPCC_STUDY_SETTINGS
  export HPCC_STUDY_TOOLS=${timer%/*}
  program=("$timer" "${tracer[@]}" "${program[@]}")
elif [[ ${HPCC_STUDY_APPLICATION:-} ]]; then
  export HPCC_STUDY_RECORDER=$recorder
  program=("$timer" "${tracer[@]}" "${program[@]}")
else
  program=("${tracer[@]}" "${program[@]}")
fi
become "${program[@]}"
