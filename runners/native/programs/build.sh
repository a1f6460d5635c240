#!/bin/bash
# Usage: build.sh OUTDIR
# Builds every C file here into a program of its name, and the recorder that is preloaded into other programs.
set -euo pipefail

mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "${BASH_SOURCE[0]}")"
read -ra compile <<<"${MPICC:-mpicc} ${CFLAGS:--O3} -Wall -Wextra -Werror -fopenmp"

for source in *.c; do
  "${compile[@]}" -o "$out/${source%.c}" "$source" ../record/record.c -ldl
done
"${compile[@]}" -shared -fPIC -o "$out/librecord.so" ../record/*.c -ldl
