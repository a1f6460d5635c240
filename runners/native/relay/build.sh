#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/relay, which runs on the host of each node.
set -euo pipefail

mkdir -p "$1"
read -ra compile <<<"${MPICC:-cc}" # It needs no MPI, but that compiler is known to work here.
"${compile[@]}" -std=gnu11 -O2 -Wall -Wextra -Werror -o "$1/relay" "$(dirname "${BASH_SOURCE[0]}")/relay.c"
