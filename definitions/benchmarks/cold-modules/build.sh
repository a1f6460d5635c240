#!/bin/bash
# Makes a Python of its own, and $SIZE modules for load.py, each with a shared library.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
cp -R "${PYTHON%/bin/*}" python
cp "$here/load.py" .
mkdir modules
# As in a real program, the libraries need further ones.
for ((number = 0; number < 10; number++)); do
  echo "int common_$number(int x) { return x + 1; }" | cc -shared -fPIC -x c - -o "modules/libcommon_$number.so"
done
for ((number = 0; number < SIZE; number++)); do
  # shellcheck disable=SC2016
  cc -shared -fPIC -DNUMBER="$number" -DCOMMON="common_$((number % 10))" "$here/library.c" \
    -Lmodules -l"common_$((number % 10))" -Wl,-rpath,'$ORIGIN' -o "modules/libmodule_$number.so"
  cp "$here/module.py" "modules/module_$number.py"
done
# A copy in an image has other dates, with which Python would compile each module again.
"$PYTHON" -I -S -m compileall -q --invalidation-mode unchecked-hash modules
