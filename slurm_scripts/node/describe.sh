# shellcheck shell=bash disable=SC2154
# Turns what rank 0 said about itself into the launch's launch-facts.txt, once for each cell and runtime of a job.
# It runs between launches. The job script sets $key_file.

declare -A is_described digests hmacs

# ask_for_description RUNTIME
ask_for_description() {
  unset HPCC_STUDY_DESCRIBE
  [[ $name == warm-up-* || ${is_described[$name/$1]:-} || $runs == */checks ]] ||
    export HPCC_STUDY_DESCRIBE=$HPCC_STUDY_TMP/description-$1
}

is_harmless() {
  local prefix stem names=${1%=*}
  [[ $1 != *://*@* ]] || return 1
  for stem in ${HPCC_STUDY_SECRET_STEMS:-}; do
    [[ ${names,,} != *"$stem"* ]] || return 1
  done
  for prefix in ${HPCC_STUDY_SETTINGS:-} {OMP,GOMP,KMP,OPENBLAS,MKL,BLIS,MALLOC,UCX,FI,LC}_ \
    {GLIBC_TUNABLES,LD_PRELOAD,LD_LIBRARY_PATH,LD_BIND_NOW,PATH,LANG,TZ}=; do
    [[ $1 != "$prefix"* ]] || return 0
  done
  return 1
}

# Any other value is replaced by its HMAC, which shows only whether two values are equal.
# The user's key begins each message, since openssl takes a key only on its command line.
print_variables() {
  local entry hash number entries=() new=() folder=$HPCC_STUDY_TMP/values user_key=''
  mkdir -p "$folder"
  if [[ -s ${key_file:-} ]]; then user_key=$(<"$key_file"); fi
  mask_secrets "$1"
  while IFS= read -r -d '' entry; do
    [[ $entry =~ ^[A-Za-z_][A-Za-z0-9_]*= && ! $entry =~ ^(SLURM|SRUN|PMI|HPCC_STUDY_) ]] || continue
    entries+=("$entry")
    [[ ! ${hmacs[$entry]:-} ]] || continue
    if is_harmless "$entry"; then
      hash=${entry#*=}
      hmacs[$entry]="=${hash//[$'\t\n']/ }"
    else
      printf %s "$user_key$entry" >"$folder/${#new[@]}"
      new+=("$entry")
    fi
  done <"$1"
  if ((${#new[@]})) && [[ $user_key ]]; then
    while read -r hash number; do
      hmacs[${new[${number#\*}]}]=hmac:${hash:0:16}
    done < <(cd "$folder" && openssl dgst -sha256 -r -hmac hpcc-study "${!new[@]}" 2>/dev/null)
  fi
  for entry in "${entries[@]}"; do printf 'variable\t%s\t%s\n' "${entry%%=*}" "${hmacs[$entry]:-?}"; done
  rm -rf "$folder"
}

# print_files RUNTIME DESCRIPTION: a file is hashed inside the runtime, unless an earlier job on this node has done so.
print_files() {
  local kind stamp path hash unknown=() paths=() image='' known
  # shellcheck source=/dev/null
  source "$results/slurm_scripts/runtimes/$1.sh" job
  known=$HPCC_STUDY_STORE/hashes-${tag##*[/:]}
  [[ $image ]] || known=$HPCC_STUDY_STORE/hashes
  if [[ -r $known && ! ${digests[$known]:-} ]]; then
    while IFS=$'\t' read -r hash path; do digests[$known$path]=$hash; done <"$known"
  fi
  digests[$known]=loaded
  local -A stamp_of
  while IFS=$'\t' read -r kind stamp path; do
    [[ $kind == file && ! ${stamp_of[$path]:-} ]] || continue
    stamp_of[$path]=$stamp paths+=("$path")
    [[ ${digests[$known$stamp$path]:-} ]] || unknown+=("$path")
  done <"$2"
  if ((${#unknown[@]} && ${#launcher_flags[@]} == 0)); then
    while read -r hash path; do
      [[ ${#hash} == 64 && ${stamp_of[$path]:-} ]] || continue
      digests[$known${stamp_of[$path]}$path]=${hash:0:16}
      printf '%s\t%s\n' "${hash:0:16}" "${stamp_of[$path]}$path" >>"$known"
    done < <(on_first_node timeout --kill-after=5 120 bash "$lib/node.sh" inside "$1" sha256sum "${unknown[@]}" 2>/dev/null </dev/null)
  fi
  for path in "${paths[@]}"; do
    printf 'library\t%s\t%s\n' "$path" "${digests[$known${stamp_of[$path]}$path]:=?}"
  done
}

# note_description RUNTIME, in the launch's folder. What the runtime's script sets must not outlast it.
# shellcheck disable=SC2034
note_description() {
  local link description=$HPCC_STUDY_TMP/description-$1 launcher_flags=() tag='' mounted=() read_only=() network='' tether=''
  [[ -s $description ]] || return 0
  {
    grep -av '^file' "$description"
    # A namespace has a new number in each launch, so the job's own are given for comparison.
    for link in $(job_namespaces); do printf 'job-namespace\t%s\n' "$link"; done
    print_variables "$description.environment"
    print_files "$1" "$description"
  } >launch-facts.txt
  rm -f "$description" "$description.environment"
  is_described[$name/$1]=yes
  printf 'described\tyes\n' >>launch.txt
}
