#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/timer. It is static where the system has a static C library, so that it runs in any image.
set -euo pipefail

mkdir -p "$1"
compile=(cc -O2 -Wall -Wextra -Werror -o "$1/timer" "$(dirname "${BASH_SOURCE[0]}")/timer.c")
"${compile[@]}" -static || "${compile[@]}"
