# shellcheck shell=bash disable=SC2034,SC2154
# Slurm refuses --mem=0 here.
partition+=' MaxMemPerCPU=1200'
conf+=$'\nEnforcePartLimits=ALL'
