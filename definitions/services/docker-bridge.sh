#!/bin/bash
# The Docker daemon with its bridge. The bridge has the same address on every node, which would mislead MPI.
DOCKER_BRIDGE=yes exec bash "${BASH_SOURCE[0]%/*}/dockerd.sh"
