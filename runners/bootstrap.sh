#!/bin/bash
# Usage: bootstrap.sh [EXTRA]
# Leaves the command at .venv/bin/hpcc-study, finding or fetching a Python that is new enough. Needs no root.
# In an unpacked pack it uses only what was packed.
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

# RHEL 8 may have no python3 on PATH. Its pip is too old for today's wheels, so it first fetches a newer pip.
prepare_pip() {
  local candidate
  for candidate in ${PYTHON:+"$PYTHON"} python3 /usr/libexec/platform-python; do
    "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 6))' &>/dev/null || continue
    old=$candidate
    if "$old" -m venv --clear "$scratch/old" &>/dev/null; then
      old=$scratch/old/bin/python
    fi
    "$old" -m pip install --quiet --disable-pip-version-check --retries=1 --target "$scratch/pip" pip && return
  done
  return 1
}

old_pip() {
  PYTHONPATH=$scratch/pip "$old" -m pip install --quiet --disable-pip-version-check --only-binary=:all: "$@"
}

# py-rattler is a conda client that the pip of Python 3.8 and later can install.
with_rattler() {
  old_pip --target "$scratch/rattler" py-rattler &&
    PYTHONPATH=$scratch/rattler "$old" -c '
import asyncio, sys, rattler
async def fetch():
    records = await rattler.solve(["conda-forge"], ["python 3.12.*", "pip"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(fetch())' "$private"
}

# uv is a plain binary, so it runs under any Python. Its Pythons come from GitHub.
with_uv() {
  old_pip --ignore-requires-python --target "$scratch/uv" uv &&
    "$scratch/uv/bin/uv" python install --no-bin --install-dir "$private" 3.12
}

# conda-express is a plain binary too, and needs only conda-forge. Each release installs a fixed set of packages.
with_express() {
  old_pip --ignore-requires-python --no-deps --target "$scratch/cx" conda-express==26.7.2.post1 &&
    CX_PREFIX=$scratch/conda RATTLER_CACHE_DIR=$scratch/downloads CONDA_PKGS_DIRS=$scratch/packages \
      CONDA_REGISTER_ENVS=false "$scratch/cx/conda_express/bin/cx" create --quiet --yes \
      --prefix "$private/conda" --override-channels --channel conda-forge python=3.12 pip
}

fetched_by() {
  echo "== $1" >>"$log"
  "$1" >>"$log" 2>&1 && find_python
}

fetch_python() {
  echo "There is no Python 3.11 or newer with venv here: fetching one into $private ..." >&2
  mkdir -p "${private%/*}"
  log=$private.log
  : >"$log"
  fetched_by with_conda && return
  if prepare_pip >>"$log" 2>&1; then
    fetched_by with_rattler || fetched_by with_uv || fetched_by with_express || true
    find_python && return
  fi
  echo "Could not fetch one: see $log. Load a newer Python (module avail python), or set PYTHON=/path/to/python3." >&2
  echo "If this machine has no way to the internet, run 'make pack' on one that has: see docs/guide/1-first-run.md#a-site-with-no-network." >&2
  exit 1
}

# The packed wheels fit only the packed Python.
unpack_python() {
  python=$PWD/.python/bin/python3
  usable "$python" && return
  rm -rf .python
  if ! HOME=$scratch packed/micromamba create --no-rc --no-env --offline --quiet --yes --always-copy \
    --root-prefix "$scratch/root" --prefix "$PWD/.python" "$PWD"/packed/python/* >"$scratch/log" 2>&1; then
    tail -n 5 "$scratch/log" >&2
    echo "Cannot install the packed Python. Unpack the pack again, in a folder that has room and may hold programs." >&2
    exit 1
  fi
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
pip=(.venv/bin/python -m pip)
from=()
if [[ -d packed ]]; then
  unset PYTHONPATH PYTHONHOME
  pip+=(--isolated)
  from=(--no-index --find-links packed/wheels)
fi

if ! usable .venv/bin/python; then
  if [[ -d packed ]]; then
    unpack_python
  else
    find_python || fetch_python
  fi
  "$python" -m venv --clear .venv
fi
echo "Installing hpcc-study in .venv ..." >&2
if ! "${pip[@]}" install --quiet --disable-pip-version-check ${from[@]+"${from[@]}"} --editable ".${1:+[$1]}"; then
  echo "pip could not install it, for the reason above. For a machine with no network, see docs/guide/1-first-run.md#a-site-with-no-network." >&2
  exit 1
fi
