#!/usr/bin/env bash
# Builds the wheel, and uses it from an empty folder. Run it in an environment that has the dependencies.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$root"
python -m pip install --quiet --no-deps --target "$scratch/site" "$scratch"/*.whl
export PYTHONPATH=$scratch/site PATH=$scratch/site/bin:$PATH
mkdir "$scratch/empty"
cd "$scratch/empty"
subspace-asr run --config speakers=1 systems=baseline training=clean >log 2>&1 || { cat log && exit 1; }
grep -q "$scratch/site/subspace_asr/pipeline/local/demo.py" work/demo/log/prepare_corpus.log
test -s work/demo/results/report.html
test -s work/demo/config.resolved.yaml
subspace-asr transcribe work/demo/exp/clean/baseline/model.npz work/demo/data/test | grep -c . >/dev/null
subspace-asr transcribe english work/demo/data/test | grep -c seven >/dev/null
echo "The wheel works."
