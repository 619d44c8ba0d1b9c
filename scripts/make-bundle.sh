#!/usr/bin/env bash
# Usage: make-bundle.sh aarch64|x86_64 DIR. Builds layercheck for that architecture, and puts it into DIR with its own
# dynamic loader and libraries, for --remote-bundle. DIR/layercheck also runs by itself on any such Linux system.
# BUNDLE_BUILD names a finished build folder to take in place of building.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
case $#:${1:-} in
  2:aarch64 | 2:arm64) arch=aarch64 ;;
  2:x86_64 | 2:x86-64 | 2:amd64) arch=x86_64 ;;
  *) echo "usage: $0 aarch64|x86_64 DIR" >&2 && exit 2 ;;
esac
bundle=$(realpath -m -- "$2")
mark="# Starts layercheck with this bundle's own loader and libraries."
if [ -n "$(ls -A "$bundle" 2>/dev/null)" ] && ! grep -qsxF "$mark" "$bundle/layercheck"; then
  echo "$bundle holds something other than a bundle" >&2 && exit 2
fi

if [ -n "${BUNDLE_BUILD:-}" ]; then
  build=$(realpath -- "$BUNDLE_BUILD")
elif [ "$arch" = "$(uname -m)" ]; then
  build=$root/build && "$root/scripts/build.sh" >&2
else
  build=$root/build-$arch && "$root/scripts/cross.sh"
fi
tools=$arch-linux-gnu
[ "$arch" != "$(uname -m)" ] || tools=
tool() { LC_ALL=C "${tools:+$tools-}$1" "${@:2}"; }
dynamic_entries() { tool readelf -d "$1" | sed -nE "s/.*\(($2)\).*\[(.*)\]/\2/p"; }

# add_library NAME [FOLDER...] copies a library and those that it needs. OpenCL stays the device's own.
add_library() {
  local folder file
  [ ! -e "$bundle/lib/$1" ] && [[ $1 != libOpenCL.* ]] || return 0
  file=$(tool gcc -print-file-name="$1")
  for folder in "${@:2}"; do [ ! -e "$folder/$1" ] || { file=$folder/$1 && break; }; done
  cp -L "$file" "$bundle/lib/$1"
  add_libraries_of "$file" "${@:2}"
}

# add_libraries_of FILE [FOLDER...]. A fetched library has no path of its own to those beside it.
add_libraries_of() {
  local name folders run_path
  run_path=$(dynamic_entries "$1" 'RUNPATH|RPATH')
  IFS=: read -ra folders <<<"${run_path//\$ORIGIN/"$(dirname "$1")"}"
  for name in $(dynamic_entries "$1" NEEDED); do add_library "$name" "${folders[@]}" "${@:2}"; done
}

add_binary() {
  mkdir -p "$(dirname "$bundle/bin/$1")"
  tool strip --strip-debug -o "$bundle/bin/$1" "$build/$1"
  add_libraries_of "$build/$1"
}

loader=$(tool readelf -l "$build/layercheck" | sed -nE 's|.*interpreter: .*/(.*)\]|\1|p')
rm -rf "${bundle:?}/bin" "${bundle:?}/lib"
mkdir -p "$bundle/lib"
cat >"$bundle/layercheck" <<EOF
#!/bin/sh
$mark
here=\$(dirname "\$(readlink -f "\$0")")
exec \$LAYERCHECK_EMULATOR "\$here/lib/$loader" --library-path "\$here/lib\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}" \\
  "\$here/bin/layercheck" "\$@"
EOF
chmod +x "$bundle/layercheck"

add_binary layercheck
[ ! -e "$build/python/worker.so" ] || add_binary python/worker.so
(cd "$root" && find python/layercheck -name '*.py' -o -name py.typed | xargs cp --parents -t "$bundle/bin")
shopt -s nullglob
for adapter in "$build"/adapters/*.so; do add_binary "adapters/${adapter##*/}"; done
# A driver that was built against an older glibc names the last five, and they must be of one release with libc.
for name in "$loader" libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 libresolv.so.2; do add_library "$name"; done
echo "Made $bundle. Use it with --remote-bundle." >&2
