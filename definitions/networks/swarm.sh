# shellcheck shell=bash disable=SC2034
# An overlay network of Docker Swarm. Nothing is encrypted.
# Needs: root on the nodes, which must form a swarm in which the job's first node is a manager

# shellcheck source=slurm_scripts/node/swarm.sh
source "${lib:?}/swarm.sh"
proof=plain overlay_options=()
