# shellcheck shell=bash disable=SC2154
# What the job does for a cell whose program is a user's or the site's.

# user_program BENCHMARK [FILES]: the runtimes know the program by that name. FILES holds the benchmark's `files`.
user_program() {
  export HPCC_STUDY_APPLICATION=$1
  files=${2:-}
}

# The folder "given" has the small files, and a link to each large one.
give_files() {
  [[ ! ${files:-} ]] || cp -RP "$files/given/." . || stop_job "cannot copy the benchmark's files from $files"
}

# The large files are read-only, but that does not stop root, or a program that changes their mode.
note_changed_files() {
  [[ -d ${files:-/nowhere}/shared ]] || return 0
  find "$files/shared" -newer "$files/.done" -printf 'changed_file\t%P\n' -quit >>launch.txt
}

note_hosts_program() {
  local note=$HPCC_STUDY_TMP/$1.hosts.${HPCC_STUDY_APPLICATION:-}
  [[ ! -e $note ]] || cat "$note" >>launch.txt
}
