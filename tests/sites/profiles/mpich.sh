# shellcheck shell=bash disable=SC2034,SC2154
# The users' MPI is MPICH.
use reserved-cores
loaded='mpich openblas'
