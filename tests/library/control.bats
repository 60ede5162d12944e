#!/usr/bin/env bats
# Starting a server with the library, finding it, and choosing its strategies.

load ../lib/test

# assert_in_force SPIN LWLOCK
assert_in_force() {
    assert_json "$(status_json)" ".active and .spin == \"$1\" and .lwlock == \"$2\""
}

@test "LD_PRELOAD alone is enough, and status shows what is hooked" {
    cluster_create
    cluster_start_with env LD_PRELOAD="$LIBRARY"
    assert_in_force stock stock
    assert_json "$(status_json)" '["s_lock", "LWLockAcquire"] - .hooks == []'
    assert_match "$(pg_lockscope status)" s_lock
    refute grep pg_lockscope: "$SERVER_LOG"
}

@test "the environment chooses the strategies at start" {
    cluster_create
    cluster_start_with env LD_PRELOAD="$LIBRARY" PG_LOCKSCOPE_SPIN=tas-hint PG_LOCKSCOPE_LWLOCK=ttas
    assert_in_force tas-hint ttas
}

@test "an unknown strategy in the environment is logged once, and the server runs stock" {
    cluster_create
    cluster_start_with env LD_PRELOAD="$LIBRARY" PG_LOCKSCOPE_SPIN=fastest
    assert_in_force stock stock
    assert_equal "$(grep -c 'pg_lockscope: .*fastest' "$SERVER_LOG")" 1
    assert_server_unharmed
}

@test "set changes one kind at a time, and the next wait uses it" {
    probe_cluster --lwlock ttas
    record_start trace
    local spin expected=
    for spin in tas tas-hint ttas ttas-hint stock; do
        pg_lockscope set --spin "$spin"
        assert_in_force "$spin" ttas
        contend spinlock spinlock 100
        expected+="{pid: $WAITER_PID, strategy: \"$spin\"},"
    done
    record_stop
    assert_json "$(report_json trace pid,strategy)" \
        "[${expected%,}] - [.rows[] | {pid, strategy}] == []"

    pg_lockscope set --spin tas
    pg_lockscope set --lwlock stock
    assert_in_force tas stock
}

@test "-D and --pid win over PGDATA, and each server has its own strategy" {
    cluster_create
    cluster_start --spin tas
    local first_data=$PGDATA first_pid
    first_pid=$(postmaster_pid)
    cluster_create
    cluster_start

    pg_lockscope set -D "$first_data" --lwlock ttas
    assert_in_force stock stock
    assert_json "$(pg_lockscope status --pid "$first_pid" --format json)" \
        '.spin == "tas" and .lwlock == "ttas"'
}

@test "a Debian cluster is found by its name, or its configuration directory" {
    cluster_create
    local configuration=$TEST_DIRECTORY/etc/$SERVER_VERSION/side
    mkdir -p "$configuration"
    cp "$PGDATA/postgresql.conf" "$configuration/"
    chmod -R a+rX etc
    echo "data_directory = '$PGDATA'; hba_file = '$PGDATA/pg_hba.conf'" | tr ';' '\n' >>"$configuration/postgresql.conf"
    as_server pg_lockscope run --spin tas -- pg_ctl start -s -l "$SERVER_LOG" \
        -o "-c config_file=$configuration/postgresql.conf" 3>&-
    export PG_CLUSTER_CONF_ROOT=$TEST_DIRECTORY/etc
    assert_json "$(pg_lockscope status --cluster " $SERVER_VERSION-side" --format json)" '.spin == "tas"'
    assert_json "$(pg_lockscope status -D "$configuration" --format json)" '.spin == "tas"'
    assert_refused "cannot use" pg_lockscope status --cluster "$SERVER_VERSION/other"
    assert_refused "not a cluster" pg_lockscope status --cluster side
}

@test "the only server is found without being named" {
    needs_pid_namespace
    cluster_create
    # shellcheck disable=SC2016 # for the inner shell
    in_pid_namespace "${AS_SERVER[@]}" sh -c 'pg_lockscope run --spin tas -- pg_ctl start -s -l "$0" &&
        env -u PGDATA pg_lockscope status --format json; pg_ctl stop -s' "$SERVER_LOG" >seen 3>&-
    assert_json "$(<seen)" '.active and .spin == "tas"'
}

@test "the library is silent and idle in other programs" {
    cluster_create
    local command
    for command in 'sh -c true' 'pg_ctl --version' 'psql --version' "$POSTGRES --version" \
        'ls /proc/self/fd'; do
        assert_equal "$(LD_PRELOAD=$LIBRARY $command 2>&1)" "$($command 2>&1)"
    done
    LD_PRELOAD=$LIBRARY cat /proc/self/maps >maps
    grep -qF "$LIBRARY" maps
    refute grep -E 'memfd:pg_lockscope|libunwind|libcapstone' maps
}

@test "run keeps an earlier LD_PRELOAD, and ends with the command's status" {
    local status=0 seen
    seen=$(LD_PRELOAD=libm.so.6 pg_lockscope run -- sh -c 'printenv LD_PRELOAD; exit 7') || status=$?
    assert_equal "$status" 7
    assert_match "$seen" "$LIBRARY"
    assert_match "$seen" libm.so.6
}

@test "run does not start a launcher that drops the environment, and gives the line to add" {
    # These stand first on PATH, so that a failure cannot reach a real cluster.
    local launcher
    for launcher in pg_ctlcluster systemctl; do
        printf '#!/bin/sh\ntouch started\n' >"$launcher"
        chmod +x "$launcher"
    done
    PATH=$PWD:$PATH
    assert_refused "/etc/postgresql/15/scratch/environment" \
        pg_lockscope run -- pg_ctlcluster 15 scratch start
    grep -E "LD_PRELOAD *= *'$LIBRARY'" refusal.log
    assert_refused "LD_PRELOAD.*$LIBRARY" pg_lockscope run -- systemctl start postgresql@15-scratch
    [[ ! -e started ]]
}
