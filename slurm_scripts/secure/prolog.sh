#!/bin/bash -p
# Slurm Prolog for secure nodes. It admits only a job whose script its own user has signed, and hands it its keys.
# It reads `settings`, `nodes/`, `signers/USER.gpg` and the libraries from its own folder. docs/reference/secure.md has the set-up.
# Whatever goes wrong, the job does not start: it is cancelled, and if that fails the node is drained.
# shellcheck disable=SC1091
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
here=${BASH_SOURCE[0]%/*}
patience=60 # the seconds in which the controller must cancel a job

check_nodes() {
  local node listed
  listed=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format='%B %N') && read -r first_node listed <<<"$listed" &&
    listed=$(scontrol show hostnames "$listed") && [[ $listed ]] || refuse "Slurm does not say which nodes the job has"
  for node in $listed; do
    [[ " $secure_nodes " == *" $node "* ]] || refuse "the job also has $node, which is not among the secure nodes"
  done
}

admit() {
  local folder=/run/hpcc-study-secure/$SLURM_JOB_ID first_node problem
  [[ $has_settings ]] || { echo "the settings in $here cannot be read" && exit 1; }
  source "$here/keys.sh" && source "$here/vault.sh" && source "$here/admit.sh" && source "$here/site.sh" || exit
  if [[ ${vault_ca:-} ]]; then vault_ca=$(base64 --wrap=0 "$vault_ca") || exit; fi
  problem=$(slurm_problems && firewall_problems)
  [[ ! $problem ]] || refuse "the site is not set up for secure jobs: ${problem%%$'\n'*}"
  note_step
  read_held_script
  check_signature "$here/signers/$SLURM_JOB_USER.gpg"
  [[ ${held:?} == "#!$here/launch"$'\n'* ]] ||
    refuse "the script does not start with this site's launcher. Set launcher = \"$here/launch\" under [secure], and submit again"
  check_nodes
  [[ $first_node == "$SLURMD_NODENAME" ]] || return 0
  take_job_keys "$here/nodes"
  (umask 022 && mkdir -p "${folder%/*}") && mkdir -m 700 "$folder" && print_keys >"$folder/keys" &&
    chown -R "$SLURM_JOB_UID" "$folder"
}

# Succeeds once the controller has ended the job. With DeferBatch, it starts nothing while a prolog is running.
cancel_job() {
  local deadline=$((SECONDS + patience))
  while ((SECONDS < deadline)); do
    timeout "$patience" scancel "$SLURM_JOB_ID"
    case $(squeue --noheader --states=all --jobs="$SLURM_JOB_ID" --format=%T) in
      COMPLETING | CANCELLED) return 0 ;;
    esac
    sleep 1
  done
  return 1
}

has_settings=
if source "$here/settings" && [[ ${settings_end:-} && ${secure_nodes:-} && ${job_path:-} && ${SLURMD_NODENAME:-} ]]; then
  [[ " $secure_nodes " == *" $SLURMD_NODENAME "* ]] || exit 0
  has_settings=yes PATH=$job_path
fi
cause=$(admit 2>&1) && exit 0

cause=${cause##*$'\n'}
scontrol update JobId="$SLURM_JOB_ID" AdminComment="refused: $cause"
# The job's folder is the user's, so it is written with their rights alone.
# shellcheck disable=SC2016
echo "$SLURM_JOB_ID refused: $cause" | timeout 10 setpriv --reuid="$SLURM_JOB_UID" --regid="$SLURM_JOB_GID" \
  --init-groups sh -c '[ -f "$0/name.txt" ] && [ -f "$0/job.sbatch" ] && cat >>"$0/outcome.txt"' "$SLURM_JOB_WORK_DIR"
cancel_job
