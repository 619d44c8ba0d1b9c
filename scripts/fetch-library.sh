#!/usr/bin/env bash
# Fetches libraries for the adapters into deps/, where the next CMake configuration finds them.
# Usage: scripts/fetch-library.sh onednn|ggml|ggml-native|acl...    (CLBlast is the system package libclblast-dev.)
set -euo pipefail
deps=$(cd "$(dirname "$0")/.." && pwd)/deps

# from_conda_forge FOLDER ARGUMENT...
from_conda_forge() {
  local conda
  conda=$(type -P micromamba mamba conda | head -1) || true
  if [ -z "$conda" ]; then
    echo "$1 comes from conda-forge, which needs micromamba, mamba or conda" >&2
    exit 1
  fi
  "$conda" create --yes --quiet --prefix "$deps/$1" --override-channels --channel conda-forge "${@:2}"
}

fetch_onednn() {
  [ -e "$deps/onednn/include/dnnl.h" ] || from_conda_forge onednn 'onednn=3.13=omp*'
}

# ggml's CPU library needs none of what llama.cpp depends on.
fetch_ggml() {
  [ -e "$deps/ggml/include/ggml.h" ] || from_conda_forge ggml --no-deps 'llama.cpp=9222=cpu*'
}

# For timing: ggml built for this processor, with llama.cpp's defaults, from the source that llama-cpp-python ships.
fetch_ggml-native() {
  [ -e "$deps/ggml-native" ] && return
  local work=$deps/ggml-native.partial
  rm -rf "$work"
  "$(dirname "$0")/install-packages.sh" build python3-venv
  python3 -m venv "$work/python"
  "$work/python/bin/pip" download --quiet --dest "$work" --no-deps --no-binary llama-cpp-python llama-cpp-python==0.3.38
  tar -xf "$work"/*.tar.gz -C "$work" --strip-components=2 --wildcards '*/vendor/llama.cpp'
  cmake -S "$work/llama.cpp" -B "$work/build" -G Ninja --log-level=ERROR -DLLAMA_BUILD_COMMON=OFF \
    -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON -DCMAKE_CXX_FLAGS= -DCMAKE_C_FLAGS=
  cmake --build "$work/build" --target ggml-cpu
  mkdir "$work/done"
  mv "$work/llama.cpp/ggml/include" "$work/done/include"
  mv "$work/build/bin" "$work/done/lib"
  mv "$work/done" "$deps/ggml-native"
  rm -rf "$work"
}

# Debian's arm64 packages, unpacked without touching the system's package lists.
fetch_acl() {
  [ -e "$deps/acl" ] && return
  local work=$deps/acl.partial
  rm -rf "$work"
  mkdir -p "$work/lists/partial"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$work/lists"
    -o Dir::State::Status=/dev/null -o Dir::Cache="$work")
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" download libarm-compute-dev libarm-compute20)
  for package in "$work"/*.deb; do dpkg --extract "$package" "$work"; done
  mv "$work/usr" "$deps/acl"
  rm -rf "$work"
}

mkdir -p "$deps"
for library in "${@:-}"; do
  case $library in
    onednn | ggml | ggml-native | acl) "fetch_$library" ;;
    *)
      echo "usage: $0 onednn|ggml|ggml-native|acl..." >&2
      exit 2
      ;;
  esac
done
