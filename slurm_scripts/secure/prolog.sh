#!/bin/bash -p
# Slurm Prolog for secure nodes. It admits only a job whose script its own user has signed, and hands it its keys.
# It reads `settings`, `nodes/`, `signers/USER.gpg` and the libraries from its own folder. docs/secure.md has the set-up.
# shellcheck disable=SC1091,SC2154
PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
here=${BASH_SOURCE[0]%/*}
source "$here/settings" || exit 0
[[ " $partitions " == *" $SLURM_JOB_PARTITION "* ]] || exit 0

admit() {
  local folder=/run/hpcc-study-secure/$SLURM_JOB_ID
  source "$here/keys.sh" && source "$here/vault.sh" && source "$here/admit.sh" || exit
  [[ ! ${vault_ca:-} ]] || vault_ca=$(base64 --wrap=0 "$vault_ca") || exit
  note_step
  read_held_script
  check_signature "$here/signers/$SLURM_JOB_USER.gpg"
  [[ $(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%B) == "$SLURMD_NODENAME" ]] || return 0
  take_job_keys "$here/nodes"
  (umask 022 && mkdir -p "${folder%/*}") && mkdir -m 700 "$folder" && print_keys >"$folder/keys" &&
    chown -R "$SLURM_JOB_UID" "$folder"
}

if ! cause=$(admit 2>&1); then
  cause=${cause##*$'\n'}
  scontrol update JobId="$SLURM_JOB_ID" AdminComment="refused: $cause"
  # The job's folder is the user's, so it is written with their rights alone.
  # shellcheck disable=SC2016
  echo "$SLURM_JOB_ID refused: $cause" | timeout 10 setpriv --reuid="$SLURM_JOB_UID" --regid="$SLURM_JOB_GID" \
    --init-groups sh -c '[ -d "$0/mounts" ] && cat >>"$0/outcome.txt"' "$SLURM_JOB_WORK_DIR"
  scancel "$SLURM_JOB_ID"
  sleep 2 # The node must hear of that before it would start the script.
fi
exit 0 # Any other status would drain the node.
