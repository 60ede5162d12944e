#!/bin/bash
# builds.sh [NAME...]: compiles the source that suites.sh has unpacked, in ways that the distribution
# does not. Each $SERVERS/builds/NAME is a server cache of its own. Prints the names.
set -euo pipefail
umask 022
# shellcheck source=scripts/servers.sh
source "${0%/*}/servers.sh"

# configure NAME ARGUMENT...
configure() {
    local script=("$SERVERS/suites/source/configure" --without-{readline,zlib,icu,llvm} "${@:2}")
    case $1 in
    cassert) "${script[@]}" --enable-cassert CFLAGS=-O0 ;;
    lto) "${script[@]}" CFLAGS='-O2 -flto=auto -fcf-protection' ;;
    clang) "${script[@]}" CC=clang CFLAGS=-O2 ;;
    esac
}

# Unless the prefix has this word in it, Debian's patches send modules to the installed server's own
# directory. The result finds its parts wherever it is moved.
PREFIX=/postgresql

# compile NAME: the server, its programs, and the modules that the tests load, into ./staged.
compile() {
    local part
    configure "$1" --prefix="$PREFIX" --disable-rpath || return
    make -j"$(nproc)" -C src/backend generated-headers || return
    for part in src/{include,common,port,timezone,backend,backend/snowball} \
        src/backend/{utils/mb/conversion_procs,replication/libpqwalreceiver} \
        src/{interfaces/libpq,pl/plpgsql,test/regress,test/isolation} \
        src/bin/{initdb,pg_config,pg_ctl,pgbench,psql} contrib/{amcheck,spi}; do
        make -j"$(nproc)" -C "$part" install DESTDIR="$PWD/staged" || return
    done
}

ALL="cassert lto clang"
claim_server_cache
version=$(default_version)
[[ -f $SERVERS/suites/for ]] ||
    die "there is no source of PostgreSQL $version" "apt's sources must serve source packages"
unset MAKEFLAGS MAKELEVEL

read -ra names <<<"${*:-$ALL}"
for name in "${names[@]}"; do
    [[ " $ALL " == *" $name "* ]] || die "no build \"$name\"" "choose from: $ALL"
    home=$SERVERS/builds/$name
    if ! cmp -s "$SERVERS/suites/for" "$home/for"; then
        echo "Compiling PostgreSQL $version as \"$name\" into $home" >&2
        rm -rf "$home"
        mkdir -p "$home"/{objects,suites}
        (cd "$home/objects" && compile "$name") >"$home/log" 2>&1 ||
            die "cannot compile \"$name\"" "see $home/log"
        mv "$home/objects/staged$PREFIX" "$home/$version"
        rm -rf "$home/objects"
        [[ -e $home/$version/include/server ]] || ln -s "$version/server" "$home/$version/include/"
        ln -s "../$version" "$SERVERS/suites/source" "$home/suites/"
        cp "$SERVERS/suites/for" "$home/for"
    fi
    echo "$name"
done
