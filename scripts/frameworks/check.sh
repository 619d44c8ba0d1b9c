#!/usr/bin/env bash
# Checks PyTorch's and ONNX Runtime's kernels. Arguments go to check.py.
# PYTHON names an interpreter that has the frameworks; without it, they are installed under build/.
set -euo pipefail
cd "$(dirname "$0")/../.."
if [ -z "${PYTHON:-}" ]; then
  PYTHON=build/frameworks-python/bin/python
  [ -x $PYTHON ] || python3 -m venv build/frameworks-python
  $PYTHON -m pip install -q numpy onnx onnxruntime torch torchvision
fi
exec "$PYTHON" -B -m scripts.frameworks.check "$@"
