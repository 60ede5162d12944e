#!/bin/bash
# Unpacks the distribution's PostgreSQL for the other CPUs into the server cache, for qemu-user.
# apt keeps its state for them apart, so the machine's own is untouched.
set -euo pipefail
umask 022
# shellcheck source=scripts/servers.sh
source "${0%/*}/servers.sh"

# unpack_server DEBIAN_ARCHITECTURE ROOT
unpack_server() {
    local state=$2.apt
    rm -rf "$2" "$state"
    mkdir -p "$2" "$state"/{lists,cache/archives}/partial
    touch "$state/status"
    local options=(-qq "-oAPT::Architecture=$1" "-oAPT::Architectures=$1" "-oDir::Cache=$state/cache"
        "-oDir::State::Lists=$state/lists" "-oDir::State::status=$state/status"
        "-oDir::State::extended_states=$state/extended" -oDebug::NoLocking=1
        "-oAPT::Sandbox::User=$(id -un)")
    apt-get "${options[@]}" update 2>/dev/null || true

    # Only libraries: the rest of what the server depends on is for installing it. LLVM is the JIT's.
    local packages archive link
    packages=$(LC_ALL=C apt-cache "${options[@]:1}" depends --recurse --important "postgresql-$version" |
        grep -E '^(lib|zlib)' | grep -vE 'llvm|z3|perl' | sort -u)
    # shellcheck disable=SC2086 # a list of names
    (cd "$state" && apt-get "${options[@]}" download $packages libunwind8 \
        "postgresql-$version" "postgresql-server-dev-$version") || return
    for archive in "$state"/*.deb; do dpkg -x "$archive" "$2"; done
    while read -r link; do
        ln -sfnr "$2$(readlink "$link")" "$link"
    done < <(find "$2" -type l -lname '/*')
    [[ -e $2/lib ]] || ln -s usr/lib "$2/lib"
    [[ -e $2/lib64 ]] || ln -s usr/lib64 "$2/lib64"
    rm -rf "$state"
    ln -s "usr/include/postgresql/$version" "$2/include"
}

claim_server_cache
version=$(default_version)
for triplet in $(other_cpus); do
    root=$(emulated_root "$triplet")
    [[ ! -e $root/include/server ]] || continue
    echo "Unpacking the distribution's PostgreSQL $version for $triplet into $root"
    case $triplet in
    aarch64-*) architecture=arm64 ;;
    *) architecture=ppc64el ;;
    esac
    unpack_server "$architecture" "$root" && continue
    [[ ! ${REQUIRE_ALL_VERSIONS:-} ]] ||
        die "cannot get PostgreSQL $version for $architecture" "apt's sources must serve that CPU"
done
