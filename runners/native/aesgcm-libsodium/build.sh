#!/bin/bash
# Usage: build.sh OUTDIR
# Builds the plug-in OUTDIR/libaesgcm-libsodium.so with $CC and $CFLAGS.
set -euo pipefail

mkdir -p "$1"
read -ra compile <<<"${CC:-cc} ${CFLAGS:--O3} -Wall -Wextra -Werror"
"${compile[@]}" -fPIC -shared -Wl,--no-undefined -o "$1/libaesgcm-libsodium.so" \
  "$(dirname "${BASH_SOURCE[0]}")/libsodium.c" -lsodium
