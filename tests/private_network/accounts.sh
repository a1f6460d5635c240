#!/bin/bash
# Gives the embedded cluster two ordinary users, a copy of the suite that they can read, and a host beyond its gateway.
# Controller: the nodes inherit its mounts
set -euo pipefail
[[ $HOSTNAME == controller ]] || exit 0
cd /run/cluster

grep -vE '^(alice|bob|sshd):' /etc/passwd >passwd
cp /etc/group group
echo 'sshd:*:5000:5000::/:/bin/false' >>passwd
id=5001
for user in alice bob; do
  echo "$user:*:$id:$id::/run/cluster/home/$user:/bin/bash" >>passwd
  echo "$user:x:$id:" >>group
  install -d -o $id -g $id -m 700 "home/$user"
  id=$((id + 1))
done
mount --bind passwd /etc/passwd
mount --bind group /etc/group

mkdir checkout libraries
mount --bind -o ro "${CHECKOUT:?}" checkout
mount --bind -o ro "${LIBRARIES:?}" libraries
echo "${NETWORK_KEYS:-}" >network.toml

ip -batch - <<<'netns add outside
  link add uplink type veth peer name eth0 netns outside
  address add 192.0.2.1/24 dev uplink
  link set uplink up'
nsenter --net=/run/netns/outside ip -batch - <<<'address add 192.0.2.2/24 dev eth0
  link set eth0 up
  link set lo up'
