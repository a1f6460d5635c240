# shellcheck shell=bash
# Signs a job script, and admits it on a node. Needs keys.sh and vault.sh.
#
# A signed script ends with the lines "#SECURE envelope BASE64" and "#SECURE signature BASE64", which is for all above it.
# The envelope is encrypted to the nodes' key. Its first line names the signer's key and the hash of the text above the
# envelope, so it opens for no other. Its second has the token, the keys' path, the expiry, and the user's script.

# gpg_with KEYS ARGUMENT...: GnuPG with the private key in that folder.
# A long path would break the agent's socket, so it gets a short home. The agent ends when that is removed.
gpg_with() {
  local home status
  home=$(mktemp -d /tmp/hpcc-study-gpg.XXXXXX) && ln -s "$1"/{private-keys-v1.d,pubring.kbx} "$home" || return
  gpg --homedir "$home" --batch --quiet --no-random-seed-file --lock-never --trust-model always "${@:2}"
  status=$?
  rm -rf "$home"
  return "$status"
}

# make_gpg_key FOLDER NAME: a key that signs and decrypts. FOLDER/public.gpg is its public half.
make_gpg_key() {
  local home gpg
  home=$(mktemp -d /tmp/hpcc-study-gpg.XXXXXX) || exit
  gpg=(gpg --homedir "$home" --batch --quiet)
  "${gpg[@]}" --passphrase '' --quick-generate-key "$2" future-default default never 2>"$home/log" &&
    (umask 077 && mkdir -p "$1") && cp -a "$home"/{private-keys-v1.d,pubring.kbx} "$1" &&
    "${gpg[@]}" --export >"$1/public.gpg" && rm -rf "$home" && return
  refuse "GnuPG could not make a key in $1: $(tail -n 1 "$home/log" && rm -rf "$home")"
}

# binding FINGERPRINT TEXT: the first line of an envelope.
binding() { echo "$1 $(echo "$2" | sha256sum | cut -d ' ' -f 1)"; }

# sign_script KEYS NODES_PUBLIC_KEY SCRIPT: reads the envelope's contents, and prints the signed script.
sign_script() {
  local signer envelope body signature
  signer=$(gpg_with "$1" --with-colons --show-keys "$1/public.gpg" </dev/null | grep -m 1 '^fpr:' | cut -d : -f 10)
  [[ $signer ]] || refuse "GnuPG cannot read the key in $1"
  envelope=$(set -o pipefail && { binding "$signer" "$3" && cat; } |
    gpg_with "$1" --recipient-file "$2" --encrypt | base64 --wrap=0) ||
    refuse "GnuPG cannot encrypt to the key in $2"
  body="$3"$'\n'"#SECURE envelope $envelope"
  signature=$(set -o pipefail && echo "$body" | gpg_with "$1" --detach-sign | base64 --wrap=0) ||
    refuse "GnuPG cannot sign with the key in $1"
  printf '%s\n#SECURE signature %s\n' "$body" "$signature"
}

# Sets $held to this job's script as Slurm holds it.
read_held_script() {
  held=$(scontrol write batch_script "$SLURM_JOB_ID" - 2>/dev/null) ||
    refuse "Slurm holds no script for this job. Only signed batch jobs may run here"
}

# check_signature SIGNERS: of the script in $held. Sets $signer to the fingerprint of the key that signed it.
check_signature() {
  local said mark=$'\n#SECURE signature '
  [[ $held == *"$mark"* && ${held##*"$mark"} =~ ^[A-Za-z0-9+/=]+$ ]] ||
    refuse "the script does not end with a signature: it was never signed, or was changed"
  [[ -r $1 ]] || refuse "the script has an unknown signer: there is no file $1"
  said=$(echo "${held%"$mark"*}" |
    gpgv --homedir /nonexistent --status-fd 1 --keyring "$1" <(echo "${held##*"$mark"}" | base64 --decode) - 2>/dev/null) &&
    [[ $said == *GOODSIG* && $said =~ $'\n[GNUPG:] VALIDSIG '([0-9A-F]+) ]] && signer=${BASH_REMATCH[1]} &&
    note_step signature && return
  [[ $said != *NO_PUBKEY* ]] || refuse "the script has an unknown signer: their key is not in $1"
  refuse "the script was changed after it was signed"
}

# take_job_keys NODES_KEYS: opens the envelope of $held, and spends its token. It fills `key`.
take_job_keys() {
  local contents bound token path expiry script signed=${held%$'\n#SECURE signature '*} mark=$'\n#SECURE envelope '
  # GnuPG prints all of a damaged text before it fails, so nothing is used until it has ended.
  contents=$(set -o pipefail && echo "${signed##*"$mark"}" | base64 --decode 2>/dev/null |
    gpg_with "$1" --decrypt 2>/dev/null) ||
    refuse "the encrypted script is damaged, or is not encrypted to these nodes' key"
  { read -r bound && read -r token path expiry script; } < <(echo "$contents")
  [[ $bound == "$(binding "$signer" "${signed%"$mark"*}")" ]] ||
    refuse "the envelope was made for another script or another signer"
  [[ $token =~ ^[A-Za-z0-9._-]+$ && $path =~ ^[0-9a-f]{32}$ && $expiry =~ ^[0-9]{1,12}$ ]] ||
    refuse "the encrypted script is damaged: it holds no token"
  note_step decrypt

  # Vault gives the same answer for a spent token as for an expired one.
  if ! vault_call "$token" POST sys/wrapping/unwrap; then
    (($(date +%s) < 10#$expiry)) ||
      refuse "the token expired at $(date --date="@$expiry" '+%F %T %Z'). Submit again with a longer --lifetime"
    refuse "the token is already spent: this job is a replay, or someone else has used its token"
  fi
  token=$(field client_token)
  note_step token

  vault_call "$token" GET "hpcc-study/$path" || [[ ${answer:?} == *$'\n'404 ]] ||
    refuse "Vault refused the keys: $(uname -n) is not among the secure nodes"
  contents=$(field keys) || refuse "Vault no longer has this job's keys"
  vault_call "$token" DELETE "hpcc-study/$path" || refuse "Vault did not delete the keys"
  take_keys "$contents ${script:+script=$script}"
  note_step keys
}
