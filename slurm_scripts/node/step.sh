#!/bin/bash
# Usage: step.sh NODE COMMAND...: run one process on a node of the Slurm job, which counts from 0.
exec srun --overlap --nodes=1 --ntasks=1 --relative="$1" --whole --cpu-bind=none --mpi=none "${@:2}" </dev/null
