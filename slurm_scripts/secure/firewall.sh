#!/bin/bash -p
# Usage: firewall.sh, as root on each secure node, whenever it boots.
# It admits only the controller and the secure nodes to slurmd's port, so no other host can start a step or a task.
# shellcheck disable=SC1091,SC2046
set -euo pipefail
here=$(cd "${BASH_SOURCE[0]%/*}" && pwd)
source "$here/settings"
source "$here/site.sh"
: "${chain:?}"
export PATH=${job_path:?}

for tool in $(firewall_tools); do
  # The rules change at one stroke, so the port is never open in between.
  {
    echo "*filter"
    echo ":$chain - [0:0]"
    firewall_rules "$tool" | sed "s/^/-A $chain /"
    if "$tool" -w -C INPUT $(firewall_entry) 2>/dev/null; then
      echo "-D INPUT $(firewall_entry)"
    fi
    echo "-I INPUT 1 $(firewall_entry)"
    echo COMMIT
  } | "$tool-restore" -w --noflush
done
