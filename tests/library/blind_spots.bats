#!/usr/bin/env bats
# Builds that inline a hooked function, and unknown versions: what is unseen is named, never guessed.

load ../lib/test
load ../lib/binary

# assert_told BLIND_SPOTS REGEX: by status, by top, and by the reports of ./trace.
assert_told() {
    local json text
    for json in "$(status_json)" "$(pg_lockscope top --format json --interval 100ms)" \
        "$(report_json trace lock 2>/dev/null)"; do
        assert_json "$json" ".blind_spots == $1"
    done
    for text in "$(pg_lockscope status)" "$(pg_lockscope top --format text --interval 100ms)" \
        "$(pg_lockscope report trace)"; do
        assert_match "$(tr -s ' \n' ' ' <<<"$text")" "$2"
    done
}

@test "a build whose buffer headers spin past the hook says so in every format" {
    [[ $(uname -m) == x86_64 ]] || skip "edits x86-64 code"
    cluster_create
    cluster_copy_binary
    remove_calls LockBufHdr perform_spin_delay
    cluster_start
    pg_lockscope record -o trace -- sleep 0.1 2>record.log
    assert_told '["header_spins"]' 'inlined perform_spin_delay, so spins on buffer headers'
    refute_output 'no process had to wait' pg_lockscope report trace
    assert_json "$(report_json trace lock)" '.activity.not_a_lock_problem == false'
    local format
    for format in csv folded html pprof perfetto; do
        pg_lockscope report trace --format "$format" -o "report.$format" 2>>"report.$format.log"
        grep -q 'inlined perform_spin_delay' "report.$format"*
    done
    cluster_stop

    remove_calls GetRedoRecPtr s_lock
    remove_calls ReadNextFullTransactionId LWLockAcquire
    remove_calls ReadNextFullTransactionId LWLockRelease
    cluster_start
    assert_json "$(status_json)" \
        '.blind_spots == ["header_spins", "spinlock_waits", "lwlock_waits", "lwlock_holds"]'
}

@test "a wait past the hooks is not charged to another lock, and holders are then left out" {
    probe_cluster
    record_start trace
    background "${PSQL[@]}" -c "SELECT probe_hold('exclusive', 50)"
    sql "SELECT probe_await_holder(), probe_keep_lock(), probe_unhook('LWLockAcquire'),
        probe_unhook('LWLockRelease'), probe_wait('exclusive')"
    contend exclusive exclusive 100
    record_stop
    assert_told '["lwlock_waits", "lwlock_holds"]' 'inlined the taking of LWLocks.*holders, hold times'
    assert_json "$(report_json trace lock,pid,holder)" "all(.rows[]; .lock != \"AutoFile\") and
        (.rows | map(select(.lock == \"lock_probe\") | [.pid, .holder]) | unique == [[$WAITER_PID, null]])"
}

has_blind_spots() {
    assert_json "$(status_json)" ".blind_spots == $1" 2>/dev/null
}

@test "an acquisition or a release past the hooks is noticed without any wait" {
    probe_cluster
    has_blind_spots '[]'
    sql "SELECT probe_unhook('LWLockRelease'), probe_count('lwlock', 1)" "SELECT pg_sleep(0.01)"
    has_blind_spots '["lwlock_holds"]'
    sql "SELECT probe_unhook('LWLockAcquire'), probe_count('lwlock', 1)"
    has_blind_spots '["lwlock_waits", "lwlock_holds"]'
    assert_server_unharmed
}

# Under the strategies that read an LWLock's bits, and write them.
assert_counts_exactly() {
    local strategy rounds=0
    for strategy in ttas-hint adaptive; do
        pg_lockscope set --lwlock "$strategy" --spin "$strategy"
        "${PGBENCH[@]}" -f "$(hot_script lwlock 20000)" -c 4 -t 2 >pgbench.log
        assert_equal "$(sql "SELECT probe_counter('lwlock')")" $((++rounds * 160000))
    done
    assert_json "$(status_json)" '.hint_refusal == null'
    assert_server_unharmed
}

@test "an unknown version is hooked only on request, and has its lock bits found by a self-check" {
    cluster_posing_as 19
    cluster_start_with env PG_LOCKSCOPE_ALLOW_UNKNOWN_VERSION=0 pg_lockscope run --
    assert_refused '19\..* is not supported.*run --allow-unknown-version' pg_lockscope status
    cluster_stop

    cluster_start --allow-unknown-version
    probe_create
    record_start trace
    contend spinlock spinlock 100
    local spinner=$WAITER_PID
    contend exclusive exclusive 100
    record_stop
    assert_wait_reported trace '.lock == "lock_probe" and .site == "wait_exclusive"'
    assert_json "$(report_json trace pid,lock,holder_site,query,instance)" ".activity.active_ns + 0 == 0
        and any(.rows[]; .pid == $spinner and (.lock | startswith(\"wait_spinlock (probe_timed.c\")))
        and any(.rows[]; .holder_site == \"hold_exclusive\") and all(.rows[]; .query == null)"
    assert_told '["unknown_version"]' 'This version of PostgreSQL is unknown'
    assert_json "$(status_json)" '.hooks | index("LWLockAcquire") and all(test("Shmem|pgstat|CheckPoint") | not)'
    assert_counts_exactly
}

# bats test_tags=slow
@test "attach asks before it touches an unknown version" {
    needs_attach
    cluster_posing_as 12 "$(testable_versions | tail -n 1)"
    cluster_start_with
    probe_create
    assert_refused '12\..* is not supported.*add --allow-unknown-version' pg_lockscope attach
    refute grep -F libpg_lockscope "/proc/$(postmaster_pid)/maps"
    assert_match "$(pg_lockscope attach --allow-unknown-version)" 'active in every process'
    has_blind_spots '["unknown_version"]'
    assert_counts_exactly
}

# bats test_tags=slow
@test "an unknown version whose functions exit or crash in the self-check runs on, unhooked" {
    needs_attach
    local function postmaster
    for function in proc_exit pfree; do
        cluster_posing_as 19
        export_as LWLockUpdateVar "$function"
        cluster_start_with
        postmaster=$(postmaster_pid)
        assert_refused 'fails the self-check at LWLockUpdateVar' \
            pg_lockscope attach --allow-unknown-version
        assert_equal "$(postmaster_pid)" "$postmaster"
        assert_server_unharmed
    done
}
