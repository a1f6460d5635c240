#!/bin/bash
# Usage: storage.sh large|shared|empty|small|find SIZE RANKS, as each process of a launch. It works in the folder `data`.
# These are the patterns of IO500, run by fio. A rate is the work of all processes over the time of the slowest.
set -euo pipefail
pattern=$1 size=$2 ranks=$3 rank=$HPCC_STUDY_RANK own=data/$HPCC_STUDY_RANK
record=47008 small=3901
mkdir -p meetings "$own"

# Sets $now, in microseconds. Before bash 5 that takes a process, whose start is then timed too.
read_clock() {
  now=${EPOCHREALTIME:-$(date +%s%6N)}
  now=${now//[^0-9]/}
}

# meet NAME [TEXT]: wait for all processes. Writing in the folder makes NFS look at it afresh.
meet() {
  local arrived
  echo "${2:-}" >"meetings/.$1-$rank" && mv "meetings/.$1-$rank" "meetings/$1-$rank"
  until arrived=("meetings/$1"-*) && ((${#arrived[@]} == ranks)); do
    sleep 0.01
    : >"meetings/.$rank" && rm "meetings/.$rank"
  done
}

# report NAME AMOUNT DIVISOR UNIT MICROSECONDS: AMOUNT is one process's.
report() {
  local slowest rate
  meet "$1" "$5"
  ((rank == 0)) || return 0
  slowest=$(sort -n "meetings/$1"-* | tail -n 1)
  rate=$(($2 * ranks * 1000 / $3)) # In one step, this could overflow.
  rate=$((rate * 1000000 / slowest))
  printf '%s: %d.%03d %s\n' "$1" $((rate / 1000)) $((rate % 1000)) "$4"
}

run_fio() { LD_LIBRARY_PATH=$PWD/fio fio/fio --name=f --thread --output-format=terse --terse-version=3 "$@"; }

# phase NAME AMOUNT DIVISOR UNIT FIO_OPTION...
phase() {
  local said fields
  meet "before$1"
  if ! said=$(run_fio "${@:5}" 2>&1); then
    [[ $said != *verify* ]] || echo "the data came back wrong"
    echo "$said" | cut -c -200 | head -n 5
    exit 1
  fi
  IFS=';' read -ra fields < <(echo "$said" | grep '^3;')
  ((fields[8] + fields[49] >= 10)) || { echo "$1 took under 10 ms, and fio counts whole ones: raise the size" && exit 1; }
  report "${@:1:4}" $((1000 * (fields[8] + fields[49])))
}

# Below an encrypted file system the ciphertext is cached too.
drop_cache() {
  meet written
  find data launch-volume -type f -size +1M -exec sync {} + -exec dd if={} iflag=nocache count=0 status=none \; 2>/dev/null || true
}

files=(--directory="$own" --nrfiles="$size" --openfiles=1 --file_service_type=sequential --create_on_open=1 --fallocate=none)
empty=("${files[@]}" --filesize=4k --bs=4k)
writing=(--verify=crc32c --do_verify=0 --verify_state_save=0 --end_fsync=1)
reading=(--verify=crc32c --verify_fatal=1 --verify_state_save=0)
case $pattern in
large)
  file=(--filename="$own/large" --size="$size" --bs=1m --fallocate=none)
  phase write "$size" 1048576 MiB/s --rw=write "${file[@]}" "${writing[@]}"
  drop_cache
  phase read "$size" 1048576 MiB/s --rw=read "${file[@]}" "${reading[@]}"
  ;;
shared) # The processes' records alternate in the file, and each reads the next one's.
  ((rank)) || truncate --size=$((size * ranks * record)) data/shared
  file=(--filename=data/shared --bs="$record" --io_size=$((size * record)) --size=$((((size - 1) * ranks + 1) * record)))
  gap=$(((ranks - 1) * record))
  phase write $((size * record)) 1048576 MiB/s --rw=write:$gap --offset=$((rank * record)) "${file[@]}" "${writing[@]}"
  drop_cache
  phase read $((size * record)) 1048576 MiB/s --rw=read:$gap --offset=$(((rank + 1) % ranks * record)) "${file[@]}" "${reading[@]}"
  ;;
empty)
  phase create "$size" 1 files/s --ioengine=filecreate "${empty[@]}"
  (($(find "$own" -type f -empty | wc -l) == size)) || { echo "the data came back wrong" && exit 1; }
  phase stat $((10 * size)) 1 files/s --ioengine=filestat --loops=10 "${empty[@]}"
  ;;
small)
  phase create "$size" 1 files/s --rw=write --filesize=$small --bs=$small "${files[@]}" "${writing[@]}" --end_fsync=0
  phase read $((3 * size)) 1 files/s --loops=3 --rw=read --filesize=$small --bs=$small "${files[@]}" "${reading[@]}" --invalidate=0
  ;;
find) # As IO500 does, it looks for the files of one size.
  run_fio --rw=write --filesize=$small --bs=$small "${files[@]}" >/dev/null
  meet made
  read_clock
  began=$now
  found=$(find "$own" -type f -size ${small}c | wc -l)
  read_clock
  report find "$size" 1 files/s $((now - began))
  ((found == size)) || { echo "the data came back wrong" && exit 1; }
  ;;
esac
meet checked
rm -rf "$own"
((rank)) || { rm -f data/shared && echo "all that $ranks process(es) wrote came back right"; }
