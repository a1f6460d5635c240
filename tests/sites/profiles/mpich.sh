# shellcheck shell=bash disable=SC2034
# The users' MPI is MPICH.
use reserved-cores
loaded='mpich openblas'
