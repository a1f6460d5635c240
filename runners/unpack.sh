#!/bin/sh
# This is the start of a pack: a study and all that it needs, for a site with no network.
# Usage: sh FILE [FOLDER]
#
# `hpcc-study pack` sets these variables above, and appends a tar archive at byte `offset`.
set -eu
: "${sha256:?}" "${study:?}" "${machine:?}" "${glibc:?}" "${offset:?}"

fail() {
  status=$1
  shift
  echo "Error: $*" >&2
  exit "$status"
}

usage="Usage: sh FILE [FOLDER]. It installs hpcc-study and the study '$study' in a new folder."
case ${1:-} in
-h | --help) echo "$usage" && exit ;;
-*) fail 2 "There is no option $1. $usage" ;;
esac
[ $# -le 1 ] || fail 2 "There are too many arguments. $usage"
[ -f "$0" ] || fail 2 "A pack cannot be read from a pipe. $usage"
folder=${1:-hpcc-study-$study}

[ "$(tail -n +3 "$0" | sha256sum)" = "$sha256  -" ] ||
  fail 2 "$0 is damaged or cut off: its checksum is wrong. Copy it here again, in binary mode."
here=$(uname -sm)
[ "$here" = "$machine" ] ||
  fail 2 "This pack is for $machine, and this is $here. Run 'hpcc-study pack STUDY' on a connected $here machine."
own=$(getconf GNU_LIBC_VERSION 2>/dev/null) || own="another C library"
printf '%s\n' "$glibc" "$own" | sort -CV ||
  fail 2 "This pack needs $glibc or newer, and this machine has $own. Use a login node with a newer system."
[ -z "$(ls -A "$folder" 2>/dev/null)" ] ||
  fail 2 "$folder exists and is not empty. Name a new folder: sh $0 FOLDER"

echo "Unpacking into $folder ..." >&2
mkdir -p "$folder" || fail 2 "Cannot make $folder. Name a folder that you may write to."
tail -c "+$((offset + 1))" "$0" | (cd "$folder" && tar -xf - --touch --no-same-owner --no-same-permissions) ||
  fail 1 "Cannot unpack it. Remove $folder, and name a folder with more room."
cd "$folder"
bash runners/bootstrap.sh
touch .venv/.setup
cat <<END
Ready. Nothing from here on needs a network:
  cd '$PWD' && source .venv/bin/activate
  hpcc-study doctor $study
  hpcc-study sweep $study
For a site file, run 'hpcc-study init', and add --site site.toml to both.
END
exit
