#!/bin/bash
# Usage: build.sh OUTDIR
# Builds the SPANK plug-in, which fits only the release of Slurm whose headers the compiler finds, and `enter`.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
compile=(cc -O2 -Wall -Wextra -Werror -fstack-protector-strong)
# The plug-in's thread may still be asleep when srun unloads it.
"${compile[@]}" -shared -fPIC -pthread -Wl,-z,nodelete -o "$1/spank.so" "$here"/{spank,pod,waiting}.c
"${compile[@]}" -o "$1/enter" "$here"/{enter,pod}.c
