#!/usr/bin/env bats
# Which lock of its name was waited for, what for, and how often it was taken.

load ../lib/test
load ../lib/recorder

start_workload() {
    workload_cluster "$1"
    LOAD=(env "PGHOST=$PGHOST" "PGUSER=$PGUSER" "${PGBENCH[@]}" -f "$WORKLOADS/$1/load.sql" -c 32 -T 2)
}

# top_row TRACE LOCK KEYS
top_row() {
    report_json "$1" "lock,$3" | jq "first(.rows[] | select(.lock == \"$2\"))"
}

@test "a hot index page is named, and without a connection it has numbers" {
    start_workload btree_right_leaf
    pg_lockscope record -o trace -- "${LOAD[@]}" &>record.log
    assert_json "$(top_row trace BufferContent database,relation,fork)" \
        '[.database, .relation, .fork] == ["postgres", "click_at", "main"]'
    assert_json "$(top_row trace BufferContent instance,relation,block)" \
        '.instance == "\(.relation) block \(.block)"'
    assert_match "$(pg_lockscope report trace)" 'click_at block [0-9]+.*click_at in database postgres'

    PGUSER=absent PGHOST=$TEST_DIRECTORY pg_lockscope record -o bare -- "${LOAD[@]}" &>record.log
    assert_equal "$(top_row bare BufferContent database,relation | jq -r '.database + " " + .relation')" \
        "$(sql "SELECT oid, pg_relation_filenode('click_at') FROM pg_database WHERE datname = 'postgres'")"
}

@test "top names the hot index too" {
    start_workload btree_right_leaf
    background "${LOAD[@]}" -T 30 &>load.log
    local top
    top=$(pg_lockscope top --format json --interval 3s)
    assert_json "$top" 'first(.locks[] | select(.lock == "BufferContent")) |
        any(.relations[]; .relation == "click_at" and .database == "postgres") and
        any(.instances[]; .instance // "" | test("^click_at block [0-9]+$"))'
}

# names_have TRACE NAME
names_have() {
    grep -qsF "\"$2\"" "$1/names.json"
}

# bats test_tags=slow
@test "names outlast a dropped table and the server's stop, which the look-up does not delay" {
    start_workload hot_sequence
    local sequence=order_number
    record_start dropped
    "${LOAD[@]}" &>load.log
    wait_until names_have dropped "$sequence"
    sql "DROP SEQUENCE $sequence"
    record_stop
    assert_json "$(top_row dropped BufferContent relation)" ".relation == \"$sequence\""

    local mode
    workload_prepare hot_sequence
    for mode in smart immediate; do
        record_start "$mode"
        "${LOAD[@]}" &>load.log
        wait_until names_have "$mode" "$sequence"
        as_server pg_ctl stop -s -m "$mode"
        record_ends 0
        refute grep 'are shown by number' "$mode.log"
        assert_json "$(pg_lockscope diff dropped "$mode" --by database,relation --format json)" \
            "[.rows[] | select(.relation == \"$sequence\" and .database == \"postgres\")]
            | length == 1 and .[0].before_ns_per_s > 0 and .[0].after_ns_per_s > 0"
        cluster_start
    done
}

look_ups() {
    grep -c 'application_name=pg_lockscope' "$SERVER_LOG" || true
}

# bats test_tags=slow
@test "a name is asked for once while recording, and a refusal is not repeated at once" {
    cluster_create
    cluster_configure 'log_connections = on' 'autovacuum = off'
    cluster_start
    probe_create
    record_start trace
    contend exclusive exclusive 50
    wait_until names_have trace postgres
    for _ in 1 2 3 4 5; do contend exclusive exclusive 200; done
    local count
    count=$(look_ups)
    record_stop
    # Sessions that connect at once may also wait for a catalog's page, which is then a new name.
    assert_json "$(<trace/names.json)" "$count > 0 and $count <= (.databases + .relations | length)"

    record_start refused env PGDATABASE=absent
    for _ in 1 2 3 4 5; do contend exclusive exclusive 300; done
    # Root tries as two users.
    assert_match "$(grep -c 'database "absent" does not exist' "$SERVER_LOG")" '^[12]$'
    record_stop
    grep 'are shown by number.*absent' refused.log
}

@test "a spinlock is named by its structure in shared memory" {
    probe_cluster
    record_start trace
    contend spinlock spinlock 50
    local freelist_7
    freelist_7=$(sql "SELECT hash.off - probe.off + 7 * 24 FROM pg_shmem_allocations hash,
        pg_shmem_allocations probe WHERE hash.name = 'LOCK hash' AND probe.name = 'lock_probe'")
    background "${PSQL[@]}" -c 'SELECT probe_await_holder()' \
        -c 'SELECT count(pg_advisory_xact_lock(i)) FROM generate_series(1, 500) i' >waiter.log
    local waiter=$!
    wait_until has_session "state = 'active' AND query LIKE '%probe_await_holder%'"
    sql "SELECT probe_hold_spinlock_at($freelist_7, 500)"
    wait "$waiter"
    record_stop
    assert_json "$(report_json trace kind,instance | jq '[.rows[] | select(.kind == "spinlock").instance]')" \
        'any(. == "freelist 7 of \"LOCK hash\"") and any(test("^\"lock_probe\" \\+[0-9]+$")?)'
}

@test "acquisitions are exact, and the hold time is what the holder measures" {
    probe_cluster
    pg_lockscope record -o timed -- "${PSQL[@]}" -c "SELECT count(probe_hold('exclusive', 20, 0)),
        extract(epoch FROM clock_timestamp() - now()) * 1e9 / 25 FROM generate_series(1, 25)" \
        >timed.log 2>record.log
    local lock
    lock=$(report_json timed lock | jq '.locks[] | select(.lock == "lock_probe")')
    assert_json "$lock" '.acquisitions == 25 and .contended_share == 0'
    assert_within 15 "$(jq .hold_ns <<<"$lock")" "$(cut -d ' ' -f 2 timed.log)"

    pg_lockscope record -o counted -- "${PGBENCH[@]}" -f "$(hot_script lwlock 12345)" -c 4 -t 10 &>record.log
    assert_json "$(report_json counted lock)" \
        '.locks[] | select(.lock == "lock_probe") | .acquisitions == 4 * 10 * 12345'
}
