#!/bin/bash
# Usage: user.sh COMMAND...
# Runs the command as the ordinary user, with the site's MPI and BLAS modules on offer.
exec setpriv --reuid=researcher --regid=researcher --clear-groups env HOME=/home/researcher USER=researcher \
  MODULEPATH=/mnt/sites/modulefiles PATH=/usr/bin:/home/researcher/hpcc-study/.venv/bin \
  bash -c 'source /usr/share/lmod/lmod/init/bash && exec "$@"' - "$@"
