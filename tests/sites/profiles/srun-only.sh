# shellcheck shell=bash disable=SC2034
# As in Spack's Open MPI for Slurm, mpirun only prints advice.
use reserved-cores
rm /opt/apps/openmpi/bin/mpirun
printf '%s\n' '#!/bin/sh' 'echo "This Open MPI is started with srun."' 'exit 2' >/opt/apps/openmpi/bin/mpirun
chmod +x /opt/apps/openmpi/bin/mpirun
