#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/libaesgcm-boringssl.so from its source in runners/native/aesgcm-boringssl.
exec bash "$(dirname "${BASH_SOURCE[0]}")/../../../runners/native/aesgcm-boringssl/build.sh" "$@"
