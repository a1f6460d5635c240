#!/bin/bash
# Runs inside the site's root while it is built. It moves MPI and BLAS to /opt/apps, where only a module finds them.
set -euo pipefail

rm -f /usr/bin/{mpicc,mpirun,mpiexec}

mkdir -p /opt/apps/{openmpi,mpich}/bin
ln -sf /usr/bin/opal_wrapper /opt/apps/openmpi/bin/mpicc
ln -sf /usr/bin/mpirun.openmpi /opt/apps/openmpi/bin/mpirun
ln -sf /usr/bin/mpicc.mpich /opt/apps/mpich/bin/mpicc
ln -sf /usr/bin/mpirun.mpich /opt/apps/mpich/bin/mpirun
ln -sf /usr/bin/hydra_pmi_proxy /opt/apps/mpich/bin/

cd "$(mktemp -d)"
for build in openblas-openmp openblas-pthread openblas-serial blis-openmp; do
  library=$(apt-cache depends "lib$build-dev" | awk '/Depends: lib(openblas|blis)[0-9]/ { print $2 }')
  apt-get -o APT::Sandbox::User=root download "lib$build-dev" "$library"
  for package in *.deb; do dpkg -x "$package" . && rm "$package"; done
  mkdir "/opt/apps/$build"
  mv usr/lib/*/"$build" "/opt/apps/$build/lib"
  rm "/opt/apps/$build"/lib/*.a
done

# A profile chooses its module system. The two packages conflict, so this one is only unpacked.
apt-get -o APT::Sandbox::User=root download environment-modules
dpkg --fsys-tarfile environment-modules*.deb | tar -xC / --keep-directory-symlink
rm /etc/profile.d/{lmod,modules}.sh
useradd --uid 4242 --shell /bin/bash --key SUB_UID_COUNT=0 --key SUB_GID_COUNT=0 researcher
