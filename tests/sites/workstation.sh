# shellcheck shell=bash
# start.sh takes this for a profile. It turns the site's system into a workstation without Slurm, and starts nothing.
dpkg --listfiles slurm-client slurmctld slurmd munge | grep -E '^/usr/s?bin/.' | xargs rm -f
rm -rf /etc/slurm
printf '%s\n' 'export MODULEPATH=/opt/modulefiles' 'source /usr/share/lmod/lmod/init/bash' >/etc/profile.d/site.sh
hostname desk
ip link set lo up
echo '127.0.0.1 localhost desk' >/etc/hosts
echo 'nameserver 10.0.2.3' >/etc/resolv.conf
echo ready
while read -r _; do :; done
exit 0
