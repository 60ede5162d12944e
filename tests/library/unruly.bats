#!/usr/bin/env bats
# Extensions that fork, start threads and make tranches; sessions that end without their cleanup.

load ../lib/test
load ../lib/top

unruly_cluster() {
    probe_cluster "$@"
    extension_create "$SOURCE/tests/extension/unruly.sql"
}

slots_in_use() {
    status_json | jq .processes
}

# Every process of the server has one slot, and no slot is left over.
slots_match_processes() {
    (($(slots_in_use) == $(pgrep -c -P "$(postmaster_pid)") + 1))
}

has_no_client() {
    ! pgrep -P "$(postmaster_pid)" -f '\[local\]' >/dev/null
}

@test "an extension's children take no slot" {
    unruly_cluster
    record_start trace
    local before
    before=$(segment_kb)
    sql "SELECT unruly_fork(300)"
    assert_json "$(segment_kb)" ". < $before + 1000"
    record_stop
    wait_until has_no_client
    slots_match_processes
    assert_json "$(status_json)" '.untracked_processes == 0'
}

# bats test_tags=slow
@test "a session that times out before it authenticates gives its slot back" {
    local port
    read -r port _ < <(free_ports)
    cluster_create
    cluster_configure "authentication_timeout = 1" "listen_addresses = '127.0.0.1'" "port = $port"
    cluster_start
    local silent=() each
    for each in 1 2 3 4 5; do
        background bash -c "cat </dev/tcp/127.0.0.1/$port"
        silent+=("$!")
    done
    for each in "${silent[@]}"; do wait "$each"; done
    top_json
    assert_json "$TOP" '.activity.active_ns < .duration_ns'
    slots_match_processes
}

@test "recording does not make a stock spinlock be taken twice" {
    unruly_cluster
    record_start trace
    assert_equal "$(sql "SELECT unruly_slow_s_lock(400)")" 1
    record_stop
    assert_json "$(report_json trace site)" '.waits == .exact_waits and .waits >= 400'
}

@test "a tranche's name is read once, also if it is unregistered or finds the table full" {
    unruly_cluster
    assert_equal "$(sql "SELECT unruly_name_lookups(100, false)")" 1
    sql "SELECT unruly_tranches(600, true)"
    assert_equal "$(sql "SELECT unruly_name_lookups(100, true)")" 1
}

@test "a tranche that is registered after its first use gets its name" {
    unruly_cluster
    record_start trace
    sql "SELECT unruly_tranches(1, true)"
    record_stop
    assert_json "$(report_json trace lock)" \
        '[.locks[] | select(.lock | test("^(extension|unruly_0)$")) | .acquisitions] == [1, 1]'
}

@test "with the table of names full, locks keep their kind and their strategy, and a note says so" {
    unruly_cluster --spin ttas
    sql "SELECT unruly_tranches(600, true)"
    record_start trace
    contend spinlock spinlock 30
    contend exclusive exclusive 30
    record_stop
    local report
    report=$(report_json trace lock,kind,site,strategy)
    assert_json "$report" 'any(.rows[]; [.lock, .kind, .site, .strategy] ==
        ["[other spinlocks]", "spinlock", "wait_spinlock", "ttas"])'
    assert_json "$report" 'any(.rows[]; [.lock, .kind, .site] == ["[other LWLocks]", "lwlock", "wait_exclusive"])'
    assert_json "$report" 'any(.caveats[]; test("no room for more names"))'
}

# bats test_tags=slow
@test "a thread's naps are no part of its process's wait" {
    unruly_cluster
    record_contention exclusive exclusive 200 "SELECT 1 WHERE unruly_nap_in_thread() IS NULL"
    assert_wait_reported trace '.site == "wait_exclusive" and .sleep_ns > .wait_ns * 0.95'
    assert_json "$(status_json)" '.blind_spots == []'
    # A nap must not look like a wake-up either, which would hide a hang.
    session holder "SELECT probe_grip(1, 0)"
    session waiter "SELECT unruly_nap_in_thread(), probe_grip(2, wanted => 0)"
    wait_until has_session "wait_event = 'lock_grip' OR wait_event = 'extension'"
    top_json 1100ms
    assert_json "$TOP" '[.alerts[].type] == ["blocked"]'
    sql "SELECT probe_let_go()"
}

@test "a thread that waits for a lock runs stock, and status says so" {
    unruly_cluster --spin adaptive
    sql "SELECT unruly_spin_in_thread()"
    assert_json "$(status_json)" '.blind_spots == ["threads"] and (.caveats | length) == 1'
    assert_server_unharmed
}

# bats test_tags=slow
@test "wake-ups after a release are never recorded as releases, however many there are" {
    unruly_cluster
    record_start trace
    sql "SELECT unruly_wake_after_release(1000000)"
    record_stop
    assert_json "$(babeltrace2 trace | grep -c ':release:' || true)" '. < 10'
    assert_json "$(report_json trace lock)" '.lost_releases == 0'
}

@test "a tranche of one lock has no partitions" {
    cluster_create
    cluster_configure "shared_preload_libraries = pg_stat_statements"
    cluster_start
    extension_create "$SOURCE/tests/extension/unruly.sql"
    echo "SELECT unruly_hold_pgss(20);" >hold.sql
    pg_lockscope record -o trace -- "${PGBENCH[@]}" -c 2 -t 10 -f hold.sql >pgbench.log 2>&1
    assert_json "$(report_json trace lock)" \
        'any(.locks[]; .lock == "pg_stat_statements" and .waits > 0 and .partitions == null)'
}
