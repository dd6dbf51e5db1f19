#!/busybox sh
# shellcheck shell=dash
# The guest's first process. If it fails, the kernel panics and QEMU ends.
set -eu
/busybox mkdir -p /bin /dev /proc /lib/modules /host /changes /merged /guest
/busybox --install -s /bin
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp
# shellcheck source=/dev/null
. /environment

mount -t devtmpfs dev /dev
mount -t proc proc /proc
stty -onlcr
mv /modules "/lib/modules/$(uname -r)"
depmod
modprobe -a virtio_pci 9pnet_virtio 9p overlay
ip link set lo up

mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /merged
mount --bind /merged /guest
mount -t tmpfs tmp /guest/tmp
mount -t proc proc /guest/proc
mount -t sysfs sys /guest/sys
mount -t cgroup2 cgroup /guest/sys/fs/cgroup
mount -t devtmpfs dev /guest/dev
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

# The trees may be under /tmp, or in a directory that only root can enter.
for tree in "$SOURCE_DIR" "$BUILD_DIR"; do
    mkdir -p "/guest$tree"
    mount --bind "/merged$tree" "/guest$tree"
    while [ "$tree" != / ]; do
        chmod a+rx "/guest$tree"
        tree=$(dirname "$tree")
    done
done

# As systemd leaves it.
ulimit -Hn 524288

# A plain chroot would forbid the user namespaces that some tests make.
cd /guest
mount --move . /

status=0
chroot . /usr/bin/setpriv --reuid="$TEST_UID" --regid="$TEST_UID" --clear-groups \
    /bin/bash "$SOURCE_DIR/tests/qemu/suites.sh" </dev/null || status=$?
echo "status $status" >/dev/ttyS1
stty onlcr
reboot -f
