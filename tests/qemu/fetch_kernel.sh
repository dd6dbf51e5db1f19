#!/bin/sh
# fetch_kernel.sh PACKAGE DIRECTORY
# Leaves the package's kernel in DIRECTORY/vmlinuz, and the modules that the guest needs in
# DIRECTORY/modules. Nothing is installed.
set -eu
package=$1
cd "$2"
rm -rf unpacked modules
mkdir unpacked modules
(cd unpacked && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package")
dpkg -x unpacked/*.deb unpacked

# One that is not found is built in.
for name in virtio virtio_ring virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci netfs \
    fscache 9pnet 9pnet_virtio 9p overlay; do
    find unpacked -name "$name.ko*" -exec cp {} modules \;
done
cp unpacked/boot/vmlinuz-* vmlinuz
rm -rf unpacked
