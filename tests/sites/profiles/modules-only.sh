# shellcheck shell=bash disable=SC2034
# No module is loaded, so there is no mpicc and no BLAS. The default OpenBLAS is a serial build.
loaded=''
sed s/openmp/serial/ /opt/modulefiles/openblas/0.3 >/opt/modulefiles/openblas/0.4
