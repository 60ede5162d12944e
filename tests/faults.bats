#!/usr/bin/env bats
# The server is unharmed, and the trace says what happened, when things around them go wrong.

load lib/test

someone_waits() {
    [[ $(sql "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'LWLock'") == 1 ]]
}

@test "a hang that ends in a crash is in the trace, with its holder" {
    probe_cluster
    record_start trace
    background "${PSQL[@]}" -c "SELECT probe_pid()" -c "SELECT probe_hold('exclusive', 60000)" >holder 2>&1
    background "${PSQL[@]}" -c "SELECT probe_wait('exclusive')" >waiter 2>&1
    wait_until someone_waits
    sleep 1
    kill -KILL "$(head -n 1 holder)"
    wait_until grep -q reinitializing "$SERVER_LOG"
    wait_until sql 'SELECT 1' 2>/dev/null
    record_stop
    assert_json "$(report_json trace lock,holder,holder_site)" ".rows[0] | .lock == \"lock_probe\"
        and .unfinished == 1 and .wait_ns > 300e6 and .holder_site == \"hold_exclusive\""
}

is_not_recording() {
    ! pgrep -f "^pg_lockscope-tracer" -P "$(pgrep -P "$RECORDER")" >/dev/null
}

@test "a suspended recorder still ends on time" {
    probe_cluster
    background pg_lockscope record -o trace --duration 1s 2>trace.log
    RECORDER=$!
    wait_until grep -qs Recording trace.log
    kill -STOP "$RECORDER"
    wait_until is_not_recording
    kill -CONT "$RECORDER"
    wait "$RECORDER"
    assert_json "$(report_json trace lock)" '.complete and .duration_ns < 5e9'
}

@test "a limit on address space is left to the server" {
    cluster_create
    cluster_start_with prlimit --as=3000000000 env LD_PRELOAD="$LIBRARY"
    assert_json "$(status_json)" .active
    assert_equal "$(sql "SELECT length(repeat(repeat('x', 1000), 500000))")" 500000000
}

@test "processes beyond the last slot run stock, and are counted" {
    cluster_create
    cluster_start_with env LD_PRELOAD="$LIBRARY" PG_LOCKSCOPE_SLOTS=9 PG_LOCKSCOPE_LWLOCK=adaptive
    probe_create
    pg_lockscope record -o trace -- "${PGBENCH[@]}" -f "$(hot_script lwlock 5000)" -c 12 -t 20 2>trace.log
    assert_equal "$(sql "SELECT probe_counter('lwlock')")" 1200000
    assert_json "$(report_json trace lock)" '.untracked_processes >= 8'
    assert_server_unharmed
}

@test "random bytes over the segment harm nobody" {
    cluster_create
    cluster_start --spin adaptive --lwlock adaptive
    pgbench -i -q 2>init.log
    record_start trace
    background "${PGBENCH[@]}" -C -c 8 -t 60 >pgbench.log 2>&1
    local load=$! segment
    segment=$(find "/proc/$(postmaster_pid)/fd" -lname '/memfd:pg_lockscope*')
    # The header, but for its format, and the first slots.
    until has_ended "$load"; do
        dd if=/dev/urandom of="$segment" bs=4093 seek=$((RANDOM % 1500 + 1)) count=20 conv=notrunc status=none
    done
    wait "$load"
    record_stop
    assert_balances_agree 480
    assert_server_unharmed
}

has_no_keeper() {
    ! pgrep -P "$1" lockscope-keep >/dev/null && [[ $(status_json | jq .recording) == false ]]
}

@test "a postmaster that is PID 1 survives a recorder killed inside, and is recorded from outside" {
    needs_root
    needs_pid_namespace
    cluster_create
    background unshare --pid --fork --kill-child --mount-proc "${AS_SERVER[@]}" \
        pg_lockscope run -- "$POSTGRES" >"$SERVER_LOG" 2>&1
    local container=$! postmaster
    wait_until sql 'SELECT 1' 2>/dev/null
    postmaster=$(pgrep -P "$container")
    probe_create

    background nsenter -t "$postmaster" --pid --mount --wd="$PWD" pg_lockscope record -o inside 2>inside.log
    wait_until grep -qs Recording inside.log
    kill -KILL "$(pgrep -P "$!")"
    wait_until has_no_keeper "$postmaster"

    record_contention exclusive exclusive
    assert_wait_reported trace '.site == "wait_exclusive"'
    assert_json "$(status_json)" '.uncovered_processes == 0'
    assert_server_unharmed
    end_process INT "$postmaster"
}
