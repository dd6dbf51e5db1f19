#!/bin/sh
# Runs install_test on the last commit as a user gets it: from the tarball, and from a git URL.
# usage: packages.sh INSTALL_TEST TARBALL
set -eu

suite=$(realpath "$1")
tarball=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset MAKEFLAGS BUILD

install_from() {
    echo "packages: from $1"
    make -s -C "$2" -j"$(nproc)" install PREFIX="$2.prefix" LDCONFIG=true >/dev/null
    SOURCE_DIR=$2 BUILD_DIR=$2/build "$suite"
}

git clone -q "file://$PWD" "$scratch/clone" -c advice.detachedHead=false
(umask 077 && TZ=UTC-9 make -s -C "$scratch/clone" dist >/dev/null)
cmp "$tarball" "$scratch/clone/build/$(basename "$tarball")"
echo 'packages: a second checkout gives the same tarball'
install_from 'a git URL' "$scratch/clone"

mkdir "$scratch/bin"
printf '#!/bin/sh\ntouch "%s"\nexit 127\n' "$scratch/git-was-called" >"$scratch/bin/git"
chmod +x "$scratch/bin/git"
PATH=$scratch/bin:$PATH
tar -xf "$tarball" -C "$scratch"
install_from 'the tarball' "$scratch/$(basename "$tarball" .tar.gz)"
if [ -e "$scratch/git-was-called" ]; then
    echo 'packages: FAILED: the tarball needs git' >&2
    exit 1
fi
