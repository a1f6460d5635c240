#!/bin/bash
# Usage: start.sh PROFILE...
# Configures and starts the site's daemons. A profile changes the variables below, and may write files.
set -euo pipefail

# Both nodes stand for the machine's first two CPUs, and MPI's ranks poll while they wait. So a job gets one node,
# unless a profile gives each node a CPU of its own.
shape='Sockets=1 CoresPerSocket=2 ThreadsPerCore=1'
declare -A nodes=([node1]='' [node2]='') # further keys of each node
partition='MaxNodes=1'
conf=''
accounting=() # commands for sacctmgr
loaded='openmpi openblas' # the modules that every user starts with
module_system=/usr/share/lmod/lmod/init/bash

use() {
  # shellcheck source=/dev/null
  source "/mnt/profiles/$1.sh"
}
cp -r /mnt/modulefiles /opt/modulefiles
for profile; do use "$profile"; done

cat >/etc/profile.d/site.sh <<END
export MODULEPATH=/opt/modulefiles
source $module_system
${loaded:+module load $loaded}
END

hostname login
mkdir -p /run/{netns,munge,mysqld,slurm}
ip -batch - <<<'link set lo up
  link add bridge0 type bridge
  address add 10.78.0.254/24 dev bridge0
  link set bridge0 up'
printf '127.0.0.1 localhost\n10.78.0.254 login\n' >/etc/hosts
echo 'nameserver 10.0.2.3' >/etc/resolv.conf # slirp4netns answers here, where the login node has a way out

cat >/etc/slurm/slurm.conf <<END
ClusterName=site
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=/run/slurm
SlurmctldLogFile=/scratch/slurmctld.log
SlurmdLogFile=/scratch/%n.log
SlurmdSpoolDir=/run/slurmd
SlurmdPidFile=/run/slurmd/pid
MailProg=/bin/true
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageEnforce=associations,limits,qos
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
JobAcctGatherType=jobacct_gather/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=900
PropagateResourceLimits=NONE
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
KillWait=10
MinJobAge=5
$conf
NodeName=DEFAULT $shape RealMemory=3000
$(for node in "${!nodes[@]}"; do echo "NodeName=$node ${nodes[$node]}"; done)
PartitionName=compute Nodes=ALL Default=YES MaxTime=1-0 $partition
END
printf '%s\n' CgroupPlugin=cgroup/v1 Constrain{Cores,RAMSpace,SwapSpace}=yes >/etc/slurm/cgroup.conf
(umask 077 && printf '%s\n' DbdHost=login SlurmUser=root StorageType=accounting_storage/mysql StorageUser=root \
  LogFile=/scratch/slurmdbd.log "${private_accounts:+PrivateData=accounts,jobs,usage,users}" >/etc/slurm/slurmdbd.conf)

patiently() {
  until "$@" &>/dev/null; do
    ((SECONDS < ${PATIENCE:-60})) || { echo "It never worked: $*" && tail -n 5 /scratch/*.log && exit 1; } >&2
    sleep 0.1
  done
}

munged --force >&2
mariadbd --user=root --skip-networking --innodb-flush-log-at-trx-commit=0 --debug-no-sync &>/scratch/mariadb.log &
patiently mariadb -e 'create database slurm_acct_db'
slurmdbd -D &>/dev/null &
patiently sacctmgr -i add cluster site
for command in 'add account physics' 'add user researcher account=physics' "${accounting[@]}"; do
  read -ra words <<<"$command"
  sacctmgr --immediate --quiet "${words[@]}" >&2
done

number=0
for node in "${!nodes[@]}"; do
  echo "10.78.0.$((++number)) $node" >>/etc/hosts
  ip netns add "$node"
  ip link add "port$number" master bridge0 up type veth peer name eth0 netns "$node"
  ip -netns "$node" -batch - <<<"link set lo up
    address add 10.78.0.$number/24 dev eth0
    link set eth0 up"
done
slurmctld -D &>/dev/null &
for node in "${!nodes[@]}"; do
  nsenter --net="/run/netns/$node" unshare --mount --uts --ipc bash /mnt/node.sh "$node" &>"/scratch/$node-start.log" &
done

all_idle() { (($(sinfo --noheader --Node --states=idle --responding --format=%N | sort -u | wc -l) == ${#nodes[@]})); }
patiently all_idle
echo ready
while read -r _; do :; done
