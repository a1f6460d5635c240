#!/bin/bash
# Usage: start.sh, inside the emulated machine.
# Starts soft RoCE, an NFS server whose export is mounted at /work, and Slurm with two nodes. Each node is the whole machine.
set -euo pipefail
here=${BASH_SOURCE[0]%/*}

# Soft RoCE works only in the first network namespace, so all hosts share that one.
hostname login
modprobe --all dummy rdma_rxe ib_uverbs rdma_ucm nfsd nfsv4
ip -batch - <<<'link add eth0 type dummy
  address add 10.79.0.1/24 dev eth0
  link set eth0 up'
printf '127.0.0.1 localhost\n10.79.0.1 login node1 node2\n' >/etc/hosts
rdma link add rxe0 type rxe netdev eth0
chmod 666 /dev/infiniband/*
ulimit -l unlimited

mount --mkdir -t tmpfs -o mode=755,uid=researcher,gid=researcher tmpfs /srv/work
mount -t tmpfs tmpfs /var/lib/nfs
mkdir /var/lib/nfs/v4recovery
touch /var/lib/nfs/etab
mount -t nfsd nfsd /proc/fs/nfsd
exportfs -o rw,fsid=0,no_subtree_check 10.79.0.1:/srv/work
rpc.mountd --no-nfs-version 3
rpc.nfsd --no-nfs-version 3 --grace-time 10
bash "$here/mount_work.sh"

cat >/etc/slurm/slurm.conf <<END
ClusterName=emulated
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=/run/slurm
SlurmctldLogFile=/run/slurm/controller.log
SlurmdLogFile=/run/slurm/%n.log
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
PropagateResourceLimits=NONE
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MessageTimeout=60
# This shape is wrong on purpose: it gives the two sockets as one.
NodeName=DEFAULT Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=1800
NodeName=node1 Port=6821
NodeName=node2 Port=6822
PartitionName=compute Nodes=ALL Default=YES MaxTime=1-0
END
printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes Constrain{Cores,RAMSpace}=yes >/etc/slurm/cgroup.conf
echo '+cpuset +cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control

mkdir /run/{munge,slurm}
munged --force
slurmctld
for node in node1 node2; do
  unshare --mount --uts --ipc --pid --fork --mount-proc bash "$here/node.sh" "$node" &>"/run/slurm/$node-start.log" &
done

deadline=$((SECONDS + 180))
until [[ $(sinfo --noheader --states=idle --responding --format=%D) == 2 ]]; do
  ((SECONDS < deadline)) || { echo "The nodes did not come up." && tail /run/slurm/*.log && exit 1; } >&2
  sleep 1
done
