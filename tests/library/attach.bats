#!/usr/bin/env bats
# attach under load, killed, denied and undone.

load ../lib/test

setup() {
    test_setup
    needs_attach
}

assert_has_no_library() {
    refute grep -q libpg_lockscope "/proc/$(postmaster_pid)/maps"
    assert_server_unharmed
}

@test "detach makes the hooks inert, on a preloaded server too, and attach brings them back" {
    probe_cluster --spin tas --lwlock adaptive
    pg_lockscope detach
    assert_refused "detached" pg_lockscope set --spin ttas
    contend exclusive exclusive 20
    contend spinlock spinlock 20
    pg_lockscope attach
    local probed='[.locks[] | select(.lock | test("probe"))]'
    assert_json "$(status_json)" ".active and .spin == \"stock\" and .lwlock == \"stock\" and $probed == []"
    contend exclusive exclusive 20
    assert_json "$(status_json)" "$probed | length == 1"
}

@test "a process that holds an LWLock is left alone and named, until a second attach" {
    cluster_create
    cluster_start_with
    probe_create
    background "${PSQL[@]}" -c "SELECT probe_pid()" -c "SELECT probe_hold('exclusive', 1)" \
        -c "SELECT pg_sleep(60)" >holder 2>&1
    sql "SELECT probe_await_holder()"
    assert_match "$(pg_lockscope attach --timeout 2s)" "1 left alone.* $(head -n 1 holder) "
    assert_json "$(status_json)" '.active and .uncovered_processes == 1'
    pg_lockscope record -o trace -- true 2>trace.log
    assert_match "$(pg_lockscope report trace)" "1 process without a slot or the library"

    sql "SELECT probe_wait('exclusive')"
    assert_match "$(pg_lockscope attach)" "active in every process"
}

# bats test_tags=slow
@test "one attach covers a saturated server" {
    cluster_create
    workload_configure lockmgr_partitions
    cluster_start_with
    workload_prepare lockmgr_partitions
    background "${PGBENCH[@]}" -f "$WORKLOADS/lockmgr_partitions/load.sql" -c 64 -T 120 >pgbench.log 2>&1
    wait_until has_clients 64
    pg_lockscope attach
    assert_json "$(status_json)" '.processes > 64 and .uncovered_processes <= 3'
    refute has_ended "$!"
}

# Only the first attach of a process has anything to do, so the rounds are spread over new servers.
# bats test_tags=slow
@test "200 rounds under load and churn, killed at random moments, harm nobody" {
    cluster_create
    cluster_start_with
    pgbench -i -q -s 2 2>init.log
    cluster_stop
    local server steady churn status killed=0 reached=0
    RANDOM=${SEED:-1}
    for server in 1 2 3 4 5; do
        cluster_start_with
        background "${PGBENCH[@]}" -c 64 -T 120 >"steady-$server.log" 2>&1
        steady=$!
        background "${PGBENCH[@]}" -C -c 2 -T 120 >"churn-$server.log" 2>&1
        churn=$!
        wait_until has_clients 64
        for _ in {1..40}; do
            status=0
            timeout -s KILL "0.0$((RANDOM % 90 + 10))" pg_lockscope attach >/dev/null 2>&1 || status=$?
            killed=$((killed + (status == 137)))
            pg_lockscope detach >/dev/null 2>&1 || true
        done
        if grep -q libpg_lockscope "/proc/$(postmaster_pid)/maps"; then ((++reached)); fi
        assert_match "$(pg_lockscope attach)" "active in every process"
        # pgbench takes SIGALRM for the end of its time. The kill fails if a load has ended early.
        kill -ALRM "$steady"
        kill -ALRM "$churn"
        wait "$steady"
        wait "$churn"
        refute grep -E 'error|failed transactions: [1-9]' {steady,churn}-"$server".log
        assert_balances_agree
        assert_server_unharmed
        cluster_stop
    done
    # The rounds prove nothing unless they were killed, and lived long enough to change a server.
    assert_json "{\"killed\": $killed, \"reached\": $reached}" '.killed >= 5 and .reached > 0'
}

@test "without the right to trace, or a library that the server can read, nothing changes" {
    cluster_create
    cluster_start_with
    assert_refused "CAP_SYS_PTRACE" setpriv --bounding-set -sys_ptrace pg_lockscope attach
    assert_has_no_library

    mkdir -m 700 private
    cp -r "$INSTALLED"/{bin,lib} private/
    assert_refused "server cannot read" private/bin/pg_lockscope attach
    assert_has_no_library
}

@test "two installations that attach at once load one library between them" {
    cluster_create
    cluster_start_with
    mkdir other
    cp -r "$INSTALLED"/{bin,lib} other/
    background other/bin/pg_lockscope attach
    pg_lockscope attach
    wait "$!"
    assert_json "$(status_json)" '.active and .uncovered_processes == 0'
    assert_equal "$(segment_file | wc -l)" 1
    refute grep pg_lockscope: "$SERVER_LOG"
}

@test "a stopped postmaster is left alone, with the reason" {
    cluster_create
    cluster_start_with
    kill -STOP "$(postmaster_pid)"
    run pg_lockscope attach --timeout 200ms
    kill -CONT "$(postmaster_pid)"
    assert_match "$output" "cannot attach to the postmaster .*stopped"
    assert_has_no_library
}

# The logger has unmapped the shared memory. If that is small, our own segment fills the hole.
@test "children without shared memory survive, and a statement from before the attach is known" {
    cluster_create
    cluster_configure "shared_preload_libraries = pg_stat_statements" "shared_buffers = 3GB" \
        "logging_collector = on" "log_directory = '$CLUSTER'" "log_filename = log"
    cluster_start_with
    probe_create
    background "${PSQL[@]}" -c "SELECT pg_advisory_lock(1)" -c "SELECT probe_pid()" \
        -c "\\! until [ -e go ]; do sleep 0.02; done" -c "SELECT pg_advisory_unlock(1)" \
        -c "SELECT probe_hold('exclusive', 50)" >holder
    wait_until grep -q . holder
    background "${PSQL[@]}" -c "SELECT pg_advisory_lock(1), probe_wait('exclusive') AS earlier" >/dev/null
    wait_until has_session "wait_event = 'advisory'"
    assert_match "$(pg_lockscope attach)" "active in every process"

    record_start trace
    touch go
    wait_until has_ended "${BACKGROUND_PIDS[1]}"
    record_stop
    assert_json "$(report_json trace lock,query)" \
        'any(.rows[]; .lock == "lock_probe" and (.query | test("AS earlier")))'
    assert_server_unharmed
}
