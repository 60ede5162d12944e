#!/usr/bin/env bats
# attach and detach, on every server.

load ../lib/test

# early_session NAME STATEMENT: connects now, and runs the statement once ./go exists.
early_session() {
    background "${PSQL[@]}" -c "SELECT probe_pid()" -c "\\! until [ -e go ]; do sleep 0.02; done" \
        -c "$2" >"$1"
    wait_until test -s "$1"
}

@test "sessions from before the attach report their waits, with stacks, holders and structures" {
    needs_attach
    cluster_create
    cluster_start_with
    probe_create
    sql "SELECT probe_counter('lwlock')"
    early_session holder "SELECT probe_hold('exclusive', 200)"
    early_session waiter "SELECT probe_wait('exclusive')"
    assert_match "$(pg_lockscope attach)" "active in every process"
    assert_json "$(status_json)" '.active and .uncovered_processes == 0 and .hint_refusal == null'

    record_start trace
    touch go
    wait_until has_ended "${BACKGROUND_PIDS[1]}"
    record_stop
    WAITER_PID=$(head -n 1 waiter) WAITER_NS=$(tail -n 1 waiter) assert_wait_reported trace \
        '.lock == "lock_probe" and .site == "wait_exclusive" and (.stack | index("PostmasterMain"))'
    assert_json "$(report_json trace holder)" ".rows[0].holder == $(head -n 1 holder)"

    # A later session inherits the library, and this lock is in a structure from before.
    record_contention spinlock spinlock 50
    assert_json "$(report_json trace kind,instance)" \
        'any(.rows[]; .kind == "spinlock" and (.instance // "" | test("^\"lock_probe\"")))'
    assert_no_other_blind_spots
    assert_server_unharmed
}
