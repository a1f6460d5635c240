# shellcheck shell=bash
# Talks to Vault or OpenBao at $vault, whose certificate authority is $vault_ca in base64. Needs keys.sh.

# vault_call TOKEN METHOD PATH [JSON [HEADER]]: sets $answer, and fails unless the server agrees.
vault_call() {
  local options=(--silent --show-error --max-time 20 --noproxy '*' --proto '=https' --write-out '\n%{http_code}')
  if [[ ${4:-} ]]; then options+=(--data @-); fi
  if [[ ${vault_ca:-} ]]; then options+=(--cacert /dev/fd/4); fi
  answer=$(printf %s "${4:-}" | curl --disable "${options[@]}" --request "$2" --header @/dev/fd/3 "$vault/v1/$3" 2>&1 \
    3< <(printf '%s\n' "X-Vault-Token: $1" "${5:-}") 4< <(echo "${vault_ca:-}" | base64 --decode)) ||
    refuse "Vault at $vault cannot be reached: ${answer%%$'\n'*}"
  [[ ${answer##*$'\n'} != 5* ]] || refuse "Vault at $vault cannot serve: ${answer%%$'\n'*}"
  [[ ${answer##*$'\n'} == 2* ]]
}

# field NAME: a text in the last answer.
field() { [[ $answer =~ \"$1\":\[?\"([^\"]*) ]] && echo "${BASH_REMATCH[1]}"; }

# configure_vault TOKEN ADDRESSES: only those addresses or networks, with commas between, may read a job's keys.
configure_vault() {
  local job='path \"hpcc-study/*\" { capabilities = [\"read\", \"delete\"] }'
  local user='path \"hpcc-study/*\" { capabilities = [\"create\", \"delete\"] }'
  user+=' path \"auth/token/create/hpcc-study-job\" { capabilities = [\"update\"] }'
  user+=' path \"sys/wrapping/wrap\" { capabilities = [\"update\"] }'
  local role='"allowed_policies": "hpcc-study-job", "orphan": true, "renewable": false, "token_num_uses": 2'
  { vault_call "$1" POST sys/mounts/hpcc-study '{"type": "kv"}' || [[ $answer == *"already in use"* ]]; } &&
    vault_call "$1" PUT sys/policies/acl/hpcc-study-job "{\"policy\": \"$job\"}" &&
    vault_call "$1" PUT sys/policies/acl/hpcc-study-user "{\"policy\": \"$user\"}" &&
    vault_call "$1" POST auth/token/roles/hpcc-study-job \
      "{$role, \"token_no_default_policy\": true, \"token_bound_cidrs\": \"$2\"}" && return
  refuse "Vault refused to be set up: ${answer%%$'\n'*}"
}

# serve_vault [ADDRESSES]: a server of our own, which keeps all in memory, and lives as long as this process.
# It prints its address, its certificate and its root token. By default only this machine may read keys.
serve_vault() {
  local address folder port try server token unseal setpriv
  setpriv=$(util_linux setpriv)
  read -r address _ < <(getent ahostsv4 "$(uname -n)")
  [[ $address ]] || refuse "Vault cannot start, as $(uname -n) has no IPv4 address"
  folder=$(mktemp -d) || exit
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 40 -subj /CN=hpcc-study \
    -addext "subjectAltName=IP:$address" -keyout "$folder/key" -out "$folder/certificate" 2>/dev/null ||
    refuse "openssl could not make Vault's certificate"
  vault_ca=$(base64 --wrap=0 "$folder/certificate")
  for try in {1..5}; do # Its port may be taken.
    port=$((20000 + RANDOM % 5000 * 2))
    vault=https://$address:$port
    cat >"$folder/server.hcl" <<END
storage "inmem" {}
disable_mlock = true
disable_clustering = true
listener "tcp" {
  address = "$address:$port"
  tls_cert_file = "$folder/certificate"
  tls_key_file = "$folder/key"
}
END
    HOME=$folder "$setpriv" --pdeathsig KILL vault server -config="$folder/server.hcl" &>"$folder/log" </dev/null &
    server=$!
    while kill -0 "$server" 2>/dev/null; do
      if grep -qs 'server started' "$folder/log"; then break 2; fi
      sleep 0.05
    done
    ((try < 5)) || refuse "Vault did not start: $(tail -n 1 "$folder/log" && rm -r "$folder")"
  done
  rm -rf "$folder"
  vault_call '' PUT sys/init '{"secret_shares": 1, "secret_threshold": 1}'
  token=$(field root_token) || refuse "Vault did not start: ${answer%%$'\n'*}"
  unseal=$(field keys)
  vault_call '' PUT sys/unseal "{\"key\": \"$unseal\"}"
  configure_vault "$token" "${1:-$address}"
  echo "$vault $vault_ca $token"
  wait "$server"
}
