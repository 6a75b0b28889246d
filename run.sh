#!/usr/bin/env bash
# ./run.sh [snakemake arguments]   set up on first use, then run a recipe on all cores (default: demo)
# ./run.sh test [pytest arguments] the same set-up, then the tests
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=$root/.venv/bin/python

is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null; }

find_python() {
  for candidate in ${PYTHON:+"$PYTHON"} "python$(<"$root/.python-version")" python3 python3.15; do
    is_recent "$candidate" && echo "$candidate" && return
  done
  echo "error: Python 3.14 or later is needed. Install it, or name it: PYTHON=/path/to/python3 ./run.sh" >&2
  return 2
}

# The stamp is written last, so an interrupted install, new dependencies or a moved checkout install again.
wanted=$(echo "$root" && cat "$root/pyproject.toml")
if [[ $(cat "$root/.venv/installed" 2>/dev/null) != "$wanted" ]]; then
  echo "Installing subspace-asr and its dependencies in $root/.venv" >&2
  if ! is_recent "$python"; then
    base=$(find_python)
    "$base" -m venv --clear "$root/.venv"
  fi
  "$python" -m pip --version >/dev/null 2>&1 || "$python" -m ensurepip >/dev/null
  (cd "$root" && "$python" -m pip install --quiet --editable '.[test]')
  "$python" -m compileall -q "$root/src" # Python itself would not under PYTHONDONTWRITEBYTECODE
  echo "$wanted" >"$root/.venv/installed"
fi

if [[ ${1-} == test ]]; then
  cd "$root"
  exec "$python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile "${@:2}"
fi
exec "$python" -P -m subspace_asr run "$@"
