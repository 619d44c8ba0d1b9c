#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing. Each argument is a package or one of the groups below.
set -euo pipefail

foreign_compiler=$([ "$(uname -m)" = x86_64 ] && echo g++-aarch64-linux-gnu || echo g++-x86-64-linux-gnu)
# Ubuntu has Chromium only as a snap. There, the page is tested with any chromedriver on the PATH, or else skipped.
browser=$(grep -qx ID=debian /etc/os-release && echo chromium chromium-driver || true)
declare -A groups=(
  [build]="g++ cmake ninja-build libcli11-dev nlohmann-json3-dev libfmt-dev libdlpack-dev ocl-icd-opencl-dev
           pocl-opencl-icd"
  [test]="libgtest-dev libgmock-dev libsimde-dev oclgrind libonnx-testdata python3-onnx python3-numpy
          python3-jsonschema python3-venv python3-cloudpickle python3-selenium zsh man-db $browser"
  [lint]="clang-format clang-tidy python3-venv"
  [cross]="$foreign_compiler qemu-user"
  [package]="dpkg-dev file git"
)

missing=()
for wanted in "$@"; do
  for package in ${groups[$wanted]:-$wanted}; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing ${missing[*]}" >&2
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
