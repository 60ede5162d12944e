#!/bin/bash
# system.sh [MODEL...]: attach on the other CPUs. qemu-user has no ptrace, so this boots the
# distribution's kernel under qemu-system, with no network or disk, and system_guest.sh as its init.
set -euo pipefail
# shellcheck source=tests/lib/cluster.sh
source "${0%/*}/../lib/cluster.sh"
# shellcheck source=scripts/packages.sh
source "$SOURCE/scripts/packages.sh"

# max has SVE, BTI and signed return addresses. power9 enters the kernel by scv, and power8 by sc.
ALL_MODELS=(cortex-a72 max power8 power9)
GUEST_PATIENCE_S=600

# select_model MODEL: sets triplet, kernel_package, console and qemu.
select_model() {
    case $1 in
    cortex-a72 | max)
        triplet=aarch64-linux-gnu kernel_package=linux-image-arm64 console=ttyAMA0
        qemu=(qemu-system-aarch64 -machine virt -cpu "${1/max/max,pauth-impdef=on}")
        ;;
    power8 | power9)
        triplet=powerpc64le-linux-gnu kernel_package=linux-image-powerpc64le console=hvc0
        qemu=(qemu-system-ppc64 -cpu "$1"
            -machine "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off")
        ;;
    *) die "no CPU model \"$1\"" "choose from: ${ALL_MODELS[*]}" ;;
    esac
}

unpack_root() {
    [[ ! -e $root/complete ]] || return 0
    echo "Unpacking a kernel, PostgreSQL and libraries for $triplet into $root"
    # shellcheck disable=SC2046 # a list of names
    unpack_foreign_packages "$triplet" "$root" "$kernel_package" busybox-static \
        postgresql{,-client}-"$SERVER_VERSION" $(group_packages build | grep -oE '\b(lib|zlib)\S+') ||
        die "cannot get the packages for $triplet" "apt's sources must serve that CPU"
    touch "$root/complete"
}

cross_build() {
    local libraries=$root/usr/lib/$triplet
    PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$root/usr/share/pkgconfig \
        MAKEFLAGS='' make -s -j "$(nproc)" -C "$SOURCE" CROSS="$triplet-" BUILD="$BUILD/system" \
        CPPFLAGS="--sysroot=$root" \
        LDFLAGS="--sysroot=$root -Wl,-rpath-link=$libraries:$root/lib/$triplet" \
        "$built"/{pg_lockscope,libpg_lockscope.so,injection}
}

pack_memory_disk() {
    rm -rf guest
    install -D "$SOURCE/tests/cpus/system_guest.sh" guest/init
    install -D -t guest/opt/bin "$built"/{pg_lockscope,injection}
    install -D -t guest/opt/lib "$built/libpg_lockscope.so"
    cp -a "$PGDATA" guest/data
    (cd "$root" && find . -regextype egrep \
        -regex '.*/(boot|modules|include|doc|man|locale|gconv|bitcode)|.*\.a' -prune -o -print |
        cpio --quiet -o -H newc -R 0:0)
    (cd guest && find . | cpio --quiet -o -H newc -R 0:0)
}

scratch_open
cluster_create
cluster_start_with
pgbench -i -q 2>init.log
cluster_stop
# The guest has no files of time zones.
cluster_configure "timezone = GMT" "log_timezone = GMT"

(($#)) || set -- "${ALL_MODELS[@]}"
failed=0
for model; do
    select_model "$model"
    root=$(emulated_root "$triplet")-system built=$BUILD/system/$triplet
    unpack_root
    cross_build
    pack_memory_disk >disk.cpio
    timeout --foreground "$GUEST_PATIENCE_S" "${qemu[@]}" -accel tcg -smp 2 -m 2G -nodefaults \
        -display none -serial stdio -no-reboot -kernel "$root"/boot/vmlinu* -initrd disk.cpio \
        -append "console=$console loglevel=3 panic=-1" </dev/null 2>&1 |
        sed -u "s/\r//; s/^/$model: /" | tee console.log || true
    grep -q ': every check passed$' console.log || failed=$((failed + 1))
done
echo "$(($# - failed)) passed, $failed failed"
((failed == 0))
