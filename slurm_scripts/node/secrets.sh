# shellcheck shell=bash disable=SC2034,SC2154
# Scripts hold a mark, %secret:NAME%, for each secret. The values are put in as late as can be: see docs/secrets.md.
# For a study without secrets, these functions do nothing.

# read_secrets FILE: sets $secrets to its names and values, in turn.
read_secrets() {
  local entry
  secrets=()
  while IFS= read -r -d '' entry; do secrets+=("$entry"); done <"$1"
}

print_secrets() { printf '%s\0' "${secrets[@]}"; }

# fill_secrets VARIABLE: replaces the marks in a variable, or in one element of an array.
fill_secrets() {
  local text=${!1} number
  for ((number = 0; number < ${#secrets[@]}; number += 2)); do
    text=${text//"%secret:${secrets[number]}%"/"${secrets[number + 1]}"}
  done
  printf -v "$1" %s "$text"
}

# A variable's marked form is kept, for a runtime that takes the values of variables on its command line.
fill_variables() {
  local variable_name
  for variable_name in $(compgen -e); do
    if [[ ${!variable_name} == *%secret:* ]]; then
      export "HPCC_STUDY_MARKED_$variable_name=${!variable_name//"%secret:"/%secret-inside:}"
      fill_secrets "$variable_name"
    fi
  done
}

# The job calls the following. slurm_scripts/secrets.env sets secret_names, secrets_file and secrets_tool.

load_secrets() {
  local secret_name
  secrets=()
  [[ -e $results/slurm_scripts/secrets.env ]] || return 0
  # shellcheck source=/dev/null
  source "$results/slurm_scripts/secrets.env"
  if [[ -r $secrets_file ]]; then read_secrets "$secrets_file"; fi
  for secret_name in $secret_names; do
    if ! has_secret "$secret_name"; then
      [[ ${!secret_name:-} ]] || stop_job "the secret $secret_name is not in $secrets_file: export $secret_name, and submit again"
      secrets+=("$secret_name" "${!secret_name}")
    fi
  done
  fill_variables
}

has_secret() {
  local number
  for ((number = 0; number < ${#secrets[@]}; number += 2)); do
    if [[ ${secrets[number]} == "$1" ]]; then return 0; fi
  done
  return 1
}

# The nodes get the values in the environment of one step, which no process list shows.
secrets_for_nodes() {
  if ((${#secrets[@]})); then print_secrets | base64 --wrap=0; fi
}

# The launcher's options are the user's own, and it must be given them.
fill_launcher() {
  local word
  ((${#secrets[@]})) || return 0
  if [[ $kind != roles ]]; then
    for word in "${!launcher[@]}"; do fill_secrets "launcher[$word]"; done
  fi
  for word in "${!launcher_flags[@]}"; do fill_secrets "launcher_flags[$word]"; done
}

# In the launch's folder, each input with a mark becomes a link to the node's scratch folder, where a rank fills it in.
link_secret_input() {
  if ((${#secrets[@]})) && grep -qF %secret: "./$1"; then
    mkdir -p .secret-inputs && mv "./$1" .secret-inputs && ln -s "$HPCC_STUDY_TMP/inputs/${PWD##*/}/$1" "./$1"
  fi
}

# mask_secrets PATH...
mask_secrets() {
  if ((${#secrets[@]})); then print_secrets | "$secrets_tool" mask "$@"; fi
}

# In the folder of a launch that has ended.
hide_secrets() {
  local input
  if [[ -d .secret-inputs ]]; then
    for input in .secret-inputs/{*,.[!.]*}; do
      if [[ -e $input && -L ${input#*/} ]]; then mv -fT "$input" "./${input#*/}"; fi
    done
    rm -rf .secret-inputs
  fi
  mask_secrets .
}

# The nodes call the following.

keep_secrets() {
  if [[ ${HPCC_STUDY_SECRETS:-} ]]; then
    (umask 077 && printf %s "$HPCC_STUDY_SECRETS" | base64 --decode >"$HPCC_STUDY_TMP/secrets") || return
  fi
  unset HPCC_STUDY_SECRETS
}

# Sets $secrets_tool if the study has secrets, and fills in those of the runtime's `tool_env`.
load_secrets_of_runtime() {
  secrets_tool=''
  if [[ $timer && -e ${HPCC_STUDY_TMP:-}/secrets ]]; then
    secrets_tool=${timer%/*}/secrets
    read_secrets "$HPCC_STUDY_TMP/secrets"
    fill_variables
  fi
}

fill_inputs() {
  local input folder=$HPCC_STUDY_TMP/inputs/${PWD##*/}
  for input in .secret-inputs/{*,.[!.]*}; do
    [[ -e $input ]] || continue
    mkdir -p "$folder" && "$secrets_tool" text <"$input" >"$folder/.$$" && mv "$folder/.$$" "$folder/${input#*/}" || exit
  done
}

# As set_command. Only the runtime's own words are filled in outside it.
# The variables are filled in inside it, and the program's arguments by the timer.
set_command_with_secrets() {
  local marked
  fill_inputs
  for marked in "${!HPCC_STUDY_MARKED_@}"; do local "${marked#HPCC_STUDY_MARKED_}=${!marked}"; done
  set_command "${@//"%secret:"/%secret-inside:}"
  command=("$secrets_tool" outside "${command[@]}")
}
