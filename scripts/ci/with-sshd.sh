#!/usr/bin/env bash
# Runs a command beside an sshd on loopback that has throwaway keys, its own port and its own home folder.
# LOOPBACK_SSH is then the ssh command that reaches it. Where openssh-server is missing, this installs it.
set -euo pipefail
"$(dirname "$0")/../install-packages.sh" openssh-server openssh-client

scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill $server; rm -rf "$scratch"' EXIT
for key in host user; do ssh-keygen -q -t ed25519 -N '' -f "$scratch/$key"; done
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
echo "Welcome to the board" >"$scratch/banner"
echo "board $(cat "$scratch/host.pub")" >"$scratch/known_hosts"
cat >"$scratch/sshd_config" <<EOF
ListenAddress 127.0.0.1:$port
HostKey $scratch/host
AuthorizedKeysFile $scratch/user.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
PidFile $scratch/pid
Banner $scratch/banner
SetEnv HOME=$scratch
EOF
cat >"$scratch/ssh_config" <<EOF
HostName 127.0.0.1
Port $port
HostKeyAlias board
UserKnownHostsFile $scratch/known_hosts
IdentityFile $scratch/user
IdentityAgent none
EOF

start=(/usr/sbin/sshd -D -f "$scratch/sshd_config" -E "$scratch/log")
# As root it wants a folder in /run, so it gets a /run of its own.
[ "$(id -u)" != 0 ] || start=(unshare --mount sh -c 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"' sh "${start[@]}")
"${start[@]}" &
server=$!
until [ -s "$scratch/pid" ]; do
  kill -0 $server 2>/dev/null || { server= && cat "$scratch/log" >&2 && exit 1; }
  sleep 0.05
done
LOOPBACK_SSH="ssh -F $scratch/ssh_config board" "$@"
