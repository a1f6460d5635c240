#!/bin/bash -p
# Slurm Epilog for secure nodes. It removes the keys that a job did not take. The kernel has removed its mounts.
rm -rf "/run/hpcc-study-secure/${SLURM_JOB_ID:?}"
exit 0
