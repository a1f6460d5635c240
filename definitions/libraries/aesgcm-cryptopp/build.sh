#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/libaesgcm-cryptopp.so from its source in runners/native/aesgcm-cryptopp.
exec bash "$(dirname "${BASH_SOURCE[0]}")/../../../runners/native/aesgcm-cryptopp/build.sh" "$@"
