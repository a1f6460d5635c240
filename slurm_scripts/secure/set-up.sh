#!/bin/bash
# Usage: set-up.sh FOLDER PARTITION ADDRESSES, by an administrator who has set VAULT_ADDR, VAULT_TOKEN and VAULT_CACERT.
# It fills FOLDER with the prolog, the epilog and the nodes' key, and sets Vault up so that only ADDRESSES may read keys.
# shellcheck disable=SC1091,SC2034
here=$(dirname "${BASH_SOURCE[0]}")
source "$here/../lib/keys.sh" && source "$here/../lib/vault.sh" && source "$here/../lib/admit.sh" || exit
[[ $# == 3 && $1 == /* && $3 =~ ^[0-9a-fA-F.:/,]+$ ]] ||
  refuse "Usage: set-up.sh /etc/slurm/secure PARTITION 10.1.2.0/24,10.1.3.7"
[[ ${VAULT_ADDR:-} && ${VAULT_TOKEN:-} ]] || refuse "Set VAULT_ADDR and VAULT_TOKEN first."
vault=${VAULT_ADDR%/} vault_ca=${VAULT_CACERT:+$(base64 --wrap=0 "$VAULT_CACERT")}
configure_vault "$VAULT_TOKEN" "$3"

set -e
install -d "$1/signers"
install "$here"/{prolog,epilog}.sh "$here"/../lib/{keys,vault,admit}.sh "$1"
[[ -e $1/nodes/public.gpg ]] || make_gpg_key "$1/nodes" "secure nodes"
install -m 644 "$1/nodes/public.gpg" "$1/nodes.gpg"
[[ ! ${VAULT_CACERT:-} ]] || install -m 644 "$VAULT_CACERT" "$1/vault.pem"
printf 'partitions=%q\nvault=%q\nvault_ca=%q\n' "$2" "$vault" "${VAULT_CACERT:+$1/vault.pem}" >"$1/settings"
