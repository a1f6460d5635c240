# shellcheck shell=bash disable=SC2034
# Environment Modules in place of Lmod, with BLIS as the only BLAS, in a module like those that Spack writes.
loaded=''
module_system=/usr/share/modules/init/bash
rm -r /opt/modulefiles/openblas
mkdir /opt/modulefiles/blis
printf '%s\n' '#%Module' 'prepend-path CMAKE_PREFIX_PATH /opt/apps/blis-openmp/.' >/opt/modulefiles/blis/1.2-gcc-14-abcdefg
