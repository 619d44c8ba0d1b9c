#!/usr/bin/env bash
# clang-format and clang-tidy on all C and C++, ruff on all Python, and mypy on Python outside the tests.
# With arguments: only clang-tidy, on those CMake targets. LINT_BUILD names a configured folder to take them from;
# that is how check-libraries.sh reaches what needs a fetched library or the other architecture.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-packages.sh lint
files() { git ls-files --cached --others --exclude-standard -- "$@" | xargs -r sh -c 'find "$@" -type f' -; }

if [ $# -eq 0 ]; then
  files '*.cpp' '*.hpp' '*.c' '*.h' | xargs clang-format --dry-run -Werror
  tools=build-lint/python
  [ -x $tools/bin/mypy ] || { /usr/bin/python3 -m venv $tools && $tools/bin/pip install -q ruff==0.8.4 mypy==1.14.0; }
  files '*.py' | xargs -r $tools/bin/ruff check --quiet
  files '*.py' | xargs -r $tools/bin/ruff format --quiet --diff
  files '*.py' ':!tests' | xargs -r $tools/bin/mypy
fi

# clang-tidy spends most of its time in system headers, so it reads each library as one unity file.
folder=${LINT_BUILD:-build-lint}
if [ -z "${LINT_BUILD:-}" ]; then
  scripts/install-packages.sh build test
  CC=clang CXX=clang++ cmake -B "$folder" -G Ninja --log-level=WARNING -DLAYERCHECK_TESTS=ON >/dev/null
fi
selection=$(mktemp -d)
trap 'rm -r "$selection"' EXIT
python3 scripts/ci/select_compile_commands.py "$folder" "$@" >"$selection/compile_commands.json"
sed -nE 's/^"file": "(.*)",?$/\1/p' "$selection/compile_commands.json" | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p "$selection" --quiet --config-file=.clang-tidy 2>&1 |
  { grep -v ' generated\.$' || true; }
