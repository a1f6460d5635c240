#!/bin/bash
# Copies fio with its libraries, so that the same one runs in every image. Only the C library is the image's.
# Tools: fio
set -euo pipefail

mkdir fio
cp "$(command -v fio)" fio
ldd "$(command -v fio)" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | grep -vE '/lib(c|m|dl|rt|pthread|resolv|util)\.so' |
  while read -r library; do cp "$library" fio; done
