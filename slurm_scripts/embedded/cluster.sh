#!/bin/bash
# Usage: cluster.sh [SERVICE...], as the first process of fresh mount, network, UTS, IPC and PID namespaces.
#
# A real Slurm on one machine: munged, slurmctld, and a slurmd in namespaces of its own for each node.
# Prints "ready", then lives until its standard input closes. All its state is in memory that only these
# namespaces see, so however it ends, nothing stays behind. Each SERVICE script is run on every node. One
# with a comment "# Controller:" is first run here too, where it may add to slurm.conf.
#
# Environment: NODES SOCKETS CORES THREADS MEMORY_MB; optional LINK_RATE (bit/s), CGROUP, EXTRA_CONF, PATIENCE (s).
set -euo pipefail
[[ $$ == 1 ]] || { echo "cluster.sh must be the first process of namespaces of its own" >&2; exit 2; }

here=$(dirname "${BASH_SOURCE[0]}")
state=/run/cluster
export PATH=$PATH:/usr/sbin:/sbin SLURM_CONF=$state/slurm.conf

mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p $state/controller /run/netns
mkdir -m 1777 /run/tmp
hostname controller

ip link set lo up
ip link add bridge0 type bridge
ip address add 10.77.0.254/24 dev bridge0
ip link set bridge0 up
printf '127.0.0.1 localhost\n10.77.0.254 controller\n' >$state/hosts

# All namespaces share the kernel's tables of neighbours, which by default hold 1,024 entries, and packets are lost
# once one is full. Permanent entries do not count. So many nodes get those, and no IPv6 addresses.
neighbours='' link_options=''
if ((NODES > 16)); then
  link_options='addrgenmode none'
  for ((n = 1; n <= NODES; n++)); do
    printf -v neighbours '%sneighbour add 10.77.0.%d lladdr 02:77:00:00:00:%02x dev eth0 nud permanent\n' "$neighbours" $n $n
  done
fi

for ((n = 1; n <= NODES; n++)); do
  echo "10.77.0.$n node$n" >>$state/hosts
  printf -v address '02:77:00:00:00:%02x' $n
  ip -batch - <<<"netns add node$n
    link add port$n type veth peer name eth0 address $address netns node$n
    link set port$n master bridge0 $link_options
    link set port$n up"
  nsenter --net="/run/netns/node$n" ip -batch - <<<"link set lo up
    address add 10.77.0.$n/24 dev eth0
    link set eth0 $link_options
    link set eth0 up
    $neighbours"
  if [[ ${LINK_RATE:-} ]]; then
    nsenter --net="/run/netns/node$n" tc qdisc add dev eth0 root tbf rate "${LINK_RATE}bit" burst 128kb latency 50ms
  fi
done
mount --bind $state/hosts /etc/hosts

# PMIx fails if nodes share TmpFS, hence %n. Every job takes the one licence, as jobs would share cores.
cat >"$SLURM_CONF" <<END
ClusterName=embedded
SlurmctldHost=controller
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmctldLogFile=$state/controller.log
SlurmdSpoolDir=$state/%n/spool
SlurmdPidFile=$state/%n/slurmd.pid
SlurmdLogFile=$state/%n/slurmd.log
TmpFS=$state/%n/tmp
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
PropagateResourceLimits=NOFILE,STACK
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
ReturnToService=2
KillWait=10
MessageTimeout=$((10 + NODES / 4))
TCPTimeout=$((2 + NODES / 8))
Licenses=machine:1
NodeName=node[1-$NODES] Sockets=$SOCKETS CoresPerSocket=$CORES ThreadsPerCore=$THREADS RealMemory=$MEMORY_MB
PartitionName=embedded Nodes=ALL Default=YES MaxTime=INFINITE
${EXTRA_CONF:-}
END

# Slurm needs no control groups here, but its plug-in for cgroup v2 would not start inside these namespaces.
# Before 24.05 the plug-in cannot be disabled. That for cgroup v1 does nothing until it is used.
release=$(slurmd -V | grep -oE '[0-9]+' | head -n 1)
if ((release >= 24)); then
  echo CgroupPlugin=disabled >$state/cgroup.conf
elif ((release >= 22)); then
  echo CgroupPlugin=cgroup/v1 >$state/cgroup.conf
fi

for service; do
  if grep -q '^# Controller:' "$service"; then bash "$service" >&2 </dev/null; fi
done
SECONDS=0

(umask 077 && head -c 128 /dev/urandom >$state/munge.key)
munged --force --key-file=$state/munge.key --socket=$state/munge.socket --pid-file=$state/munge.pid \
  --log-file=$state/munge.log --seed-file=$state/munge.seed >&2
slurmctld -D >/dev/null 2>&1 </dev/null &
for ((n = 1; n <= NODES; n++)); do
  mkdir -p "$state/node$n/spool" "$state/node$n/tmp"
  nsenter --net="/run/netns/node$n" unshare --mount --uts --ipc \
    bash "$here/node.sh" "node$n" "$@" >"$state/node$n/start.log" 2>&1 </dev/null &
done

until [[ $(sinfo --noheader --states=idle --responding --format=%D 2>/dev/null) == "$NODES" ]]; do
  if ((SECONDS > ${PATIENCE:-60} + 30 + NODES)); then
    tail -n 5 $state/controller.log $state/node*/*.log >&2
    exit 1
  fi
  sleep 0.1
done
echo ready
while read -r _; do :; done

# Control groups are the one thing that outlives namespaces. Services keep theirs under $CGROUP.
kill -KILL -1
for _ in {1..20}; do
  [[ ${CGROUP:-} ]] || break
  find /sys/fs/cgroup -depth -type d \( -name "$CGROUP" -o -path "*/$CGROUP/*" \) -delete 2>/dev/null && break
  sleep 0.1
done
