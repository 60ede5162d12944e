#!/usr/bin/env bats
# Which statement waited, and that its secrets stay in the server.

load ../lib/test

# behind_xid_lock STATEMENT: it waits when it first writes.
behind_xid_lock() {
    background "${PSQL[@]}" -c 'SELECT probe_await_holder()' -c "$1" >/dev/null
    local waiter=$!
    wait_until has_session "state = 'active' AND query LIKE '%probe_await_holder%'"
    sql "SELECT probe_hold('xid', 150) /* hush_holder */" >/dev/null
    wait "$waiter"
}

record_secrets() {
    record_start "$1"
    behind_xid_lock "INSERT INTO note VALUES ('hush_literal')"
    behind_xid_lock "UPDATE note /* hush_comment */ SET body = body -- hush_line"
    behind_xid_lock "DELETE FROM note WHERE body <> \$tag\$hush_dollar\$tag\$"
    behind_xid_lock "ALTER ROLE postgres PASSWORD 'hush_password'"
    record_stop
}

# secrets_in TRACE: those in its files, and then those in its reports.
secrets_in() {
    grep -rhao 'hush_[a-z]*' "$1" | sort -u | xargs
    { pg_lockscope report "$1" && report_json "$1" query,holder_query || echo hush_report_failed; } |
        grep -o 'hush_[a-z]*' | sort -u | xargs
}

assert_scrubbed() {
    assert_equal "$(secrets_in "$1")" ''
    assert_json "$(report_json "$1" lock,query)" '(.raw_queries | not) and
        ([.rows[] | select(.lock == "XidGen" and .query).query] | sort) == [
            "ALTER ROLE postgres PASSWORD ?", "DELETE FROM note WHERE body <> ?",
            "INSERT INTO note VALUES (?)", "UPDATE note SET body = body"]'
}

@test "secrets are in a trace only on request, and not in the next one" {
    cluster_create
    cluster_configure 'autovacuum = off'
    cluster_start
    probe_create
    sql 'CREATE TABLE note (body text)'

    record_secrets first
    assert_scrubbed first

    RECORD_OPTION=--raw-queries record_secrets raw
    local all='hush_comment hush_dollar hush_holder hush_line hush_literal hush_password'
    assert_equal "$(secrets_in raw)" "$all"$'\n'"$all"
    assert_match "$(pg_lockscope report raw)" 'Note +Queries are raw'

    record_secrets later
    assert_scrubbed later
}

@test "a session's raw statement does not reach a later default trace" {
    probe_cluster
    RECORD_OPTION=--raw-queries record_start raw
    background "${PSQL[@]}" -c "SELECT probe_hold('exclusive', 25000) /* hush_holder */"
    background "${PSQL[@]}" -c "SELECT probe_wait('exclusive'), 'hush_waiter'"
    wait_until has_session "wait_event_type = 'LWLock'"
    record_stop
    assert_match "$(secrets_in raw)" hush_waiter

    pg_lockscope record -o later -- true 2>record.log
    assert_json "$(report_json later lock)" '.unfinished_waits[0].lock == "lock_probe"'
    assert_equal "$(secrets_in later)" ''
}

# bats test_tags=slow
@test "the commit of a prepared statement has its text and its query id" {
    cluster_create
    workload_configure wal_write
    cluster_configure "shared_preload_libraries = 'pg_stat_statements'"
    cluster_start
    workload_prepare wal_write
    sql 'CREATE EXTENSION pg_stat_statements'
    pg_lockscope record -o trace -- \
        "${PGBENCH[@]}" -M prepared -f "$WORKLOADS/wal_write/load.sql" -c 32 -T 2 &>record.log

    local rows
    rows=$(report_json trace lock,query | jq '.rows | map(select(.lock == "WALWrite"))')
    # shellcheck disable=SC2016 # a parameter of the statement
    assert_json "$rows" '(.[0].query | startswith("INSERT INTO search_log VALUES ($1)"))
        and .[0].wait_ns > 0.9 * (map(.wait_ns) | add)'
    ((SERVER_VERSION >= 14)) || return 0
    # Through CSV, as jq would round the id.
    assert_equal "$(pg_lockscope report trace --by lock,query_id --format csv | grep -m 1 ^WALWrite | cut -d , -f 2)" \
        "$(sql "SELECT queryid FROM pg_stat_statements WHERE query LIKE 'INSERT INTO search_log%'")"
}
