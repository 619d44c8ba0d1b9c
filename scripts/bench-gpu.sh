#!/usr/bin/env bash
# Usage: bench-gpu.sh [FOLDER [TAG...]]. Prints the table of docs/performance.md for this machine's first GPU, or its rows
# with those tags, and leaves the reports in FOLDER (build/bench-gpu). SEED repeats a draw of shapes. LAYERCHECK names a
# binary to use in place of building one, with its clblast adapter, and PYTHON an interpreter that has PyTorch and
# torchvision for CUDA.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${1:-build/bench-gpu}
mkdir -p "$folder"

if [ -z "${LAYERCHECK:-}" ]; then
  scripts/install-packages.sh libclblast-dev
  scripts/build.sh
  LAYERCHECK=build/layercheck
fi
if [ -z "${PYTHON:-}" ]; then
  scripts/install-packages.sh python3-venv
  PYTHON=build/gpu-peers/bin/python
  [ -x $PYTHON ] || python3 -m venv build/gpu-peers
  $PYTHON -m pip install -q torch torchvision
fi

# Checking takes far longer than timing, so shards run side by side. They take turns at timing. A large case needs 8 GB.
shards=$(awk -v cores="$(nproc)" '/^MemAvailable/ { n = int($2 / 8e6); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo)
$PYTHON scripts/bench/draw_model_shapes.py "${SEED:-$RANDOM}" >"$folder/drawn.json"
bench() {
  "$LAYERCHECK" bench configs/bench-gpu.json "$folder/drawn.json" --cache cold --memory-checks off --judge sample \
    --min-time 0.03 --max-time 0.2 --python "$PYTHON" "${@:2}" --report "$folder/$1.json" >"$folder/$1.log" 2>&1 ||
    { cat "$folder/$1.log" >&2 && false; }
}
tags=("${@:2}")
wants() { [ ${#tags[@]} = 0 ] || [[ " ${tags[*]} " = *" $1 "* ]]; }
rm -f "$folder"/{shard-*,clblast.json,flash.json,cudnn.json}
running=()
for shard in $(seq "$shards"); do
  bench "shard-$shard" --shard "$shard/$shards" --backend opencl,torch:cuda --backend-option torch.sdpa=cudnn \
    "${tags[@]/#/--tag=}" &
  running+=($!)
done
if wants product; then
  bench clblast --backend clblast --tag product --filter dtype=f32 &
  running+=($!)
fi
if wants prefill; then
  bench flash --backend torch:cuda --backend-option torch.sdpa=flash --tag prefill &
  running+=($!)
fi
status=0
for process in "${running[@]}"; do wait "$process" || status=1; done
# Other shards can mislead cuDNN's search for its fastest algorithm, so it gets a second try, alone.
alone=()
for tag in convolution model_convolution; do
  if wants $tag; then alone+=(--tag $tag); fi
done
[ ${#alone[@]} = 0 ] || bench cudnn --backend torch:cuda "${alone[@]}" || status=1
"$LAYERCHECK" merge "$folder"/shard-*.json --report "$folder/main.json" || status=1
$PYTHON scripts/bench/gpu_table.py "$folder" | tee "$folder/table.md"
exit $status
