# shellcheck shell=bash disable=SC2034
# A third node has more memory, and Slurm would choose it first.
declare -gA nodes
nodes[node1]+=' Weight=2'
nodes[node2]+=' Weight=2'
nodes[large1]='RealMemory=8000 Weight=1'
