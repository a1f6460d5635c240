#!/bin/bash
# Slurm Epilog. Lets go of the job's namespaces, and the kernel removes their devices.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
folder=/run/hpcc-study/${SLURM_JOB_ID:?}
[[ -d $folder ]] || exit 0
umount --lazy "$folder"/*/{user,net}
rm -rf "$folder"
exit 0
