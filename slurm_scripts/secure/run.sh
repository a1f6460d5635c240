# shellcheck shell=bash disable=SC2015,SC2034
# What a user's secure job does. It is copied into the signed script with node.sh and the libraries, so that the
# signature covers all of it. The script sets: vault, vault_ca, own_keys, input_checksum, image_checksum and mpi.

# A hash of what the file system changes with any write to the input, even one that is undone afterwards.
input_state() { find input -printf '%i %s %C@ %p\0' | LC_ALL=C sort -z | sha256sum; }

admit_job() {
  : "${own_keys?}" "${input_checksum:?}"
  local handed=/run/hpcc-study-secure/$SLURM_JOB_ID/keys
  if [[ $own_keys ]]; then
    read_held_script
    check_signature "$own_keys/user/public.gpg"
  fi
  checked_state=$(input_state) input_inode=$(stat --format=%i input)
  [[ $(checksum input) == "$input_checksum" ]] ||
    refuse "the encrypted input or image is damaged: it is not what was signed for"
  note_step checksum
  if [[ $own_keys ]]; then
    take_job_keys "$own_keys/nodes"
  elif [[ -s $handed ]]; then
    take_keys "$(<"$handed")"
    rm "$handed"
  else
    refuse "no prolog has admitted this job: $(uname -n) is not among the secure nodes"
  fi
}

# The first outcome stays, so that a replay cannot hide what became of the real job.
note_outcome() { echo "$SLURM_JOB_ID $*" >>outcome.txt; }

# Sets $code to what the nodes run. They get it as an argument, and so need no file that someone else could change.
gather_code() {
  : "${memory:?}" "${image_checksum:?}"
  local job_path=$PATH
  munge=()
  if ((SLURM_JOB_NUM_NODES > 1)); then find_munge; fi
  code="ulimit -c 0; declare -A key; $(declare -p munge memory job_path image_checksum input_inode); $(declare -f)"
  code+=$'\nrefuse() { echo "$*" >&2; exit 1; }; "$@"'
}

# Mounts the folders on each node. Fills $holders, and opens $to, on which they wait for the order to end.
start_holders() {
  local from node state rest
  rm -rf writers && mkdir -p writers/{files,refused} || refuse "its folder cannot be written"
  coproc srun --overlap --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole \
    --cpu-bind=none --mpi=none --kill-on-bad-exit --wait=0 --input=all /bin/bash --norc -p -c "$code" "$code" start_holder
  exec {from}<&"${COPROC[0]}" {to}>&"${COPROC[1]}"
  seal_keys "$SLURM_JOB_NUM_NODES" >&"$to"
  key=()
  while ((${#holders[@]} < SLURM_JOB_NUM_NODES)); do
    read -r -u "$from" node state rest || refuse "its folders could not be mounted; see slurm.log"
    [[ $state == ready && $node =~ ^[0-9]+$ ]] || refuse "$rest"
    holders[node]=$rest
  done
}

run_job() {
  local code holders=() to status checked_state input_inode steps=steps.txt
  refuse() {
    note_outcome "refused: $*"
    echo "hpcc-study: the job is refused: $*" >&2
    exit 1
  }
  trap 'note_outcome "stopped: Slurm ended it, at its time limit or on request"; exit 1' TERM
  ulimit -c 0
  USER=$(id -un)
  export USER SLURM_EXPORT_ENV=ALL SLURM_PMIX_TMPDIR=/dev/shm # MPI's session files must go where the image can write.
  export SLURM_PMIX_FENCE=ring # Slurm's default PMIx barrier may wait for no other node.
  [[ -f name.txt ]] || refuse "it must be submitted from inside its own folder"
  note_step
  admit_job
  gather_code
  start_holders
  note_step mount

  srun --overlap --kill-on-bad-exit ${mpi:+"--mpi=$mpi"} ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} \
    /bin/bash --norc -p -c "$code" "$code" start_task "${holders[@]}" </dev/null &
  wait $!
  status=$?
  note_step run
  if [[ $(input_state) != "$checked_state" ]]; then
    note_outcome "failed: its encrypted input was changed while it ran, so do not trust its output"
    status=1
  fi
  if [[ $(ls -A writers/refused) ]]; then
    note_outcome "failed: several nodes tried to write one file, and only the first may. Give each node a file of its own"
    status=1
  fi
  echo "down $status" >&"$to"
  wait
  rm -rf writers
  note_step clear
  note_outcome "ended: exit status $status"
  exit "$status"
}
