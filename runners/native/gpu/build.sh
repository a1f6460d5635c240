#!/bin/bash
# Usage: build.sh OUTDIR
# Builds OUTDIR/gpu-costs: for CUDA if NVCC names its compiler, and otherwise for OpenCL.
# STAND_IN names the folder of PoCL, which runs kernels on the CPU.
set -euo pipefail

mkdir -p "$1"
cd "$1"
source=$(dirname "${BASH_SOURCE[0]}")
compile=(cc -O2 -Wall -Wextra -Werror -o gpu-costs "$source/costs.c")

if [[ ${NVCC:-} ]]; then
  # Machine code for each generation of GPU runs on any driver of the toolkit's major version.
  "$NVCC" --x cu --fatbin --gpu-architecture=all-major --allow-unsupported-compiler -o kernels "$source/kernels.cl"
  compile+=("$source/cuda.c")
else
  cp "$source/kernels.cl" kernels
  compile+=("$source/opencl.c")
  if [[ ${STAND_IN:-} ]]; then compile+=("-DSTAND_IN=\"$STAND_IN\""); fi
fi
"${compile[@]}" -DKERNELS_FILE='"kernels"' -ldl
rm kernels
