#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/libaesgcm.so from its source in runners/native/aesgcm.
exec bash "$(dirname "${BASH_SOURCE[0]}")/../../../runners/native/aesgcm/build.sh" "$@"
