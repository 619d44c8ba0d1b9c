#!/usr/bin/env bash
# Fetches each named library (default: all four), builds its adapter and runs a small set of cases through it.
# It also lints the code that only these builds compile.
# Usage: check-libraries.sh [onednn|ggml|clblast|acl]...
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
cases=tests/plugins/libraries.json
faults=configs/expected-failures

# replay_faults FILE TOOL...: each replay line of the file must still go wrong.
replay_faults() {
  local replays line status
  replays=$(python3 -c 'import json, sys; [print(f["replay"]) for f in json.load(sys.stdin)["failures"]]' <"$1")
  while read -r line; do
    status=0
    eval "\"\${@:2}\" ${line#layercheck }" </dev/null >/dev/null || status=$?
    [ $status = 1 ] || { echo "$1: exit code $status, not 1, from $line" >&2 && exit 1; }
  done <<<"$replays"
}

check_onednn() {
  scripts/fetch-library.sh onednn
  scripts/build.sh
  LINT_BUILD=build scripts/lint.sh layercheck_onednn
  # Which faults show depends on the instruction set, so use one that every x86-64 machine of today has.
  local tool=(env ONEDNN_MAX_CPU_ISA=AVX2 build/layercheck)
  "${tool[@]}" run $cases configs/precommit.json --backend onednn \
    --expected-failures $faults/onednn.json --expected-failures $faults/onednn-without-vnni.json
  replay_faults $faults/onednn.json "${tool[@]}"
  replay_faults $faults/onednn-without-vnni.json "${tool[@]}"
  if grep -qw avx512bw /proc/cpuinfo; then replay_faults $faults/onednn-avx512.json build/layercheck; fi
  # These 8-bit sums cannot saturate, so they also pass on the host's best instruction set.
  build/layercheck run $cases --backend onednn --tag narrow-weights
}

check_ggml() {
  scripts/fetch-library.sh ggml
  scripts/build.sh
  LINT_BUILD=build scripts/lint.sh layercheck_ggml
  build/layercheck run $cases configs/precommit.json --backend ggml --expected-failures $faults/ggml.json
  replay_faults $faults/ggml.json build/layercheck
}

check_clblast() {
  scripts/install-packages.sh libclblast-dev
  scripts/build.sh
  # PoCL takes minutes to optimize CLBlast's kernels.
  POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable build/layercheck run $cases --backend clblast --jobs 1 \
    --expected-failures $faults/clblast.json
}

check_acl() {
  local folder=build tool=(build/layercheck)
  scripts/fetch-library.sh acl
  if [ "$(uname -m)" = x86_64 ]; then
    scripts/cross.sh
    folder=build-aarch64
    tool=(qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a53 "$folder/layercheck")
  else
    scripts/build.sh
  fi
  LINT_BUILD=$folder scripts/lint.sh layercheck_acl 'layercheck_cpu_neon[a-z0-9_]*'
  "${tool[@]}" run $cases --backend acl --filter 'dtype=(f32|qasymm8)' --expected-failures $faults/acl.json
  replay_faults $faults/acl.json "${tool[@]}"
}

[ $# -gt 0 ] || set -- onednn ggml clblast acl
for library in "$@"; do
  case $library in
    onednn | ggml | clblast | acl) "check_$library" ;;
    *)
      echo "usage: $0 [onednn|ggml|clblast|acl]..." >&2
      exit 2
      ;;
  esac
done
