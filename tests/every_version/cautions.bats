#!/usr/bin/env bats
# What the findings' cautions say of locks, losses and standbys is true on every server.
# bats file_tags=slow

load ../lib/test

setup() {
    test_setup
    cluster_create
    cluster_configure 'autovacuum = off'
    cluster_start_with
    sql 'CREATE TABLE post (id serial, tags int[], title text)' \
        'CREATE INDEX tagged ON post USING gin (tags)' 'CREATE INDEX by_id ON post (id)'
}

# assert_blocks WHAT STATEMENT: which of a read and a write it blocks, while it waits for a
# transaction that has done both.
assert_blocks() {
    local write="INSERT INTO post (tags) VALUES ('{1}')"
    background "${PSQL[@]}" -c BEGIN -c 'TABLE post' -c "$write" -c 'SELECT pg_sleep(60)' &>/dev/null
    wait_until has_session "wait_event = 'PgSleep'"
    background "${PSQL[@]}" -c "$2"
    local change=$! blocked=()
    wait_until has_session "wait_event_type = 'Lock'"
    sql 'SET lock_timeout = 100' 'SELECT FROM post' &>/dev/null || blocked+=(read)
    sql 'SET lock_timeout = 100' "$write" &>/dev/null || blocked+=(write)
    sql "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'" >/dev/null
    wait "$change"
    assert_equal "$2: ${blocked[*]}" "$2: $1"
}

@test "each change blocks what its caution says, behind an open transaction" {
    assert_blocks write 'ALTER SEQUENCE post_id_seq CACHE 100'
    assert_blocks 'read write' 'ALTER INDEX tagged SET (fastupdate = off)'
    assert_equal "$(sql "SELECT gin_clean_pending_list('tagged') > 0")" t
    assert_blocks write 'CREATE INDEX plain ON post (id)'
    assert_blocks '' 'CREATE INDEX CONCURRENTLY gentle ON post (id)'
    assert_blocks '' 'REINDEX INDEX CONCURRENTLY gentle'
    assert_blocks 'read write' 'DROP INDEX plain'
    assert_blocks '' 'DROP INDEX CONCURRENTLY gentle'
    assert_blocks 'read write' 'VACUUM FULL post'
    assert_blocks 'read write' 'ALTER TABLE post SET UNLOGGED'
}

@test "a B-tree rejects a key that a hash index takes, and a crash empties an unlogged table" {
    sql 'CREATE INDEX ON post USING hash (title)' 'ALTER TABLE post SET UNLOGGED' \
        "INSERT INTO post (title) SELECT string_agg(md5(n::text), '') FROM generate_series(1, 90) n" \
        'VACUUM (TRUNCATE false) post' CHECKPOINT
    assert_match "$(sql 'CREATE INDEX ON post (title)' 2>&1)" 'exceeds btree .* maximum 2704'
    as_server "$SERVER_BIN/pg_ctl" stop -s -m immediate
    cluster_start_with
    assert_equal "$(sql 'SELECT count(*) FROM post')" 0
}

standby_has_scanned() {
    [[ $(sql "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'by_id'") == 1 ]]
}

@test "a standby counts its own scans, and stops replaying if the primary has more locks" {
    local primary=$CLUSTER standby
    cluster_stop
    cluster_create "$SERVER_VERSION" "$PGDATA"
    standby=$CLUSTER
    cluster_configure "primary_conninfo = 'host=$primary user=postgres'" \
        'wal_retrieve_retry_interval = 50ms'
    as_server touch "$PGDATA/standby.signal"
    cluster_use "$primary"
    cluster_start_with
    cluster_use "$standby"
    cluster_start_with
    sql 'SET enable_seqscan = off' 'SELECT FROM post WHERE id = 1'
    wait_until standby_has_scanned

    cluster_use "$primary"
    refute standby_has_scanned
    cluster_configure 'max_locks_per_transaction = 256'
    cluster_stop
    cluster_start_with
    sql 'CREATE TABLE later ()'
    wait_until grep -q 'max_locks_per_transaction = 64 is a lower setting' "$standby/log"
}
