# shellcheck shell=bash disable=SC2034
# Slurm was told that each CPU is a socket.
shape='Sockets=2 CoresPerSocket=1 ThreadsPerCore=1'
