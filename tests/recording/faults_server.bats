#!/usr/bin/env bats
# The server crashes, restarts, is crowded or has its segment overwritten, under load and recorded.

load ../lib/test
load ../lib/bank
load ../lib/recorder

@test "a hang that ends in a crash is in the trace, with its holder" {
    probe_cluster
    record_start trace
    background "${PSQL[@]}" -c "SELECT probe_pid()" -c "SELECT probe_hold('exclusive', 60000)" >holder 2>&1
    background "${PSQL[@]}" -c "SELECT probe_wait('exclusive')" >waiter 2>&1
    wait_until has_waiters 1
    sleep 1
    kill -KILL "$(head -n 1 holder)"
    wait_until grep -q reinitializing "$SERVER_LOG"
    wait_until sql 'SELECT 1' 2>/dev/null
    record_stop
    assert_json "$(report_json trace lock,holder,holder_site)" ".rows[0] | .lock == \"lock_probe\"
        and .unfinished == 1 and .wait_ns > 300e6 and .holder_site == \"hold_exclusive\""
}

has_recovered() {
    (($(grep -c 'ready to accept connections' "$SERVER_LOG") == 2))
}

@test "a recording goes on across a killed backend and crash recovery" {
    bank_cluster --lwlock ttas
    tally_start trace
    load_start
    load_goes_on
    kill -KILL "$(sql "SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'pgbench'")"
    refute load_reap
    wait_until has_recovered
    load_start
    load_goes_on
    load_stop
    contend spinlock spinlock 100
    local waiter=$WAITER_PID
    tally_stop trace
    assert_json "$(report_json trace pid,site)" \
        "any(.rows[]; .pid == $waiter and .site == \"wait_spinlock\")"
    assert_bank_sound 8
}

# bats test_tags=slow
@test "a restart ends the recording, whole, and the new server can be recorded" {
    bank_cluster --lwlock ttas
    tally_start trace
    note_helpers
    load_start
    load_goes_on
    cluster_stop
    cluster_start
    refute load_reap
    record_ends 0
    nothing_is_left
    assert_landmark trace
    assert_json "$(report_json trace lock)" '.complete and .ended_because == "the server has stopped"
        and .waits > 1 and .waits + .lost_waits == .exact_waits'

    tally_start second
    load_start
    load_stop
    tally_stop second
    assert_bank_sound 8
    assert_server_unharmed
}

# survive_scribbling PART SEED [OPTION of pgbench...]. The tracer is held meanwhile, so that it finds
# records in the rings.
survive_scribbling() {
    bank_cluster --spin adaptive --lwlock adaptive
    local trace=$1-$2
    tally_start "$trace"
    note_helpers
    load_start "${@:3}"
    await_landmark "$trace"
    if [[ $1 == rings ]]; then
        kill -STOP "$(helper pg_lockscope-tr)"
        contend spinlock spinlock 1
        tally
    fi
    "$BUILD/tests/scribble" "$2" "$1"
    [[ $1 != rings ]] || kill -CONT "$(helper pg_lockscope-tr)"
    record_ends 1
    nothing_is_left
    assert_match "$(<"$trace.log")" 'pg_lockscope: .*segment is corrupted'
    assert_note "$trace" 'ended early.*segment is corrupted'
    assert_landmark "$trace"
    assert_json "$(report_json "$trace" lock)" '.damage == null and .complete == false
        and .duration_ns < 180e9 and .wait_ns + .lost_wait_ns < 180e9 * 20 and .lost_waits < 1e8
        and .lost_releases < 1e8 and .untracked_processes == 0'
    if [[ $1 == rings ]]; then
        assert_all_counted "$trace"
    else
        assert_refused 'segment (is corrupted|is damaged|format)' pg_lockscope status
        assert_refused 'segment (is corrupted|is damaged|format)' pg_lockscope top --interval 100ms
        assert_refused 'segment (is corrupted|is damaged|format)' pg_lockscope record -o refused
    fi
    load_goes_on
    assert_load_unharmed
    cluster_stop
}

SEEDS=$(seq $((${LONG:-0} ? 8 : 1)))

@test "random bytes over the whole segment, while processes come and go" {
    for seed in $SEEDS; do survive_scribbling all "$seed" -C; done
}

# bats test_tags=slow
@test "random bytes over the slots" {
    for seed in $SEEDS; do survive_scribbling slots "$seed"; done
}

# bats test_tags=slow
@test "random bytes over the rings" {
    for seed in $SEEDS; do survive_scribbling rings "$seed"; done
}

# slots_cluster SLOTS
slots_cluster() {
    bank_create
    cluster_start_with env LD_PRELOAD="$LIBRARY" PG_LOCKSCOPE_SLOTS="$1" PG_LOCKSCOPE_LWLOCK=adaptive
}

# bats test_tags=slow
@test "processes beyond the last slot run stock, and are counted" {
    slots_cluster 12
    tally_start trace
    load_launch -c 16 -t 20
    load_reap
    tally_stop trace
    assert_json "$REPORT" ".untracked_processes >= 10
        and .untracked_processes == $(status_json | jq .untracked_processes)"
    assert_note trace 'processes without a slot'
    assert_equal "$(sql "SELECT probe_counter('lwlock')")" $((16 * 20 * BANK_HOLDS))
    assert_load_unharmed
}

# bats test_tags=slow
@test "short connections, far more than there are slots, reuse a few" {
    slots_cluster $((${LONG:-0} ? 8192 : 256))
    tally_start trace
    BANK_HOLDS=200 load_launch -C -t $((${LONG:-0} ? 100000 / 8 : 2000 / 8))
    load_reap
    tally_stop trace
    assert_json "$REPORT" '.untracked_processes == 0'
    (($(segment_kb) < 32 << 10))
    assert_load_unharmed
}

# bats test_tags=slow
@test "1,000 connections at once" {
    ulimit -n 2000 2>/dev/null || skip "needs 2,000 file descriptors"
    bank_create
    cluster_configure 'max_connections = 1020' 'deadlock_timeout = 60s'
    cluster_start --lwlock adaptive
    tally_start trace
    BANK_HOLDS=200 load_start -c 1000
    assert_json "$(status_json)" '.processes > 1000 and .untracked_processes == 0'
    pg_lockscope top --interval 100ms >top.log
    load_stop
    tally_stop trace
    assert_load_unharmed
}
