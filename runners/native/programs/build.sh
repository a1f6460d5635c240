#!/bin/bash
# Usage: build.sh OUTDIR
# Builds every C file here into a program of its name, and the recorder that is preloaded into other programs.
set -euo pipefail

mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "${BASH_SOURCE[0]}")"
read -ra mpicc <<<"${MPICC:-mpicc}"
read -ra flags <<<"${CFLAGS:--O3} -Wall -Wextra -Werror -fopenmp"

for source in *.c; do
  "${mpicc[@]}" "${flags[@]}" -o "$out/${source%.c}" "$source" ../record/record.c -ldl
done

# With these two families of MPI, the recorder works in any image. With another, it needs the host's.
recorder=(-shared -fPIC -o "$out/librecord.so" ../record/{record,fortran}.c)
macros=$(echo '#include <mpi.h>' | "${mpicc[@]}" -dM -E -x c -)
if [[ $macros =~ define\ (OPEN_MPI|MPICH_VERSION)\  ]]; then
  cc -O2 -Wall -Wextra -Werror -DANY_MPI -U_FORTIFY_SOURCE -fno-stack-protector -nostdlib -Wl,-z,lazy \
    "${recorder[@]}" ../record/any_mpi.c -lgcc
else
  "${mpicc[@]}" "${flags[@]}" "${recorder[@]}" -ldl
fi
