# shellcheck shell=bash disable=SC2034
# Every policy that goes with the others.
qos_nodes=2
for policy in qos-limits memory-per-cpu mixed-partition submit-filter modules-only srun-only; do use $policy; done
