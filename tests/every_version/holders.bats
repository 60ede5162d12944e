#!/usr/bin/env bats
# Who held the lock, and the locks' share of active time, on every server.

load ../lib/test

# hold_in_background LOCK MS [WAITERS]: the holder's pid goes into the file `holder`.
hold_in_background() {
    background "${PSQL[@]}" -c 'SELECT probe_pid()' -c "SELECT probe_hold('$1', $2, ${3:-1})" >holder
    HOLDING=$!
}

# holder_rows TRACE: for the test extension's lock.
holder_rows() {
    report_json "$1" lock,holder,holder_site,holder_stack,holder_query,state,outcome |
        jq '.rows | map(select(.lock == "lock_probe"))'
}

NOW_NS='(extract(epoch FROM clock_timestamp() - pg_postmaster_start_time()) * 1e9)::bigint'

# How fast the queue drains after the release is up to the scheduler, and is not the holder's time.
# So the holder's charge is compared with the waiters' own clocks: the release came at least 200 ms
# after the last of them had arrived, and before the first of them had the lock.
@test "ten waiters behind one hold charge its pid, function and query" {
    probe_cluster
    sql 'CREATE TABLE clocks (arrived_ns bigint, wait_ns bigint)'
    cat >wait.sql <<END
SELECT probe_await_holder(), $NOW_NS AS arrived_ns, probe_wait('exclusive') AS wait_ns \gset
INSERT INTO clocks VALUES (:arrived_ns, :wait_ns);
END
    record_start trace
    hold_in_background exclusive 200 10
    "${PGBENCH[@]}" -f wait.sql -c 10 -t 1 >pgbench.log
    wait "$HOLDING"
    record_stop

    local least_ns most_ns all_ns rows
    read -r least_ns most_ns all_ns < <(sql 'SELECT 10 * (max(arrived_ns) + 200e6) - sum(arrived_ns),
        10 * min(arrived_ns + wait_ns) - sum(arrived_ns), sum(wait_ns) FROM clocks')
    rows=$(holder_rows trace)
    assert_json "$rows" ".[0] | .holder == $(head -n 1 holder)
        and .holder_site == \"hold_exclusive\"
        and .holder_stack[:3] == [\"LWLockRelease\", \"hold_exclusive\", \"probe_hold\"]
        and (.holder_query | startswith(\"SELECT probe_hold(?\"))
        and .count == 10 and .outcome == \"finished\"
        and .wait_ns >= 0.95 * $least_ns and .wait_ns <= 1.05 * $most_ns"
    assert_within 5 "$(jq 'map(.wait_ns) | add' <<<"$rows")" "$all_ns"
}

@test "a wait that outlasts the recording is marked, and has its shared holder" {
    probe_cluster
    record_start trace
    hold_in_background shared 25000
    background "${PSQL[@]}" -c "SELECT probe_wait('exclusive')"
    wait_until has_session "wait_event_type = 'LWLock'"
    record_stop
    assert_json "$(holder_rows trace)" ".[0] | .outcome == \"unfinished\" and .unfinished == 1
        and .holder == $(head -n 1 holder) and .holder_site == \"hold_shared\""
    assert_match "$(pg_lockscope report trace)" 'Unfinished +1 wait was still open'
}

# Prints the shares of LWLocks, heavyweight locks and I/O among active processes, this one included.
SAMPLER="
CREATE FUNCTION pg_temp.sample(times int) RETURNS SETOF text LANGUAGE plpgsql AS \$\$ BEGIN
    FOR i IN 1..times LOOP
        PERFORM pg_stat_clear_snapshot(), pg_sleep(0.005);
        RETURN QUERY SELECT wait_event_type FROM pg_stat_activity WHERE state = 'active'
            OR state IS NULL AND coalesce(wait_event_type, '') NOT IN ('Activity', 'Timeout');
    END LOOP;
END \$\$;
SELECT json_build_object('lwlock', avg((type IS NOT DISTINCT FROM 'LWLock')::int),
    'lock', avg((type IS NOT DISTINCT FROM 'Lock')::int),
    'io', avg((type IS NOT DISTINCT FROM 'IO')::int)) FROM pg_temp.sample(200) type"

@test "shares of the active time agree with sampling pg_stat_activity" {
    probe_cluster
    echo "SELECT probe_hold('exclusive', 2, 0);" >lwlock.sql
    echo 'SELECT pg_advisory_xact_lock(1), pg_sleep(0.002);' >lock.sql
    echo 'SELECT pg_sleep(0.01);' >sleep.sql
    background "${PGBENCH[@]}" -f lwlock.sql -c 12 -T 60 &>lwlock.log
    background "${PGBENCH[@]}" -f lock.sql -c 7 -T 60 &>lock.log
    background "${PGBENCH[@]}" -f sleep.sql -c 4 -T 60 &>sleep.log
    wait_until has_clients 23
    pg_lockscope record -o trace -- "${PSQL[@]}" -c "$SAMPLER" >sampled.log 2>record.log

    # shellcheck disable=SC2016 # a variable of jq
    assert_json "$(report_json trace lock | jq "{activity, sampled: $(<sampled.log)}")" '
        .sampled.lwlock > 0.3 and .sampled.lock > 0.15 and .activity.not_a_lock_problem == false
        and ([("lwlock", "lock", "io") as $class
              | .activity[$class + "_ns"] / .activity.active_ns - .sampled[$class] | fabs] | max) < 0.05'
}
