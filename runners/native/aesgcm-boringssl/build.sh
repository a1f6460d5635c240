#!/bin/bash
# Usage: build.sh OUTDIR
# Builds the plug-in OUTDIR/libaesgcm-boringssl.so with $CC and $CFLAGS, and puts a copy of BoringSSL beside it.
# $BORINGSSL is a prefix with include/ and a shared lib/libcrypto.so. Without it, Debian's package is used.
set -euo pipefail

mkdir -p "$1"
read -ra compile <<<"${CC:-cc} ${CFLAGS:--O3} -Wall -Wextra -Werror"
if [[ ${BORINGSSL:-} ]]; then
  headers=$BORINGSSL/include library=$BORINGSSL/lib/libcrypto.so
  if [[ ! -e $library ]]; then library=$BORINGSSL/lib64/libcrypto.so; fi
else
  headers=/usr/include/android library=/usr/lib/$("${compile[0]}" -print-multiarch)/android/libcrypto.so
fi
cp "$library" "$1/libboringssl-crypto.so"
# shellcheck disable=SC2016
"${compile[@]}" -isystem "$headers" -fPIC -shared -Wl,--no-undefined,-rpath,'$ORIGIN' -o "$1/libaesgcm-boringssl.so" \
  "$(dirname "${BASH_SOURCE[0]}")/boringssl.c" -ldl
