#!/bin/bash
# Usage: bootstrap.sh [EXTRA]
# Leaves the command at .venv/bin/hpcc-study, finding or fetching a Python that is new enough. Needs no root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
private=${HPCC_STUDY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hpcc-study}/tools/python

usable() { "$1" -c 'import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 11))' &>/dev/null; }

find_python() {
  local candidate
  for candidate in ${PYTHON:+"$PYTHON"} python3 python3.{11..16} "$private"/bin/python3 "$private"/*/bin/python3; do
    if usable "$candidate"; then
      python=$candidate
      return 0
    fi
  done
  return 1
}

with_conda() {
  local tool
  for tool in micromamba mamba conda; do
    if command -v $tool >/dev/null; then
      $tool create --quiet --yes --prefix "$private" --override-channels --channel conda-forge python=3.12 pip && return
    fi
  done
  return 1
}

# py-rattler is a conda client that an older Python's pip can install.
with_rattler() {
  python3 -m pip install --quiet --only-binary=:all: --target "$scratch" py-rattler &&
    PYTHONPATH=$scratch python3 -c '
import asyncio, sys, rattler
async def fetch():
    records = await rattler.solve(["conda-forge"], ["python 3.12.*", "pip"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(fetch())' "$private"
}

# uv is a plain binary, so even the pip of Python 3.6 can fetch it.
with_uv() {
  python3 -m pip install --quiet --only-binary=:all: --ignore-requires-python --target "$scratch/uv" uv &&
    "$scratch/uv/bin/uv" python install --no-bin --install-dir "$private" 3.12
}

if ! usable .venv/bin/python; then
  if ! find_python; then
    echo "There is no Python 3.11 or newer with venv here: fetching one into $private ..." >&2
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "${private%/*}"
    for fetch in with_conda with_rattler with_uv; do
      $fetch || true
      ! find_python || break
    done
    if ! find_python; then
      echo "Could not fetch one. Load a newer Python (module avail python), or set PYTHON=/path/to/python3." >&2
      exit 1
    fi
  fi
  "$python" -m venv --clear .venv
fi
echo "Installing hpcc-study in .venv ..." >&2
.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${1:+[$1]}"
