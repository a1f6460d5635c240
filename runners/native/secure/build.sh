#!/bin/bash
# Usage: build.sh OUTDIR [JOB_PATH [SLURM_CONF]]
# Builds OUTDIR/one-writer. With the PATH that a site's secure jobs get, it also builds OUTDIR/launch.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
compile=(cc -O2 -Wall -Wextra -Werror)
mkdir -p "$1"
"${compile[@]}" -o "$1/one-writer" "$here/one-writer.c"
if [[ ${2:-} ]]; then
  "${compile[@]}" -static "-DJOB_PATH=\"$2\"" "-DJOB_SLURM_CONF=\"${3:-}\"" -o "$1/launch" "$here/launch.c"
fi
