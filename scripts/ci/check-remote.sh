#!/usr/bin/env bash
# Checks --remote as for a board of the other architecture: through a real sshd, with the bundle under qemu, in a root
# folder that holds only busybox and the emulator. QEMU_CPU chooses the processor.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
[ -n "${LOOPBACK_SSH:-}" ] || exec scripts/ci/with-sshd.sh scripts/ci/check-remote.sh
arch=$([ "$(uname -m)" = x86_64 ] && echo aarch64 || echo x86_64)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
board=$scratch/board

scripts/install-packages.sh cross busybox-static
[ -n "${LAYERCHECK:-}" ] || BUILD_TARGETS=layercheck scripts/build.sh
scripts/make-bundle.sh "$arch" "$scratch/bundle"
"$arch-linux-gnu-gcc" -O2 -shared -fPIC -Ibackends/plugin/include examples/plugins/softmax.c -o "$scratch/plugin.so" -lm

mkdir -p "$board"/{bin,dev,proc,tmp}
touch "$board/dev/null"
qemu=$(command -v "qemu-$arch")
{ echo "$qemu" && { ldd "$qemu" || true; } | grep -o '/[^ ]*'; } | xargs cp -L --parents -t "$board"
cp "$(command -v busybox)" "$board/bin"
for tool in sh chmod head mkdir mv rm uname; do ln -s busybox "$board/bin/$tool"; done
cat >"$scratch/enter" <<EOF
mount --bind /dev/null $board/dev/null && mount --rbind /proc $board/proc &&
  exec env -i PATH=/bin LAYERCHECK_EMULATOR="$qemu -cpu ${QEMU_CPU:-max}" /usr/sbin/chroot $board sh -c "\$1"
EOF
# The client notes its process id, so that the link can be cut.
remote="sh -c 'echo \$\$ >$scratch/client; exec \"\$@\"' sh $LOOPBACK_SSH unshare --map-root-user --mount sh $scratch/enter"
on_board() { "${LAYERCHECK:-build/layercheck}" "$@" --remote "$remote" --remote-bundle "$scratch/bundle"; }
processes_on_board() { find /proc/[0-9]*/root -maxdepth 0 -lname "$board" 2>/dev/null || true; }

on_board run configs/precommit.json --backend cpu --require-support

echo "A plugin, with the link cut in mid-sweep"
on_board run softmax --shape 8x1000 --seed 1..300 --plugin "$scratch/plugin.so" --report "$scratch/cut.json" &
sweep=$!
until [ "$(cat "$scratch"/cut.json.* 2>/dev/null | wc -l)" -gt 20 ]; do
  kill -0 $sweep
  sleep 0.02
done
[ -n "$(processes_on_board)" ]
kill -9 "$(cat "$scratch/client")"
wait $sweep
python3 - "$scratch/cut.json" "$arch" <<'EOF'
import json, sys
report = json.load(open(sys.argv[1]))
assert report["host"]["arch"] == sys.argv[2] and report["host"]["emulated"], report["host"]
assert [(case["backend"], case["status"]) for case in report["cases"]] == [("my_softmax", "passed")] * 300
assert any("link" in warning for case in report["cases"] for warning in case.get("warnings", []))
EOF
[ -z "$(processes_on_board)" ] || { echo "Left on the board: $(processes_on_board)" >&2 && exit 1; }
