#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer under ASan and UBSan, one after another, and stops at the first finding.
# Usage: fuzz.sh [SECONDS [TARGET...]]. Each target gets SECONDS (180); the targets are the folders of tests/fuzz/inputs.
# What a run learns stays in build-fuzz/corpus for the next one.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
seconds=${1:-180}
targets=("${@:2}")
inputs=$PWD/tests/fuzz/inputs
folder=$PWD/build-fuzz
[ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(ls "$inputs")
for target in "${targets[@]}"; do
  [[ $seconds =~ ^[1-9][0-9]*$ && -d $inputs/$target ]] && continue
  echo "usage: $0 [SECONDS [$(ls "$inputs" | paste -sd '|')]...]" >&2
  exit 2
done

scripts/install-packages.sh clang libclang-rt-dev libomp-dev
CC=clang CXX=clang++ BUILD_TARGETS=fuzzer scripts/build.sh "$folder" -DLAYERCHECK_FUZZ=ON -DLAYERCHECK_ADAPTERS=OFF \
  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-O1 -gline-tables-only'

# Recording where each block was allocated is slow. A finding's rerun shows it.
export ASAN_OPTIONS=${ASAN_OPTIONS:-malloc_context_size=0:quarantine_size_mb=16}
options=(-max_total_time="$seconds" -timeout=60 -max_len=6000 -len_control=20 -entropic_scale_per_exec_time=1
  -dict=tests/fuzz/words.dict)
for target in "${targets[@]}"; do
  samples=("$inputs/$target")
  [ "$target" != config ] || samples+=("$PWD/configs")
  mkdir -p "$folder/corpus/$target" "$folder/findings"
  log=$folder/$target.log
  if ! LAYERCHECK_FUZZ_TARGET=$target "$folder/tests/fuzz/fuzzer" "${options[@]}" \
    -artifact_prefix="$folder/findings/$target-" "$folder/corpus/$target" "${samples[@]}" </dev/null >"$log" 2>&1; then
    grep -av '^#[0-9]' "$log" | tail -n 60
    echo "$target: a finding. Once it is mended, add its input to tests/fuzz/inputs/$target." >&2
    exit 1
  fi
  echo "$target: $(tail -n 1 "$log")"
done
