# shellcheck shell=bash disable=SC2034
# An overlay network of Docker Swarm. Swarm encrypts it with IPsec.
# Needs: root on the nodes, which must form a swarm in which the job's first node is a manager, and a kernel with ESP

# shellcheck source=slurm_scripts/node/swarm.sh
source "${lib:?}/swarm.sh"
proof=encrypted overlay_options=(--opt=encrypted)
