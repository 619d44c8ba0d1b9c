#!/usr/bin/env bash
# Reproduces the CPU tables of docs/performance.md, on x86-64 or AArch64: fetches the peers, builds, and times on one
# thread and on two. Arguments go to bench_cpu.py. PYTHON names an interpreter that already has the packages below.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/fetch-library.sh ggml-native
scripts/fetch-library.sh onednn || echo "Going on without oneDNN's own adapter." >&2
scripts/build.sh
if [ -z "${PYTHON:-}" ]; then
  PYTHON=deps/torch/bin/python
  scripts/install-packages.sh python3-venv
  [ -x "$PYTHON" ] || python3 -m venv deps/torch
  "$PYTHON" -m pip install --quiet numpy onnx onnxruntime torch torchvision
fi
exec "$PYTHON" scripts/bench/bench_cpu.py build/layercheck "$@"
