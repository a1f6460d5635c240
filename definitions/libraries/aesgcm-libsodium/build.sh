#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/libaesgcm-libsodium.so from its source in runners/native/aesgcm-libsodium.
exec bash "$(dirname "${BASH_SOURCE[0]}")/../../../runners/native/aesgcm-libsodium/build.sh" "$@"
