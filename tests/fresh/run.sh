#!/bin/bash
# Follows the README and docs/install.md, as committed, on two new Debian 12 systems. Each is a
# directory with namespaces of its own, so its mounts and processes end with it.
set -euo pipefail
# shellcheck source=scripts/servers.sh
source "${0%/*}/../../scripts/servers.sh"
here=$(realpath "${0%/*}")
((EUID == 0)) || die "debootstrap needs root" "run: sudo make test-fresh"

work=$(mktemp -d /var/tmp/pg_lockscope-fresh-XXXXXX)
cgroup=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)$(sed -n 's/^0:://p' /proc/self/cgroup)/${work##*/}
clean_up() {
    rm -rf --one-file-system "$work"
    [[ ! -d $cgroup ]] || find "$cgroup" -depth -type d -delete
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# enter SYSTEM [OPTION of unshare...] -- COMMAND...
enter() {
    local root=$work/$1 options=()
    shift
    while [[ $1 != -- ]]; do options+=("$1") && shift; done
    unshare --mount --pid --ipc --uts --fork --kill-child "${options[@]}" \
        "$here/enter.sh" "$root" "${@:2}" </dev/null
}

new_system() {
    cp -a "$work/base" "$work/$1"
    cp -r "$here" "$work/$1/trial"
    apt-config dump Acquire | grep -E '^Acquire::(Check-|https?::)' \
        >"$work/$1/etc/apt/apt.conf.d/50host" || true
    enter "$1" -- apt-get update -qq
}

echo "== debootstrap"
unshare --mount debootstrap --variant=minbase bookworm "$work/base" ${MIRROR:+"$MIRROR"} >/dev/null

echo "== From a clone, with only git and make"
new_system clone
git clone -q --bare "$here/../.." "$work/clone/srv/pg_lockscope.git"
enter clone -- /trial/clone.sh

echo "== From the package, under systemd, with no network"
new_system package
cp "$work"/clone/srv/{*.deb,install.md} "$work/package/srv/"
enter package -- /trial/package.sh prepare
mkdir "$cgroup"
status=0
(echo "$BASHPID" >"$cgroup/cgroup.procs" &&
    enter package --net --cgroup -- /trial/package.sh boot) || status=$?
cat "$work/package/srv/log"
grep -qx 'All passed.' "$work/package/srv/log" || exit $((status ? status : 1))
