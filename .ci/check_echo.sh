#!/bin/bash
# Usage: check_echo.sh PROGRAM
# Checks that a build of the echo example answers a client, and exits with 0 at SIGTERM.
set -euo pipefail

exec {output}< <(exec timeout -s KILL 20 "$1" 127.0.0.1:0)
server=$!
trap 'kill "$server"' EXIT

read -r -u "$output" _ _ address
exec {client}<>"/dev/tcp/${address/://}"
echo hello >&"$client"
read -r -u "$client" reply
exec {client}>&-
[ "$reply" = hello ]

trap - EXIT
kill "$server"
wait "$server"
echo "$1 echoes, and stops cleanly"
