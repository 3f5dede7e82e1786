#!/usr/bin/env bash
# Build a wheel, and take it from `init` to metrics outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$checkout/.venv/bin/pip" wheel --quiet --no-deps "$checkout"
"$checkout/.venv/bin/pip" install --quiet --no-deps --target site foldproof-*.whl
# The wheel comes first on both paths; the checkout's environment lends only the dependencies.
export PYTHONPATH="$scratch/site" PATH="$scratch/site/bin:$checkout/.venv/bin:$PATH"
python -c "import foldproof; assert foldproof.__file__.startswith('$scratch'), foldproof.__file__"

foldproof init project
cd project
foldproof add shapes --recipe domain-folders --from ../site/foldproof/project/setup/demos/demo \
  --set baseline.model=fine-tune baseline.backbone=tiny baseline.size=32 baseline.steps=10
dvc repro --quiet
grep '"value"' metrics/shapes.json
