#!/bin/bash
# Mounts the NFS export at /work with caches of its own, so that this host's view can lag behind another's.
exec mount --mkdir -t nfs -o vers=4.2,nosharecache login:/ /work
