#!/bin/bash
# Usage: outside.sh RUNTIME [NAME=VALUE...] COMMAND...
# Runs a command on the node itself, with the variables and the modules that the runtime's tool gets.

# shellcheck source=slurm_scripts/node/runtime.sh
source "${BASH_SOURCE[0]%/*}/runtime.sh"
load_runtime "$1"
# shellcheck source=/dev/null
[[ ! -e $HPCC_STUDY_TMP/$ready_as.modules ]] || source "$HPCC_STUDY_TMP/$ready_as.modules"
exec env "${@:2}"
