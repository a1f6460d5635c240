# shellcheck shell=bash disable=SC2015,SC2034
# What each node of a user's secure job does. run.sh passes these functions to srun.
#
# Others can change the job's folder at any time. So all that a node checks or mounts is in $memory, which is memory
# that only the job's own mount namespace has.

declare -gA key
memory=/dev/shm

# Copies the image and the volumes' settings, and checks the copies. The input is too large, so its folder is pinned.
take_signed_files() {
  : "${image_checksum:?}" "${input_inode:?}"
  mkdir "$memory"/{signed,encrypted-input} "$memory"/signed/{input,output} &&
    cp image.sif "$memory/signed" && cp input/gocryptfs.conf "$memory/signed/input" &&
    cp output/gocryptfs.conf "$memory/signed/output" || refuse "the encrypted image cannot be copied into memory"
  [[ $(cd "$memory/signed" && checksum image.sif {input,output}/gocryptfs.conf) == "$image_checksum" ]] ||
    refuse "the encrypted input or image is damaged: it is not what was signed for"
  mount --bind input "$memory/encrypted-input" && [[ $(stat --format=%i "$memory/encrypted-input") == "$input_inode" ]] ||
    refuse "the encrypted input was replaced after it was checked"
}

mount_folders() {
  local shared=() gocryptfs_under=()
  mount_volume "$memory/encrypted-input" "$memory/input" "${key[input]}" -ro -config "$memory/signed/input/gocryptfs.conf"
  if ((SLURM_JOB_NUM_NODES > 1)); then
    shared=(-sharedstorage) gocryptfs_under=(one-writer "$PWD/writers" "$SLURM_NODEID")
  fi
  mount_volume output "$memory/output" "${key[output]}" "${shared[@]}" -config "$memory/signed/output/gocryptfs.conf"
}

# Prints the plain name of each file that a second node tried to write. gocryptfs keeps a file's inode number.
refused_files() {
  local link inode
  for link in writers/refused/*; do
    [[ -L $link ]] || continue
    inode=$(find output -name "${link##*/}" -printf %i -quit)
    find "$memory/output/files" -inum "${inode:-0}" -printf 'refused %P\0'
  done
}

# sign_output STATUS: lists the output for `fetch`. Each entry is a kind and a value, and ends with a zero byte.
sign_output() {
  local list=$memory/output/list
  {
    printf 'status %s\0' "$1"
    refused_files
    cd "$memory/output/files" || return
    find . -mindepth 1 \( -type d -printf 'folder %P\0' -o -type f -printf 'file %P\0' \
      -o -type l -printf 'link %P\0target %l\0' \)
    find . -type f -print0 | xargs -0r sha256sum --zero | sed --null-data 's/^/sha256 /'
  } 2>/dev/null | tee "$list" | openssl dgst -sha256 -sign <(echo "${key[signing]}" | base64 --decode) >"$list.signature"
}

# On each node, in namespaces of its own: when this process ends, the kernel ends the tasks and removes the mounts.
hold_volumes() {
  local order status
  refuse() {
    echo "$SLURM_NODEID refused $*"
    exit 1
  }
  trap 'exit 1' TERM
  unseal_keys
  mount -t tmpfs -o mode=700,size=100% tmpfs "$memory" || refuse "no memory can be mounted on $(uname -n)"
  take_signed_files
  mkdir "$memory"/{job,shm,apptainer} &&
    echo "${key[image]}" | base64 --decode >"$memory/image.pem" &&
    echo "${key[variables]}" | base64 --decode >"$memory/variables" &&
    echo "${key[script]}" | base64 --decode >"$memory/job/script" &&
    echo "${key[secret]}" >"$memory/job/secret" &&
    chmod 700 "$memory/job/script" || refuse "the keys do not fit into the memory of $(uname -n)"
  mount_folders
  if ((SLURM_NODEID == 0)); then
    mkdir -p "$memory/output/files" || refuse "the output folder cannot be written"
  fi
  mkdir -p "$memory/output/scratch-$SLURM_NODEID" || refuse "the output folder cannot be written"
  echo "$SLURM_NODEID ready $1 $2"

  while read -r order status && [[ $order != down ]]; do :; done
  if [[ $order == down ]] && ((SLURM_NODEID == 0)); then
    sign_output "$status"
  fi
  rm -rf "$memory/output/scratch-$SLURM_NODEID"
  umount --lazy "$memory"/{input,output}
}

start_holder() {
  find_private
  exec "${private[@]:?}" --pid --fork --kill-child --mount-proc /bin/bash --norc -p -c "$0" "$0" hold_volumes $$ "$entry"
}

in_image() {
  local output=$memory/output/files scratch=$memory/output/scratch-$SLURM_NODEID apptainer
  # The log is opened in here, where the output folder is mounted.
  exec &>"$output/task-$SLURM_PROCID.log" || exit
  apptainer=$(command -v apptainer) || refuse "$(uname -n) has no Apptainer"
  # shellcheck source=/dev/null
  source "$memory/variables"
  unset "${!APPTAINER_@}" "${!SINGULARITY_@}"
  # The tasks have a user namespace each, so they cannot read each other's memory. PMIx's files are out of their sight.
  export {HOME,APPTAINER_TMPDIR,APPTAINER_CONFIGDIR}="$memory/apptainer" TMPDIR=/tmp HPCC_STUDY_SECRET_FILE=/job/secret \
    PMIX_MCA_gds=hash OMPI_MCA_{btl_vader_single_copy_mechanism=none,smsc=^cma} UCX_POSIX_USE_PROC_LINK=n
  export UCX_TLS=${UCX_TLS:-^cma} PATH=${job_path:?}
  exec "$apptainer" --silent exec --userns --pem-path "$memory/image.pem" --no-mount home,tmp,cwd,hostfs,bind-paths \
    --bind "$memory/input:/input:ro,$output:/output,$scratch:/tmp,$scratch:/var/tmp" \
    --bind "$memory/shm:/dev/shm,$memory/job:/job:ro,/etc/hosts:/etc/hosts:ro" --pwd /output \
    "$memory/signed/image.sif" /job/script
}

# start_task HOLDER...: each is "PID ENTRY", in the order of the nodes.
start_task() {
  local pid entry
  read -r pid entry <<<"${*:SLURM_NODEID + 1:1}"
  # shellcheck disable=SC2086 # These are options without spaces.
  exec nsenter --target="$pid" ${entry//,/ } --pid="/proc/$pid/ns/pid_for_children" /bin/bash --norc -p -c "$0" "$0" in_image
}
