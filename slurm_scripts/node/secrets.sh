# shellcheck shell=bash disable=SC2034
# Scripts hold a mark, %secret:NAME%, for each secret. The values are put in as late as can be: see docs/reference/results.md#secrets.

# load_secrets TIMER: if the study has secrets, set $secrets_tool, and fill in those of the runtime's `tool_env`.
# A variable's marked form is kept, for a runtime that takes the values of variables on its command line.
load_secrets() {
  local variable_name secret_name secret_value text
  secrets_tool=''
  if [[ ! $1 || ! -e ${HPCC_STUDY_TMP:-}/secrets ]]; then return 0; fi
  secrets_tool=${1%/*}/secrets
  for variable_name in $(compgen -e); do
    text=${!variable_name}
    if [[ $text != *%secret:* ]]; then continue; fi
    export "HPCC_STUDY_MARKED_$variable_name=${text//"%secret:"/%secret-inside:}"
    while IFS= read -r -d '' secret_name && IFS= read -r -d '' secret_value; do
      text=${text//"%secret:$secret_name%"/"$secret_value"}
    done <"$HPCC_STUDY_TMP/secrets"
    printf -v "$variable_name" %s "$text"
  done
}

# As set_command. Only the runtime's own words are filled in outside it.
# The variables are filled in inside it, and the program's arguments by the timer.
set_command_with_secrets() {
  local marked
  for marked in "${!HPCC_STUDY_MARKED_@}"; do local "${marked#HPCC_STUDY_MARKED_}=${!marked}"; done
  set_command "${@//"%secret:"/%secret-inside:}"
  command=("$secrets_tool" outside "${command[@]}")
}
