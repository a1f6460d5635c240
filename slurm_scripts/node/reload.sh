#!/bin/bash
# Usage: reload.sh RELOADER RUNTIME FILE...
# Moves files that a runtime's program has loaded to other pages of this node's memory: see job/luck.py.

# shellcheck source=slurm_scripts/node/runtime.sh
source "${BASH_SOURCE[0]%/*}/runtime.sh"
reloader=$1 runtime=$2 files=("${@:3}")
load_runtime "$runtime"
# shellcheck source=/dev/null
[[ ! -e $HPCC_STUDY_TMP/$ready_as.choice ]] || source "$HPCC_STUDY_TMP/$ready_as.choice"

if [[ ! $image ]]; then
  exec "$reloader" "${files[@]}"
elif [[ -d $image ]]; then
  exec "$reloader" "${files[@]/#/$image}"
elif [[ $keeps_image || ($image != *.sif && $image != *.sqsh && ! $guest_shell) ]]; then
  # Only the tool can reach its store. An image file needs nothing, since each launch mounts it anew.
  cp "$reloader" "$HPCC_STUDY_TMP/reload"
  exec bash "${BASH_SOURCE[0]%/*}/node.sh" inside "$runtime" "$HPCC_STUDY_TMP/reload" "${files[@]}"
fi
