#!/usr/bin/env bats
# How frames are named.

load ../lib/test

@test "a frame with no symbol reads module+offset, and the offset is right" {
    cluster_create
    cluster_start
    local built=$INSTALLED/extensions/$SERVER_VERSION/lock_probe.so site
    strip -o stripped.so "$built"
    probe_create "$PWD/stripped.so"
    record_contention exclusive exclusive

    assert_wait_reported trace '.stack[2] == "probe_wait"'
    site=$(report_json trace site | jq -r '.rows[0].site')
    assert_match "$site" '^stripped\.so\+0x[0-9a-f]+$'
    assert_equal "$(addr2line -f -e "$built" "${site#*+}" | head -n 1)" wait_exclusive
}

@test "backends that load an extension, wait and exit at once get names" {
    probe_cluster
    record_start trace
    local waiters=()
    for _ in {1..20}; do
        contend exclusive exclusive 2
        waiters+=("$WAITER_PID")
    done
    record_stop

    local rows
    rows=$(report_json trace pid,lock,stack | jq '[.rows[] | select(.lock == "lock_probe")]')
    assert_json "$rows" "length >= 10 and map(.pid) - [$(IFS=, && echo "${waiters[*]}")] == []"
    assert_json "$rows" 'all(.stack[:3] == ["LWLockAcquire", "wait_exclusive", "probe_wait"])'
}

@test "a trace reads the same elsewhere, once the server and the extension are gone" {
    cluster_create
    cluster_start
    cp "$INSTALLED/extensions/$SERVER_VERSION/lock_probe.so" .
    probe_create "$PWD/lock_probe.so"
    record_contention spinlock spinlock
    local before
    before=$(pg_lockscope report trace --format folded)
    assert_match "$before" 'PostmasterMain;.*;probe_wait;wait_spinlock;s_lock;wait_spinlock \('

    cluster_stop
    rm -r lock_probe.so "$PGDATA"
    mv trace moved
    assert_equal "$(pg_lockscope report moved --format folded)" "$before"
}
