#!/bin/bash
# Runs inside a hybrid image while it is built: installs MPI and BLAS, and builds the programs.
#
# Optional files beside this one:
#   settings     shell assignments: CFLAGS, BLAS=reference, OPENMPI_VERSION (build that from source),
#                MPI_PACKAGES and MPI_BUILD_PACKAGES (another MPI than Open MPI)
#   hpcc.tar.gz  and openmpi.tar: the sources, which are otherwise downloaded
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive LC_ALL=C TMPDIR=/opt/source/tmp TAR_OPTIONS=--no-same-owner
mkdir -p "$TMPDIR"
cd /opt/source/image
if [[ -e settings ]]; then
  set -a
  # shellcheck source=/dev/null
  source settings
  set +a
fi
# shellcheck source=definitions/image/packages.sh
source packages.sh

apt_get() { apt-get -y -o APT::Sandbox::User=root --no-install-recommends "$@"; }
need() { dpkg -s "$@" &>/dev/null || { apt_get update && apt_get install "$@"; }; }
download() { need curl ca-certificates && curl -fsSL -o "$1" "$2"; }

need "${keep[@]}" "${temporary[@]}"
if [[ -d /etc/openmpi ]]; then
  cp openmpi-mca-params.conf /etc/openmpi/
fi

if [[ ${OPENMPI_VERSION:-} ]]; then
  [[ -e openmpi.tar ]] || download openmpi.tar \
    "https://download.open-mpi.org/release/open-mpi/v${OPENMPI_VERSION%.*}/openmpi-$OPENMPI_VERSION.tar.gz"
  mkdir openmpi
  tar -xf openmpi.tar -C openmpi --strip-components=1
  (
    cd openmpi
    unset CFLAGS
    ./configure --prefix=/usr/local --with-ucx --with-slurm --disable-mpi-fortran --disable-oshmem \
      --disable-io-romio --disable-dependency-tracking
    make -j"$(nproc)" install
  )
  ldconfig
fi

[[ -e hpcc.tar.gz ]] || download hpcc.tar.gz https://hpcchallenge.org/projectsfiles/hpcc/download/hpcc-1.5.0.tar.gz
echo "0a6fef7ab9f3347e549fed65ebb98234feea9ee18aea0c8f59baefbe3cf7ffb8  hpcc.tar.gz" | sha256sum --check

case ${BLAS:-openblas} in
openblas) export BLAS_LIBS=-lopenblas ;;
reference)
  folder=/usr/lib/$(gcc -print-multiarch)/blas
  export BLAS_LIBS="-L$folder -l:libblas.so.3 -Wl,-rpath,$folder"
  ;;
*) echo "BLAS must be openblas or reference, not $BLAS" >&2 && exit 2 ;;
esac
bash ../hpcc/build.sh hpcc.tar.gz /opt/hpcc-study/bin
bash ../programs/build.sh /opt/hpcc-study/bin

# A small image is quicker to unpack on every node.
cd /
apt_get purge --auto-remove "${temporary[@]}"
rm -rf /opt/source /var/lib/apt/lists/* /var/cache/apt/*
