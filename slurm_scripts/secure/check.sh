#!/bin/bash -p
# Usage: check.sh, as root on each secure node. It tests each part of the set-up, and changes nothing.
# shellcheck disable=SC1091
here=$(cd "${BASH_SOURCE[0]%/*}" && pwd)
source "$here/settings" && source "$here/site.sh" || exit
export PATH=${job_path:?}
status=0

# check WHAT FUNCTION...
check() {
  local function problems
  problems=$(for function in "${@:2}"; do "$function"; done 2>&1)
  if [[ $problems ]]; then
    echo "FAILED  $1"
    echo "        ${problems//$'\n'/$'\n'        }"
    status=1
  else
    echo "ok      $1"
  fi
}

check "prolog and epilog" prolog_problems
check "Slurm's settings" slurm_problems forwarding_problems spank_problems
check job_submit.lua job_submit_problems
check launcher launcher_problems
check firewall firewall_problems firewall_order_problems
check "files and programs" file_problems
check signers signer_problems
check swap swap_problems
echo "Not checked: that users cannot log in to this node or the controller, and who has the MUNGE key."
exit "$status"
