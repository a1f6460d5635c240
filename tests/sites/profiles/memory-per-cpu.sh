# shellcheck shell=bash disable=SC2034
# Slurm refuses --mem=0 here.
partition+=' MaxMemPerCPU=1200'
conf+=$'\nEnforcePartLimits=ALL'
