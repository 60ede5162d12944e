#!/bin/bash
# setup.sh GROUP...: gets the packages of these groups (see packages.sh), and the servers that they
# need: every wanted version for "test-all", or for "test" with PG_VERSIONS, and otherwise one.
set -euo pipefail
umask 022
# shellcheck source=scripts/servers.sh
source "${0%/*}/servers.sh"
# shellcheck source=scripts/packages.sh
source "${0%/*}/packages.sh"

groups=" $* "

needs_headers() {
    [[ $groups =~ \ (test|lint|bench)\  ]]
}

installed_bindir() {
    local bindir
    for bindir in "/usr/lib/postgresql/$1/bin" "/usr/pgsql-$1/bin" \
        "$(pg_config --bindir 2>/dev/null)"; do
        if [[ $("$bindir/postgres" --version 2>/dev/null) == *"(PostgreSQL) $1"* ]]; then
            echo "$bindir"
            return
        fi
    done
}

# dependencies PACKAGE...: nothing until apt has its lists.
dependencies() {
    LC_ALL=C apt-cache depends "$@" 2>/dev/null | awk '$1 == "Depends:" { print $2 }' || true
}

distribution_version() {
    dependencies postgresql | sed -n 's/^postgresql-\([0-9]*\)$/\1/p'
}

is_at_hand() {
    has_server "$1" || [[ $(installed_bindir "$1") ]]
}

# The versions to get, if they are not here yet.
needed_versions() {
    if [[ $groups == *" test-all "* || $groups == *" test "* && ${PG_VERSIONS:-} ]]; then
        wanted_versions
        return
    fi
    local version choice
    choice=$(default_version)
    for version in $(wanted_versions); do
        if [[ ! $choice && $(installed_bindir "$version") ]]; then choice=$version; fi
    done
    for version in $(distribution_version) $(wanted_versions); do
        if [[ ! $choice && " $(wanted_versions) " == *" $version "* ]]; then choice=$version; fi
    done
    echo "$choice"
}

# What the distribution's server needs in order to run, if we are going to unpack it.
server_libraries() {
    local version
    version=$(distribution_version)
    if [[ $version && " $(needed_versions) " == *" $version "* ]] && ! is_at_hand "$version"; then
        dependencies "postgresql-$version" "postgresql-client-$version" |
            grep -E '^(lib|zlib|tzdata)'
    fi
}

link_into_cache() {
    mkdir -p "$(dirname "$SERVERS/$2")"
    ln -sfn "$1" "$SERVERS/$2"
}

# The distribution's server is unpacked, since installing it would create and start a cluster.
get_server() {
    local version=$1 home=$SERVERS/$1 bindir
    bindir=$(installed_bindir "$version")
    if [[ $bindir ]]; then
        link_into_cache "$bindir" "$version/bin"
    elif [[ $version == "$(distribution_version)" ]]; then
        echo "Unpacking the distribution's PostgreSQL $version into $home"
        unpack_packages "$home" "postgresql-$version" "postgresql-client-$version" &&
            link_into_cache "$home/usr/lib/postgresql/$version/bin" "$version/bin"
    elif command -v micromamba >/dev/null; then
        echo "Installing PostgreSQL $version from conda-forge into $home"
        rm -rf "$home"
        micromamba create -q -y -p "$home" --override-channels -c conda-forge \
            "postgresql=$version" || rm -rf "$home"
    fi
}

# Unpacked too: installing the headers can upgrade the server, even with --no-upgrade.
get_headers() {
    local version=$1 home=$SERVERS/$1 package=postgresql-server-dev-$1 headers
    headers=$("$home/bin/pg_config" --includedir-server 2>/dev/null) || true
    if [[ ! -f $headers/postgres.h ]] && has_apt; then
        echo "Unpacking the headers of PostgreSQL $version into $home"
        local same_release
        same_release=$package=$(installed_version "postgresql-$version")
        if [[ $same_release != *= && $(apt-cache show "$same_release" 2>/dev/null) ]]; then
            package=$same_release
        fi
        unpack_packages "$home" "$package" || return
        headers=$home/usr/include/postgresql/$version/server
    fi
    link_into_cache "$headers" "$version/include/server"
}

is_ready() {
    has_server "$1" && { ! needs_headers || has_headers "$1"; }
}

for version in $(wanted_versions); do
    [[ " $SUPPORTED_VERSIONS " == *" $version "* ]] ||
        die "PostgreSQL \"$version\" is not supported" "set PG_VERSIONS from: $SUPPORTED_VERSIONS"
done
claim_server_cache
packages=$(group_packages "$@")

# shellcheck disable=SC2046,SC2086 # lists of names
if has_apt; then
    install_packages $packages $(server_libraries)
    # On a new machine, apt has only now learnt of the server.
    install_packages $(server_libraries)
else
    echo "This is not Debian or Ubuntu. Install PostgreSQL and your system's names for: $packages"
fi

ready=() left_out=()
for version in $(needed_versions); do
    has_server "$version" || get_server "$version" || true
    if has_server "$version" && ! is_ready "$version"; then get_headers "$version" || true; fi
    if is_ready "$version"; then ready+=("$version"); else left_out+=("$version"); fi
done
if ((${#ready[@]} == 0)) || [[ ${#left_out[@]} -gt 0 && ${REQUIRE_ALL_VERSIONS:-} ]]; then
    die "cannot get PostgreSQL ${left_out[*]}" \
        "install the server and its headers, or put micromamba on PATH to fetch it"
fi
