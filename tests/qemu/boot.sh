#!/bin/bash
# boot.sh DIRECTORY kvm|tcg SUITE...
# Runs the suites on the kernel in DIRECTORY. The guest has no network device, and sees this
# machine's files through a mount that it cannot write to.
set -euo pipefail
guest=$(realpath "$1")
accelerator=$2
shift 2

command -v qemu-system-x86_64 >/dev/null ||
    { echo 'qemu-system-x86_64 is missing: try "make deps-old-kernel"' >&2; exit 1; }

case $accelerator in
kvm) cpu=host slowness=1 ;;
# Emulating the wider vector instructions is slower than doing without them.
tcg | tcg,*) cpu=Nehalem slowness=5 ;;
*) echo "QEMU_ACCEL is \"$accelerator\": use kvm or tcg" >&2; exit 1 ;;
esac

export LULL_BACKEND=${LULL_BACKEND:-io_uring} TEST_SLOWNESS=${TEST_SLOWNESS:-$slowness}
export TEST_TIMEOUT=$((TEST_TIMEOUT * TEST_SLOWNESS)) TEST_SUITES="$*" TEST_UID=$UID
[ "$UID" != 0 ] || TEST_UID=65534

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/root"
cp -r "$guest/busybox" "$guest/modules" "$scratch/root"
install "$SOURCE_DIR/tests/qemu/init.sh" "$scratch/root/init"
for name in BUILD_DIR SOURCE_DIR CC "${!LULL_@}" "${!TEST_@}"; do
    echo "export $name='${!name//\'/\'\\\'\'}'"
done >"$scratch/root/environment"
(cd "$scratch/root" && find . | ./busybox cpio -o -H newc) >"$scratch/initrd" 2>/dev/null

# With fixed addresses, the emulator need not translate a program anew each time that it starts.
options='console=ttyS0 quiet panic=-1 oops=panic norandmaps mitigations=off cryptomgr.notests'

# The second serial port carries the verdict, so a guest that dies cannot pass.
timeout --foreground $((TEST_TIMEOUT * ($# + 1))) \
    qemu-system-x86_64 -nodefaults -no-user-config -display none -nic none -no-reboot \
    -accel "$accelerator" -cpu "$cpu" -smp 2 -m 4G \
    -kernel "$guest/vmlinuz" -initrd "$scratch/initrd" \
    -append "$options" \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -serial stdio -serial "file:$scratch/verdict" </dev/null
grep -q '^status 0' "$scratch/verdict"
