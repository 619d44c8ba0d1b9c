#!/usr/bin/env bash
# Usage: with-rusticl.sh BINARY [ARGUMENT...]. Runs it with Mesa 25.0's Rusticl as the only OpenCL driver. That is a
# second compiler, and its software device passes for a GPU, so it gets the GPU kernels. Needs Debian 12 or 13.
set -euo pipefail
grep -qx ID=debian /etc/os-release || { echo "$0: this needs Debian's package archive" >&2 && exit 1; }
root=$(cd "$(dirname "$(realpath "$0")")/../.." && pwd)
mesa=$root/deps/rusticl
"$root/scripts/install-packages.sh" patchelf libclc-15 # Mesa looks for libclc in one fixed place.

# Debian 13's packages, since the backport to Debian 12 leaves Rusticl out. They are only unpacked, so that no other
# program gets a new default device.
fetch_mesa() {
  local work=$mesa.partial archive
  rm -rf "$work"
  mkdir -p "$work/lists/partial" "$work/archives/partial"
  archive=$(. /etc/os-release && apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $VERSION_CODENAME")
  echo "deb ${archive%%$'\n'*} trixie main" >"$work/sources.list"
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$work/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$work"
    -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends mesa-opencl-icd
  for package in "$work"/archives/*.deb; do dpkg --extract "$package" "$work/files"; done
  ln -s llvm-19/lib "$work/files/usr/lib/lib" # Where Mesa looks for Clang's headers.
  mv "$work/files" "$mesa"
  rm -rf "$work"
}
[ -e "$mesa" ] || fetch_mesa

# Those packages need their own C library, so what runs is a copy of the binary that starts with it.
libraries=$mesa/usr/lib/$(uname -m)-linux-gnu
copy=$(mktemp "$1.rusticl-XXXXXX")
trap 'rm "$copy"' EXIT
patchelf --set-interpreter "$libraries"/ld-linux-*.so.* --force-rpath --add-rpath "$libraries" --output "$copy" "$1"
chmod +x "$copy"
export OCL_ICD_VENDORS=$libraries/libRusticlOpenCL.so.1 RUSTICL_ENABLE=llvmpipe RUSTICL_DEVICE_TYPE=gpu
# Small cases spend nearly all their time in the last stage of compiling, which these two shorten.
export GALLIVM_PERF=${GALLIVM_PERF-nopt} LP_NATIVE_VECTOR_WIDTH=${LP_NATIVE_VECTOR_WIDTH-128}
"$copy" "${@:2}"
