#!/bin/sh
# Usage: check_exports.sh STATIC SHARED
# Checks that both libraries export exactly what the public headers declare.
set -eu
export LC_ALL=C

static=$1
shared=$2
declared=$(mktemp)
trap 'rm -f "$declared"' EXIT

fail() {
    echo "$1" >&2
    exit 1
}

exports() {
    nm --defined-only "$@" | awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort
}

cat include/lull/*.h | tr '\n' ' ' | grep -o ' LULL_API [a-z][^(;]*(' |
    sed 's/.*[ *]\([a-z0-9_]*\)($/\1/' | sort >"$declared"

exports --extern-only "$static" | diff "$declared" - ||
    fail "$static differs from the headers (<: not defined, >: not declared)"
exports --dynamic "$shared" | diff "$declared" - ||
    fail "$shared differs from the headers (<: not defined, >: not declared)"

if readelf --wide --relocs "$shared" | grep ' lull_'; then
    fail "$shared calls its own functions through the dynamic linker"
fi
if readelf --wide --sections "$static" | grep -e '\.gnu\.lto_' -e '\.llvm\.lto'; then
    fail "$static holds compiler bytecode"
fi
