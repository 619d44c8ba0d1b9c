#!/usr/bin/env bash
# Usage: build.sh [FOLDER [CMAKE OPTION...]]. Installs what is missing, then configures and builds; FOLDER is build.
# BUILD_TARGETS limits the build to some CMake targets.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${1:-build}
scripts/install-packages.sh build

# A folder that exists keeps its generator.
[ -f "$folder/CMakeCache.txt" ] || export CMAKE_GENERATOR=Ninja
cmake -B "$folder" --log-level=WARNING "${@:2}"
cmake --build "$folder" --parallel "$(nproc)" --target ${BUILD_TARGETS:-all}
