#!/bin/bash
# Usage: set-up.sh FOLDER PARTITION ADDRESSES, by an administrator who has set VAULT_ADDR, VAULT_TOKEN and VAULT_CACERT.
# The partition's nodes become the secure nodes, and ADDRESSES are theirs. It fills FOLDER with all that they and the
# controller need, and sets Vault up so that only ADDRESSES may read keys. It changes nothing else on this machine.
# shellcheck disable=SC1091,SC2034
here=$(dirname "${BASH_SOURCE[0]}")
source "$here/../node/keys.sh" && source "$here/../node/vault.sh" && source "$here/../node/admit.sh" || exit
[[ $# == 3 && $1 =~ ^/[A-Za-z0-9_./-]+$ && $3 =~ ^[0-9a-fA-F.:/,]+$ ]] ||
  refuse "Usage: set-up.sh /etc/slurm/secure PARTITION 10.1.2.0/24,10.1.3.7"
[[ ${VAULT_ADDR:-} && ${VAULT_TOKEN:-} ]] || refuse "Set VAULT_ADDR and VAULT_TOKEN first."
folder=$(realpath --canonicalize-missing --no-symlinks "$1") partition=$2

secure_nodes=$(sinfo --noheader --Node --partition="$partition" --format=%N | xargs)
[[ $secure_nodes ]] || refuse "Slurm has no nodes in a partition $partition. Make it first."
config=$(scontrol show config) || exit
slurmd_port=$(sed -n 's/^SlurmdPort *= //p' <<<"$config")
admitted=${3//,/ }
while read -r controller; do
  addresses=$(getent ahosts "$controller" | cut -d ' ' -f 1 | sort -u | xargs)
  [[ $addresses ]] || refuse "The controller $controller has no address. Add it to /etc/hosts."
  admitted+=" $addresses"
done < <(sed -En 's/^SlurmctldHost\[[0-9]+\] *= (.*\()?([^()]+)\)?$/\2/p' <<<"$config")

job_path=$folder/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
for tool in srun gocryptfs apptainer; do
  found=$(command -v "$tool") || refuse "There is no $tool on PATH. Install it where the secure nodes have it too."
  [[ :$job_path: == *":${found%/*}:"* ]] || job_path+=:${found%/*}
done

vault=${VAULT_ADDR%/} vault_ca=
if [[ ${VAULT_CACERT:-} ]]; then
  vault_ca=$(base64 --wrap=0 "$VAULT_CACERT") || refuse "VAULT_CACERT names no file that can be read."
fi
configure_vault "$VAULT_TOKEN" "$3"

set -e
umask 022
install -d "$folder/signers"
bash "$here/../../runners/native/secure/build.sh" "$folder/bin" "$job_path" "${SLURM_CONF:-}" ||
  refuse "The launcher could not be built. Install a C compiler and the static C library (glibc-static)."
cc -O2 -Wall -Wextra -Werror -o "$folder/bin/hpcc-study-confine" "$here/../../runners/native/join/confine.c"
mv "$folder/bin/launch" "$folder"
install "$here"/{prolog,epilog,site,check,firewall}.sh "$here"/../node/{keys,vault,admit}.sh "$folder"
for name in job_submit.lua slurm.conf hpcc-study-firewall.service; do
  sed "s|@FOLDER@|$folder|g" "$here/$name" >"$folder/$name"
done
[[ -e $folder/nodes/public.gpg ]] || make_gpg_key "$folder/nodes" "secure nodes"
install -m 644 "$folder/nodes/public.gpg" "$folder/nodes.gpg"
vault_ca=${VAULT_CACERT:+$folder/vault.pem}
[[ ! $vault_ca || $VAULT_CACERT -ef $vault_ca ]] || install -m 644 "$VAULT_CACERT" "$vault_ca"
settings_end=yes # It shows the prolog that the file is whole.
for name in partition secure_nodes admitted slurmd_port job_path vault vault_ca settings_end; do
  printf '%s=%q\n' "$name" "${!name}"
done >"$folder/settings.new"
mv "$folder/settings.new" "$folder/settings"
echo "Copy $folder to $secure_nodes, and follow docs/reference/secure.md. Then run $folder/check.sh on each."
