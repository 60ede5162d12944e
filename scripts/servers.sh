# shellcheck shell=bash
# Where the servers for tests are. Version N is $SERVERS/N, with bin/ and include/server/, wherever
# it came from.

SUPPORTED_VERSIONS="13 14 15 16 17 18"

# Not under $HOME, which root's unprivileged servers cannot read.
SERVERS=${PG_LOCKSCOPE_SERVERS:-/var/tmp/pg_lockscope-servers$( ((EUID == 0)) || echo "-$EUID")}

# die WHAT HINT
die() {
    printf '%s: %s\nhint: %s\n' "${0##*/}" "$1" "$2" >&2
    exit 1
}

# We run programs from the cache, and anyone can take a name in /var/tmp first.
claim_server_cache() {
    [[ -e $SERVERS ]] || (umask 022 && mkdir -p "$SERVERS")
    [[ $(find "$SERVERS" -maxdepth 0 -type d -user "$EUID" ! -perm /022) ]] ||
        die "$SERVERS is not a directory that only you can write to" \
            "remove it, or name another in PG_LOCKSCOPE_SERVERS"
}

wanted_versions() {
    echo "${PG_VERSIONS:-$SUPPORTED_VERSIONS}"
}

has_server() {
    [[ -x $SERVERS/$1/bin/postgres ]]
}

has_headers() {
    [[ -f $SERVERS/$1/include/server/postgres.h ]]
}

# The wanted versions that an extension can be built for and run on.
testable_versions() {
    local version
    for version in $(wanted_versions); do
        if has_server "$version" && has_headers "$version"; then echo "$version"; fi
    done
}

# For what runs on one server only. The distribution's, which is a link, is the one that users have.
default_version() {
    local version found=
    for version in $(wanted_versions); do
        has_server "$version" || continue
        if [[ ! $found || -L $SERVERS/$version/bin ]]; then found=$version; fi
    done
    echo "$found"
}

# The versions of a quick run: one, unless PG_VERSIONS names them.
quick_versions() {
    if [[ ${PG_VERSIONS:-} ]]; then testable_versions; else default_version; fi
}

# The triplets that are tested under emulation.
other_cpus() {
    [[ $(uname -m) != x86_64 ]] || echo aarch64-linux-gnu powerpc64le-linux-gnu
}

# emulated_root TRIPLET: has the default version, since it shares that server's data directories.
emulated_root() {
    echo "$SERVERS/$1-$(default_version)"
}

testable_cpus() {
    local triplet
    for triplet in $(other_cpus); do
        if [[ -e $(emulated_root "$triplet")/include/server ]]; then echo "$triplet"; fi
    done
}
