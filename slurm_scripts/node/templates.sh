# shellcheck shell=bash
# Writes a runtime's `templates`, with each value quoted so that it stays text.

# quote_value FILE VALUE: sets $quoted to a word of the shell, or to what stands between the double quotes of JSON or TOML.
quote_value() {
  local code
  if [[ $1 == *.sh ]]; then
    printf -v quoted %q "$2"
    return
  fi
  quoted=${2//\\/\\\\}
  quoted=${quoted//\"/\\\"}
  while [[ $quoted =~ [$'\x01'-$'\x1f\x7f'] ]]; do
    printf -v code '\\u%04x' "'${BASH_REMATCH[0]}"
    quoted=${quoted//"${BASH_REMATCH[0]}"/"$code"}
  done
}

# write_template FILE PIECE...
# A piece is tTEXT, which is written as it is, vVALUE, which is quoted, [ before a list, or , before each of its items.
write_template() {
  local LC_ALL=C piece quoted secret_name secret_value text='' gap='' separator=', '
  if [[ $1 == *.sh ]]; then separator=' '; fi
  for piece in "${@:2}"; do
    case $piece in
    t*) text+=${piece:1} ;;
    v*) quote_value "$1" "${piece:1}" && text+=$quoted ;;
    '[') gap='' ;;
    ,) text+=$gap gap=$separator ;;
    esac
  done
  if [[ ${secrets_tool:-} ]]; then
    while IFS= read -r -d '' secret_name && IFS= read -r -d '' secret_value; do
      quote_value "$1" "$secret_value"
      text=${text//"%secret:$secret_name%"/"$quoted"}
    done <"$HPCC_STUDY_TMP/secrets"
  fi
  printf %s "$text" >"$1"
}

# fill_templates FOLDER: sets $files to the folder, and writes the runtime's files there.
fill_templates() {
  files=$1
  [[ -d $files ]] || mkdir -p "$files" || exit
  write_templates || exit
}
