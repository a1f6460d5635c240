#!/bin/bash
# The Debian or Ubuntu packages of a hybrid image. Run, it prints them; sourced, it sets `keep` and `temporary`.
# OpenBLAS is named, as Debian would otherwise pick the reference BLAS.

keep=(libopenblas0-openmp libblas3 libgomp1 libucx0 rdma-core ibverbs-providers)
temporary=(gcc make libc6-dev libopenblas-openmp-dev)
if [[ ${OPENMPI_VERSION:-} ]]; then
  keep+=(zlib1g perl) # essential packages may come to depend on Perl, which then cannot be purged
  temporary+=(g++ bzip2 xz-utils zlib1g-dev libucx-dev libibverbs-dev)
else
  read -ra keep <<<"${keep[*]} ${MPI_PACKAGES:-openmpi-bin}"
  read -ra temporary <<<"${temporary[*]} ${MPI_BUILD_PACKAGES:-libopenmpi-dev}"
fi

[[ ${BASH_SOURCE[0]} != "$0" ]] || echo "${keep[@]}" "${temporary[@]}"
