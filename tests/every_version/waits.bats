#!/usr/bin/env bats
# Every path on which a lock is waited for, on every server.

load ../lib/test

# A test causes several waits in one recording, and assert_expected_waits checks them at its end.
PIDS=() CLOCKS=() FILTERS=()

# expect_wait LOCK PATH FILTER [STATEMENT...]: a 200 ms wait, expected with a whole stack.
expect_wait() {
    contend "$1" "$2" 200 "${@:4}"
    ((WAITER_NS > 100000000))
    PIDS+=("$WAITER_PID")
    CLOCKS+=("$WAITER_NS")
    FILTERS+=("$3 and .site == .stack[1]
        and (.stack | index([\"wait_$2\", \"probe_wait\"]) and index(\"standard_ExecutorRun\")
             and index(\"PostmasterMain\"))")
}

assert_expected_waits() {
    record_stop
    assert_no_other_blind_spots
    local i
    for i in "${!PIDS[@]}"; do
        WAITER_PID=${PIDS[i]} WAITER_NS=${CLOCKS[i]} assert_wait_reported trace "${FILTERS[i]}"
    done
}

# expect_lwlock_wait LOCK PATH FUNCTION MODE [FILTER [STATEMENT...]]
expect_lwlock_wait() {
    expect_wait "$1" "$2" ".kind == \"lwlock\" and .lock == \"lock_probe\" and .mode == \"$4\"
        and .stack[:2] == [\"$3\", \"wait_$2\"] and ${5:-.backend_type == \"client backend\"}" "${@:6}"
}

expect_spinlock_wait() {
    local line
    line=$(awk '/int64 wait_spinlock/ { inside = 1 } inside && /SpinLockAcquire/ { print NR; exit }' \
        "$SOURCE/tests/extension/probe_timed.c")
    expect_wait spinlock spinlock ".kind == \"spinlock\" and .strategy == \"$1\"
        and .lock == \"wait_spinlock (probe_timed.c:$line)\"
        and .stack[:2] == [\"s_lock\", \"wait_spinlock\"]"
}

@test "LWLock waits have the right time, lock, mode, pid and caller" {
    probe_cluster
    record_start trace
    expect_lwlock_wait shared exclusive LWLockAcquire exclusive
    expect_lwlock_wait exclusive shared LWLockAcquire shared
    expect_lwlock_wait exclusive acquire_or_wait LWLockAcquireOrWait exclusive
    expect_lwlock_wait exclusive for_var LWLockWaitForVar until_free
    assert_expected_waits
}

@test "spinlock and buffer header waits have the right time, lock, pid and caller" {
    probe_cluster
    record_start trace
    expect_spinlock_wait stock
    [[ ${BLIND_SPOTS:-} == *header_spins* ]] || expect_wait buffer_header buffer_header '.kind == "spinlock"
        and (.lock | test("^LockBufHdr \\(bufmgr\\.c:[0-9]+\\)$"))
        and .stack[:3] == ["perform_spin_delay", "LockBufHdr", "wait_buffer_header"]'
    assert_expected_waits
}

@test "waits under another strategy are reported alike" {
    probe_cluster --spin ttas-hint --lwlock ttas
    record_start trace
    expect_spinlock_wait ttas-hint
    expect_lwlock_wait exclusive exclusive LWLockAcquire exclusive '.strategy == "ttas"'
    assert_expected_waits
}

@test "parallel workers and background processes are covered" {
    probe_cluster
    record_start trace
    local setting=debug_parallel_query
    ((SERVER_VERSION >= 16)) || setting=force_parallel_mode
    expect_lwlock_wait exclusive exclusive LWLockAcquire exclusive \
        '.backend_type == "parallel worker"' "SET $setting = on"

    background "${PSQL[@]}" -c "SELECT probe_hold('checkpointer', 200)"
    sql 'SELECT probe_await_holder()' CHECKPOINT
    assert_expected_waits
    local checkpointer
    checkpointer=$(sql "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    assert_json "$(report_json trace pid,backend_type,lock,stack)" "any(.rows[];
        .pid == $checkpointer and .backend_type == \"checkpointer\" and .lock == \"CheckpointerComm\"
        and (.stack | index(\"CheckpointerMain\")) and .max_ns > 100e6)"
}
