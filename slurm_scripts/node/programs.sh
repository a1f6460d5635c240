# shellcheck shell=bash
# Decides on each node which file a runtime runs for a user's benchmark, and what the runtime's modules set.
# node.sh and the runtime's script set these:
declare -g node probe has_fixed_mounts host_program image_program is_placed_by_node
declare -ga mounted applications

# Loading modules in each rank would be timed. So they are loaded once, and each rank reads the changes.
note_modules() {
  declare -F load_modules >/dev/null || return 0
  local variable_name
  local -A old_values
  for variable_name in $(compgen -e); do old_values[$variable_name]=${!variable_name}; done
  if ! load_modules >&2; then
    printf 'echo %q >&2\nexit 1\n' "the modules of $1 did not load on $node" >"$HPCC_STUDY_TMP/$1.modules"
    return 1
  fi
  {
    for variable_name in $(compgen -e); do
      [[ ${old_values[$variable_name]+set} && ${old_values[$variable_name]} == "${!variable_name}" ]] ||
        printf 'export %s=%q\n' "$variable_name" "${!variable_name}"
    done
    for variable_name in "${!old_values[@]}"; do [[ ${!variable_name+set} ]] || echo "unset $variable_name"; done
  } >"$HPCC_STUDY_TMP/$1.modules"
}

# look_in_image RUNTIME: sets $found to the image's $image_program, and $has_folder if it has the host program's folder.
# It fails if the image does not start.
look_in_image() {
  local said
  # shellcheck disable=SC2016
  local script=('echo looked; [ ! -d "$2" ] || echo has-folder; name=$1; set -- "$1"; IFS=:;'
    '[ -z "${name##/*}" ] || { set --; for folder in $PATH; do set -- "$@" "$folder/$name"; done; };'
    'for file; do if [ -f "$file" ] && [ -x "$file" ]; then printf "found=%s\n" "$file"; ls -Lid "$file"; break; fi; done')
  said=$(timeout --kill-after=5 120 bash "${BASH_SOURCE[0]%/*}/node.sh" inside "$1" \
    sh -c "${script[*]}" sh "$image_program" "${host_program%/*}" 2>/dev/null)
  [[ $said == *looked* ]] || return 1
  found=$(sed -n 's/^found=//p' <<<"$said")
  # A tool may mount the host's folders, such as the home folder. A file that is seen through one is not the image's.
  if [[ ${is_own_image:-} && -f $found && $said =~ (^|[[:space:]])$(stat -Lc %i "$found")" $found" ]] && ! is_swapped_in "$found"; then
    found=''
  fi
  [[ $said != *has-folder* ]] || has_folder=yes
}

# place_program RUNTIME BENCHMARK: prints the lines with which a rank finds the program.
place_program() {
  local found='' has_folder='' copy=$HPCC_STUDY_TMP/host-programs/$1/$2/${host_program##*/}
  if [[ $image_program ]] && ! { [[ $probe ]] && look_in_image "$1"; } && [[ ! $host_program ]]; then
    found=$image_program # The launch then shows whether it is there.
  fi
  if [[ $found ]]; then
    printf 'program[0]=%q\n' "$found"
  elif [[ ! $host_program ]]; then
    printf 'missing\t%s\t%s\t%s\t%s\n' "$node" "$1" "$2" "$image_program" >&"$report"
    printf 'echo %q >&2\nexit 127\n' "the image has no program $image_program"
  elif [[ " ${mounted[*]} " == *" ${host_program%/*}:${host_program%/*} "* ]]; then
    :
  elif [[ $image_program && $probe && ! $has_folder && ! $has_fixed_mounts ]]; then
    printf 'mounted+=(%q)\n' "${host_program%/*}:${host_program%/*}"
  else # Mounting its folder could hide the image's own software.
    mkdir -p "${copy%/*}" && cp "$host_program" "$copy"
    printf 'program[0]=%q\n' "$copy"
  fi
  [[ $image_program && $host_program && ! $found ]] || return 0
  printf 'hosts\t%s\t%s\t%s\t%s\n' "$node" "$1" "$2" "$host_program" >&"$report"
}

place_programs() {
  local benchmark report
  exec {report}>&1
  for benchmark in "${applications[@]}"; do
    application "$benchmark"
    [[ ! $is_placed_by_node ]] || place_program "$1" "$benchmark" >"$HPCC_STUDY_TMP/$1.program.$benchmark"
  done
}
