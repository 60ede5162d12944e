#!/usr/bin/env bats
# Strategies for one lock and for a while, and what must hold under each.

load ../lib/test

# strategy_of LOCK PATH: the strategy that a real wait runs under.
strategy_of() {
    record_contention "$1" "$2" 30 >&2
    report_json trace pid,strategy | jq -r "[.rows[] | select(.pid == $WAITER_PID)][0].strategy"
}

lwlock_is() {
    assert_json "$(status_json)" ".lwlock == \"$1\""
}

@test "--lock limits a strategy to one tranche or spinlock site, however it is typed" {
    probe_cluster
    contend spinlock spinlock 10
    pg_lockscope set --lwlock adaptive --lock ' lwlock:Lock_Manager'
    pg_lockscope set --lwlock hint --lock ProcArrayLock
    assert_equal "$(strategy_of exclusive exclusive)" stock
    pg_lockscope set --lwlock ttas --lock LOCK-PROBE
    pg_lockscope set --spin tas-hint --lock wait_spinlock
    assert_equal "$(strategy_of exclusive exclusive)" ttas
    assert_equal "$(strategy_of spinlock spinlock)" tas-hint
    assert_json "$(status_json)" '.lwlock == "stock" and .spin == "stock" and
        ([.settings[] | .lock[:13] + " " + .strategy] | sort) == ["LockManager adaptive",
            "ProcArray hint", "lock_probe ttas", "wait_spinlock tas-hint"]'

    pg_lockscope set --reset
    assert_equal "$(strategy_of exclusive exclusive)" stock
    assert_json "$(status_json)" '.settings == [] and (.changes | length == 5 and .[4].reset)'
}

@test "--duration returns to the earlier strategy by itself, and the trace marks both changes" {
    probe_cluster --spin tas --lwlock ttas
    record_start marked
    pg_lockscope set --spin adaptive --lwlock adaptive --duration '1.5 S'
    lwlock_is adaptive
    sleep 1.5
    lwlock_is ttas
    contend spinlock spinlock 30
    record_stop
    local report
    report=$(report_json marked pid,strategy)
    assert_json "$report" "[.rows[] | select(.pid == $WAITER_PID) | .strategy][0] == \"tas\""
    assert_json "$report" '[.strategies[] | select(.kind == "spinlock") | .strategy] ==
        ["tas", "adaptive", "tas"]'
    assert_match "$(pg_lockscope report marked)" "adaptive for lwlocks, from"
}

@test "a setting that cannot be made is refused and changes nothing" {
    probe_cluster
    assert_refused "not seen a lock" pg_lockscope set --lwlock ttas --lock NoSuchLock
    assert_refused "one of the LWLocks" pg_lockscope set --spin ttas --lock LockManager
    assert_refused "not a length of time" pg_lockscope set --spin ttas --duration soon
    assert_refused "at least" pg_lockscope set --spin ttas --duration 0
    assert_refused "alone" pg_lockscope set --reset --spin ttas
    assert_refused "unknown spinlock strategy" pg_lockscope set --lwlock hint --spin hint
    assert_json "$(status_json)" '.changes == [] and .lwlock == "stock"'
}

@test "hint is refused where its self-check fails, and adaptive still excludes" {
    cluster_create
    cluster_copy_binary
    LC_ALL=C sed -i 's/\x00InterruptHoldoffCount\x00/\x00InterruptHoldoffCounx\x00/' "$POSTGRES"
    cluster_start --lwlock hint
    grep 'pg_lockscope: .*hint is refused.*self-check' "$SERVER_LOG"
    lwlock_is stock
    assert_refused "self-check" pg_lockscope set --lwlock ttas-hint

    probe_create
    pg_lockscope set --lwlock adaptive
    "${PGBENCH[@]}" -f "$(hot_script lwlock 20000)" -c 4 -t 10
    assert_equal "$(sql "SELECT probe_counter('lwlock')")" 800000
}

# bats test_tags=slow
@test "a stuck spinlock ends in PostgreSQL's PANIC under every strategy" {
    cluster_create
    cluster_start_with env LD_PRELOAD="$LIBRARY:$INSTALLED/extensions/$SERVER_VERSION/short_sleeps.so"
    probe_create
    sql CHECKPOINT
    ulimit -c 0
    local strategy
    for strategy in stock tas tas-hint ttas ttas-hint adaptive; do
        pg_lockscope set --spin "$strategy"
        background "${PSQL[@]}" -c "SELECT probe_hold('spinlock', 60000)" >holder.log 2>&1
        refute sql "SELECT probe_wait('spinlock')" 2>waiter.log
        grep "PANIC: *stuck spinlock detected at wait_spinlock" waiter.log
        wait_until has_ended "$!"
        wait_until sql "SELECT 1" 2>/dev/null
    done
}
