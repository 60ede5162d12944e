#!/usr/bin/env bats
# Set-up and the harness's own promises. Nothing here installs a package.

load ../lib/test

@test "a server cache that others can write to is not trusted" {
    mkdir -m 777 cache
    refute env PG_LOCKSCOPE_SERVERS="$PWD/cache" "$SOURCE/scripts/setup.sh" demo 2>setup.log
    grep 'only you can write' setup.log
    assert_equal "$(ls cache)" ""
}

# bats test_tags=slow
@test "a user who cannot install is told what is missing" {
    needs_root
    command -v dpkg-query || skip "needs Debian or Ubuntu"
    cp -r "$SOURCE/scripts" .
    # An empty package database is a machine with nothing installed.
    mkdir dpkg
    touch dpkg/status
    refute as_server env DPKG_ADMINDIR="$PWD/dpkg" PG_LOCKSCOPE_SERVERS="$PWD/cache" \
        scripts/setup.sh build demo 2>setup.log
    grep 'hint: as root, run: apt-get install .*gcc .*lttng-tools .*pkg-config' setup.log
}

@test "Ctrl-C stops a script's cluster and removes its directory" {
    # shellcheck disable=SC2016 # for the inner shell
    background env --default-signal=INT setsid bash -c 'source "$0/tests/lib/cluster.sh"
        scratch_open && cluster_create && cluster_start && echo "$SCRATCH $(postmaster_pid)" &&
        sleep 60' "$SOURCE" >started
    local script=$! directory postmaster
    wait_until test -s started
    read -r directory postmaster <started
    refute has_ended "$postmaster"

    kill -INT -- "-$script"
    wait_until has_ended "$script"
    has_ended "$postmaster"
    [[ ! -e $directory ]]
}
