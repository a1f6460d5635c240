# shellcheck shell=bash disable=SC2034,SC2154
# What a user's secure job does. It is copied into the signed script with the libraries that it uses, so that the
# signature covers all of it. The script sets: vault, vault_ca, own_keys, ciphertext, mpi and tools.

# On each node, in namespaces of its own: when this process ends, the kernel ends the tasks and removes the mounts.
hold_volumes() {
  local shared=()
  trap 'exit 1' TERM
  unseal_keys
  ((SLURM_JOB_NUM_NODES == 1)) || shared=(-sharedstorage)
  mount -t tmpfs -o mode=700 tmpfs mounts || refuse "no memory can be mounted on $(uname -n)"
  mkdir mounts/{job,shm,apptainer}
  echo "${key[image]}" | base64 --decode >mounts/image.pem
  echo "${key[script]}" | base64 --decode >mounts/job/script
  echo "${key[secret]}" >mounts/job/secret
  chmod 700 mounts/job/script
  mount_volume input mounts/input "${key[input]}" -ro
  mount_volume output mounts/output "${key[output]}" "${shared[@]}"
  mkdir -p "mounts/output/.tmp-$SLURM_NODEID" || exit
  echo "$SLURM_NODEID $1 $2"
  while read -r order _ && [[ $order != down ]]; do :; done
  rm -rf "mounts/output/.tmp-$SLURM_NODEID"
  umount --lazy mounts/{input,output}
}

start_holder() {
  find_private
  exec "${private[@]}" --pid --fork --kill-child --mount-proc bash -p -c "$0" "$0" hold_volumes $$ "$entry"
}

in_image() {
  local mounts=$PWD/mounts scratch=$PWD/mounts/output/.tmp-$SLURM_NODEID
  # The log is opened in here, where the output folder is mounted.
  exec &>"$mounts/output/task-$SLURM_PROCID.log"
  # The tasks have a user namespace each, so they cannot read each other's memory. PMIx's files are out of their sight.
  export APPTAINER_{TMPDIR,CONFIGDIR}="$mounts/apptainer" TMPDIR=/tmp HPCC_STUDY_SECRET_FILE=/job/secret \
    PMIX_MCA_gds=hash OMPI_MCA_{btl_vader_single_copy_mechanism=none,smsc=^cma} UCX_POSIX_USE_PROC_LINK=n
  export UCX_TLS=${UCX_TLS:-^cma}
  exec apptainer --silent exec --userns --pem-path "$mounts/image.pem" --no-mount home,tmp,cwd,hostfs,bind-paths \
    --bind "$mounts/input:/input:ro,$mounts/output:/output,$scratch:/tmp,$scratch:/var/tmp" \
    --bind "$mounts/shm:/dev/shm,$mounts/job:/job:ro,/etc/hosts:/etc/hosts:ro" --pwd /output image.sif /job/script
}

# start_task HOLDER...: each is "PID ENTRY", in the order of the nodes.
start_task() {
  local pid entry
  read -r pid entry <<<"${*:SLURM_NODEID + 1:1}"
  # shellcheck disable=SC2086 # These are options without spaces.
  exec nsenter --target="$pid" ${entry//,/ } --pid="/proc/$pid/ns/pid_for_children" \
    env --chdir="$PWD" bash -p -c "$0" "$0" in_image
}

admit_job() {
  local handed=/run/hpcc-study-secure/$SLURM_JOB_ID/keys
  if [[ $own_keys ]]; then
    read_held_script
    check_signature "$own_keys/user/public.gpg"
  fi
  [[ $(checksum input image.sif output/gocryptfs.conf) == "$ciphertext" ]] ||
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

run_job() {
  local code node pid entry holders=() from to status steps=steps.txt
  refuse() {
    note_outcome "refused: $*"
    echo "hpcc-study: the job is refused: $*" >&2
    exit 1
  }
  trap 'note_outcome "stopped: Slurm ended it, at its time limit or on request"; exit 1' TERM
  ulimit -c 0
  PATH=$PATH:$tools
  unset "${!APPTAINER_@}" "${!SINGULARITY_@}" BASH_ENV
  export SLURM_EXPORT_ENV=ALL SLURM_PMIX_TMPDIR=/dev/shm # MPI's session files must go where the image can write.
  export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring} # Slurm's default PMIx barrier may wait for no other node.
  [[ -d mounts ]] || refuse "it must be submitted from inside its own folder"
  note_step
  admit_job

  munge=()
  ((SLURM_JOB_NUM_NODES == 1)) || find_munge
  # The nodes get our functions as an argument, and so need no file that someone else could change.
  code="declare -A key; $(declare -p munge); $(declare -f)"$'\nrefuse() { echo "$*" >&2; exit 1; }; "$@"'
  coproc srun --overlap --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole \
    --cpu-bind=none --mpi=none --kill-on-bad-exit --wait=0 --input=all bash -p -c "$code" "$code" start_holder
  exec {from}<&"${COPROC[0]}" {to}>&"${COPROC[1]}"
  seal_keys "$SLURM_JOB_NUM_NODES" >&"$to"
  key=()
  while ((${#holders[@]} < SLURM_JOB_NUM_NODES)); do
    read -r -u "$from" node pid entry || refuse "its folders could not be mounted; see slurm.log"
    holders[node]="$pid $entry"
  done
  note_step mount

  srun --overlap --kill-on-bad-exit ${mpi:+"--mpi=$mpi"} ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} \
    bash -p -c "$code" "$code" start_task "${holders[@]}" </dev/null &
  wait $!
  status=$?
  note_step run
  echo down >&"$to"
  wait
  note_step clear
  note_outcome "ended: exit status $status"
  exit "$status"
}
