#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/entry. It is static where the system has a static C library, so that it runs in any image.
set -euo pipefail

mkdir -p "$1"
compile=(cc -O2 -Wall -Wextra -Werror -o "$1/entry" "$(dirname "${BASH_SOURCE[0]}")/entry.c")
"${compile[@]}" -static || "${compile[@]}"
