#!/usr/bin/env bash
# Builds a clone of the last commit, installs it into a folder, through its .deb and with pip, deletes the clone, and
# runs all three. None may lean on the checkout, or on the libraries that were fetched into it.
set -euo pipefail
root=$(cd "$(dirname "$(realpath "$0")")/../.." && pwd)
"$root/scripts/install-packages.sh" build package python3-venv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "file://$root" clone
[ ! -d "$root/deps" ] || ln -s "$root/deps" clone/deps
CCACHE_BASEDIR=$scratch/clone clone/scripts/build.sh >/dev/null
cmake --install clone/build --prefix installed >/dev/null
(cd clone/build && cpack >/dev/null)
dpkg-deb --field clone/build/layercheck_*.deb Depends
dpkg-deb --extract clone/build/layercheck_*.deb unpacked
adapters=$(find clone/build -path '*/adapters/*.so' -printf '%f\n')
/usr/bin/python3 -m venv environment
# In the same build folder, nothing compiles again.
CCACHE_BASEDIR=$scratch/clone environment/bin/pip install --quiet --no-compile --config-settings build-dir=build ./clone pytest
rm -rf clone

fail() { echo "$*" >&2 && exit 1; }
dynamic_entries() { readelf --dynamic "$2" 2>/dev/null | sed -nE "s/.*\(($1)\).*\[(.*)\]/\2/p" | tr : '\n'; }

while read -r file; do
  [[ $(realpath -e "$file") = "$(pwd -P)"/* ]] || fail "$file links to $(readlink "$file")"
  ! dynamic_entries 'RPATH|RUNPATH' "$file" | grep -F -e "$root" -e "$scratch" || fail "$file searches the checkout"
done < <(find installed unpacked -type l -o -type f \( -name '*.so' -o -executable \))

for library in $(dynamic_entries NEEDED unpacked/usr/bin/layercheck | grep -vE '^(ld-|lib(c|m|gcc_s|stdc\+\+)\.)'); do
  grep -qF "${library%.*}" "$root/docs/installing.md" || fail "docs/installing.md does not name $library"
done

for prefix in installed unpacked/usr environment; do
  zsh_folder=$([ $prefix = unpacked/usr ] && echo vendor-completions || echo site-functions)
  for file in man/man1/layercheck.1 bash-completion/completions/layercheck zsh/$zsh_folder/_layercheck; do
    [ -s $prefix/share/$file ] || fail "$prefix lacks share/$file"
  done
  $prefix/bin/layercheck run $prefix/share/layercheck/configs/quickstart.json --backend cpu,opencl | tail -n 1
  LAYERCHECK_PYTHON=$([ $prefix = environment ] || echo "$scratch/environment/bin/python") \
    $prefix/bin/layercheck run softmax --shape 4x16 --plugin $prefix/share/layercheck/examples/python/numpy_kernels.py | tail -n 1
done
environment/bin/layercheck-import-onnx --help >/dev/null
environment/bin/pytest --quiet environment/share/layercheck/examples/python | tail -n 1
for backend in onednn ggml; do
  [[ $adapters != *$backend* ]] || installed/bin/layercheck run softmax --shape 4x16 --backend $backend | tail -n 1
done
