#!/bin/bash
# Usage: build.sh OUTDIR
# Builds every C file here into a program of its name in OUTDIR.
# Each is static where the system has a static C library, so that it runs in any image.
set -euo pipefail

mkdir -p "$1"
for source in "$(dirname "${BASH_SOURCE[0]}")"/*.c; do
  compile=(cc -O2 -Wall -Wextra -Werror -pthread -o "$1/$(basename "$source" .c)" "$source")
  "${compile[@]}" -static || "${compile[@]}"
done
