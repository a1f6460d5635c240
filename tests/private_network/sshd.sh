#!/bin/bash
# An sshd on each host of the embedded cluster, with the lines that the network's set-up wrote.
# Controller: it makes the keys
set -euo pipefail
cd /run/cluster

if [[ $HOSTNAME == controller ]]; then
  for key in host-key user-key; do "${OPENSSH:?}/bin/ssh-keygen" -q -t ed25519 -N '' -f $key; done
  cat >sshd_config <<END
HostKey $PWD/host-key
AuthorizedKeysFile $PWD/user-key.pub
StrictModes no
PidFile none
PerSourcePenalties no
SetEnv SLURM_CONF=$SLURM_CONF
Include $PWD/network/sshd.conf
END
  mount --bind sshd_config "$OPENSSH/etc/sshd_config"
  # sshd needs /var/empty, which this machine may lack.
  mkdir -p var/{changes,work}
  mount -t overlay -o "lowerdir=/var,upperdir=$PWD/var/changes,workdir=$PWD/var/work" overlay /var
  mkdir -p /var/empty
fi
"$OPENSSH/bin/sshd" -E "$PWD/$HOSTNAME-sshd.log"
