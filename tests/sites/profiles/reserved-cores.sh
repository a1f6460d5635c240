# shellcheck shell=bash disable=SC2034
# Each node keeps a core and some memory for the system. The cores differ, so a job can have both nodes.
declare -gA nodes
nodes[node1]+=' CoreSpecCount=1 MemSpecLimit=500'
nodes[node2]+=' CpuSpecList=0 MemSpecLimit=500'
partition=${partition/MaxNodes=1/}
