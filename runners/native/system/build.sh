#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/system-costs. It is static where the system has a static C library, so that it runs in any image.
set -euo pipefail

mkdir -p "$1"
compile=(cc -O2 -Wall -Wextra -Werror -pthread -o "$1/system-costs" "$(dirname "${BASH_SOURCE[0]}")/costs.c")
"${compile[@]}" -static || "${compile[@]}"
