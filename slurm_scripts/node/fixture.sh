# shellcheck shell=bash disable=SC2034
# Calls the functions of a runtime's fixtures. docs/reference/hooks.md#fixtures lists them.

# shellcheck source=slurm_scripts/node/keys.sh
source "${BASH_SOURCE[0]%/*}/keys.sh"
declare -gA served

# load_fixtures RUNTIME, in a process or subshell of its own.
load_fixtures() {
  fixtures=() fixture_builds=() fixture_path='' network='' tether='' lib=$HPCC_STUDY_SCRIPTS/node
  # shellcheck source=/dev/null
  source "$HPCC_STUDY_SCRIPTS/runtimes/$1.sh" fixture
  PATH=$PATH:/usr/sbin:/sbin${fixture_path:+:$fixture_path}
}

# call_fixture NUMBER FUNCTION
call_fixture() {
  local fixture=${fixtures[$1]} built=${fixture_builds[$1]} memory=$HPCC_STUDY_TMP/memory-${HPCC_STUDY_STEP:-0}
  unset -f "$2"
  # shellcheck source=/dev/null
  source "$HPCC_STUDY_SCRIPTS/fixtures/$fixture.sh"
  ! declare -F "$2" >/dev/null || "$2" || refuse "$2 of ${fixture%-*} failed"
}

each_fixture() {
  local number
  for number in "${!fixtures[@]}"; do call_fixture "$number" "$1"; done
}

# The folder `data` is where an encrypted file system is mounted, and launch-volume holds its ciphertext.
make_data_folder() {
  [[ ! -e launch-volume ]] || refuse "two fixtures would mount the folder 'data'. Keep one"
  ! compgen -G 'data/*' >/dev/null || refuse "the benchmark's own folder 'data' would be hidden. Rename it"
  mkdir -p data launch-volume && touch --date=@0 data
}

# make_ext4 FILE: the same file system with LUKS and without, whatever the sector size beneath it.
make_ext4() { mkfs.ext4 -q -F -b 4096 -E lazy_journal_init=1 "$1"; }

# In a rank: sets $enter to the command that leads into the namespace of this node's fixture_host.sh.
join_fixtures() {
  local pid entry
  if ! read -r pid entry 2>/dev/null <"$HPCC_STUDY_TMP/fixture-host-${HPCC_STUDY_STEP:-}"; then
    refuse "hpcc-study: no fixture is set up on $(uname -n)"
  fi
  lib=$HPCC_STUDY_SCRIPTS/node
  each_fixture fixture_join
  # shellcheck disable=SC2206 # These are options without spaces.
  [[ ! $entry ]] || enter=(nsenter --target="$pid" ${entry//,/ } env --chdir="$PWD")
}
