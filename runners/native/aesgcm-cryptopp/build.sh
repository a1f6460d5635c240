#!/bin/bash
# Usage: build.sh OUTDIR
# Builds the plug-in OUTDIR/libaesgcm-cryptopp.so with $CXX and $CFLAGS.
set -euo pipefail

mkdir -p "$1"
read -ra compile <<<"${CXX:-c++} ${CFLAGS:--O3} -Wall -Wextra -Werror"
"${compile[@]}" -fPIC -shared -Wl,--no-undefined -o "$1/libaesgcm-cryptopp.so" \
  "$(dirname "${BASH_SOURCE[0]}")/cryptopp.cpp" -lcryptopp
