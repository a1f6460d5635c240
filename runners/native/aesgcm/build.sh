#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/libaesgcm.so with $MPICC and $CFLAGS.
set -euo pipefail

mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "${BASH_SOURCE[0]}")"
read -ra compile <<<"${MPICC:-mpicc} ${CFLAGS:--O3} -Wall -Wextra -Werror"

macros=$("${compile[@]}" -dM -E -x c - <<<'#include <mpi.h>')
sources=(./*.c)
if grep -qw OPEN_MPI <<<"$macros"; then
  headers=(mpi.h mpi-ext.h)
elif grep -qw MPICH_VERSION <<<"$macros"; then
  # The Fortran wrappers know only Open MPI's constants. Without them, Fortran is refused.
  headers=(mpi.h)
  mapfile -t sources < <(printf '%s\n' ./*.c | grep -v fortran_)
else
  echo "This library works only with Open MPI and with MPICH's family, and ${MPICC:-mpicc} is neither." >&2
  exit 1
fi

# The refusals come from this MPI's own headers, so a call that we have never heard of is refused too.
{
  echo '#include "refuse.h"'
  printf '#include <%s>\n' "${headers[@]}" | "${compile[@]}" -E -x c - |
    grep -oE '\bPMPIX?_[A-Za-z0-9_]+ *\(' | sed -E 's/^P//; s/ *\($//' | sort -u |
    grep -vxE -f <(grep -v '^#' harmless.txt) | sed 's/.*/REFUSE(&, \L&\E, \U&\E)/'
} >"$out/refused.c"

"${compile[@]}" -fPIC -fno-lto -I. -c -o "$out/refused.o" "$out/refused.c"
"${compile[@]}" -fPIC -fno-semantic-interposition -shared -Wl,--version-script=exports.map,--no-undefined \
  -o "$out/libaesgcm.so" "${sources[@]}" "$out/refused.o" -lcrypto -ldl -pthread
rm "$out/refused.c" "$out/refused.o"
