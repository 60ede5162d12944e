#!/usr/bin/env bats
# What was not seen is never shown as calm.

load ../lib/test
load ../lib/top
load ../lib/recorder

@test "after a partial attach, every view and format says what it cannot see" {
    needs_attach
    cluster_create
    cluster_start_with
    probe_create
    session holder "SELECT probe_grip(1, 0)"
    session waiter "SELECT probe_grip(2, wanted => 0)"
    wait_until has_waiters 1
    assert_match "$(pg_lockscope attach --timeout 1s)" "2 left alone"
    local caveat="2 processes without a slot or the library" format text
    top_json
    assert_json "$TOP" ".untracked_processes == 2 and any(.caveats[]; test(\"$caveat\"))"
    text=$(one_line pg_lockscope top --interval 100ms)
    assert_match "$text" "$caveat"
    refute grep -E "No time was lost" <<<"$text"
    text=$(one_line pg_lockscope status)
    assert_match "$text" "$caveat"
    refute grep "No process has waited" <<<"$text"

    session latecomer "SELECT probe_grip(3, wanted => 0)"
    wait_until has_waiters 2
    text=$(one_line pg_lockscope top --interval 1100ms)
    assert_match "$text" "BLOCKED .* whose holder cannot be seen"
    refute grep "free" <<<"$text"

    echo "SELECT 1;" >one.sql
    assert_match "$(one_line pg_lockscope compare --lwlock ttas --slice 100ms -- "${PGBENCH[@]}" -f one.sql -T 2)" "$caveat"
    pg_lockscope record -o trace -- true 2>trace.log
    for format in text json csv folded html pprof perfetto; do
        one_line pg_lockscope report trace --format "$format" -o out >told
        one_line cat out >>told
        grep -aq "$caveat" told
    done
    for format in text json csv folded html; do
        one_line pg_lockscope diff trace trace --format "$format" -o out >told
        one_line cat out >>told
        grep -aq "$caveat" told
    done
    sql "SELECT probe_let_go()"
}

@test "waits that hang count among the requests that had to wait, and in status" {
    probe_cluster
    record_start trace
    session holder "SELECT probe_grip(1, 0)"
    session first "SELECT probe_grip(2, wanted => 0)"
    session second "SELECT probe_grip(2, wanted => 0)"
    wait_until has_waiters 2
    assert_match "$(pg_lockscope status)" "Waiting +2 now"
    record_stop
    assert_json "$(report_json trace lock)" 'any(.locks[]; .lock == "lock_grip" and .contended_share > 0.6)'
    sql "SELECT probe_let_go()"
}

@test "a stopped process is not on a CPU" {
    cluster_create
    cluster_start
    local busy
    session busy 'DO $$ BEGIN LOOP END LOOP; END $$'
    wait_until has_session "state = 'active' AND query LIKE 'DO%'"
    top_json 300ms
    assert_json "$TOP" '.activity.cpu_ns > .duration_ns * 0.9'
    kill -STOP "$busy"
    top_json 300ms
    kill -CONT "$busy"
    assert_json "$TOP" '.activity.cpu_ns < .duration_ns / 2 and .activity.other_ns > .duration_ns * 0.9'
}

@test "the time between two recordings is a gap, and not a time without waits" {
    probe_cluster
    record_contention exclusive exclusive 50
    mv trace first
    sleep 1
    record_contention exclusive exclusive 50
    local report
    report=$(pg_lockscope report first trace --format json)
    assert_json "$report" '.gaps and any(.caveats[]; test("gaps")) and (.unrecorded | length) == 1
        and (.unrecorded[0] | .to_ns - .from_ns) == .span_ns - .duration_ns'
    assert_match "$(pg_lockscope report first trace --timeline)" " - not recorded"
    assert_json "$(pg_lockscope report first trace --until 10ms --format json)" '.gaps == false'
    assert_match "$(pg_lockscope report first trace --format html)" '"gaps":\[\{"from_ns"'
}

@test "a checkpoint that fails has an end" {
    cluster_create
    cluster_start
    record_start trace
    chmod 0 "$PGDATA/pg_logical/snapshots"
    refute sql CHECKPOINT
    record_stop
    chmod 700 "$PGDATA/pg_logical/snapshots"
    assert_json "$(report_json trace lock)" '.checkpoints | length > 0 and all(.to_ns != null)'
}

# start_in_time_namespace SECONDS: the server's clock is so far ahead of ours.
start_in_time_namespace() {
    cluster_create
    unshare --time --monotonic "$1" --fork "${AS_SERVER[@]}" pg_lockscope run -- \
        "$SERVER_BIN/pg_ctl" start -s -l "$SERVER_LOG" 3>&- 4>&-
    probe_create
}

# bats test_tags=slow
@test "a server whose clock is ahead or behind is recorded, watched and set on time" {
    needs_root
    unshare --time true || skip "the kernel has no time namespaces"
    local offset
    for offset in 100000 "-$(($(cut -d . -f 1 /proc/uptime) / 2))"; do
        start_in_time_namespace "$offset"
        pg_lockscope set --lwlock ttas --duration 1min
        record_contention exclusive exclusive 100
        assert_wait_reported trace '.site == "wait_exclusive" and .strategy == "ttas"'
        pg_lockscope set --lwlock ttas --duration 10ms
        sleep 0.02
        assert_json "$(status_json)" '.lwlock == "stock"'
        record_contention exclusive exclusive 100
        assert_wait_reported trace '.strategy == "stock"'
        cluster_stop
    done
}

segment_has() {
    # Only the part with the slots in use, since reading the rest would allocate it.
    as_server head -c 8M "$(segment_file)" >segment.copy
    grep -aq "$1" segment.copy
}

wait_with_secret() {
    background "${PSQL[@]}" -c "SELECT probe_hold('exclusive', 20)" >/dev/null
    sql "SELECT probe_wait('exclusive'), '$1'"
    wait "$!"
}

# bats test_tags=slow
@test "raw queries stop entering the segment when the whole recorder is killed" {
    probe_cluster
    RECORD_OPTION=--raw-queries record_start trace
    note_helpers
    wait_with_secret wanted
    segment_has wanted
    # shellcheck disable=SC2086 # a list of pids
    kill -STOP "$RECORDER" ${HELPERS//,/ } && kill -KILL "$RECORDER" ${HELPERS//,/ }
    rm -rf "$LTTNG_SCRATCH"
    sleep 2.1
    wait_with_secret unwanted
    refute segment_has unwanted
}

# bats test_tags=slow
@test "diff says when only one side has the names of its relations" {
    workload_cluster hot_sequence
    pg_lockscope record -o named -- "${PGBENCH[@]}" -c 32 -T 1 -f "$WORKLOADS/hot_sequence/load.sql" >pgbench.log 2>&1
    cp -r named unnamed
    find unnamed -name names.json -delete
    assert_match "$(one_line pg_lockscope diff named unnamed --by relation)" "only a number"
    refute_output "only a number" one_line pg_lockscope diff named named --by relation
}
