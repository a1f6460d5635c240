#!/bin/bash
# Writes $SIZE bytes in files of 256 KiB. They do not compress, so every form of the image grows by that much.
set -euo pipefail

head -c "$SIZE" /dev/urandom | split --bytes=256K --suffix-length=5 - filler-
