#!/usr/bin/env bats
# The queries that confirm findings are valid on every server.

load ../lib/test

# confirm RULE SUBJECT
confirm() {
    "$BUILD/tests/finding_queries" "$SERVER_VERSION" "$2"
    "${PSQL[@]}" -f "$1.sql"
}

@test "every confirming query runs, and finds its subject by name or by number" {
    cluster_create
    cluster_configure "shared_preload_libraries = 'pg_stat_statements'"
    cluster_start_with
    probe_create
    local odd="it's a \\'; :name {subject}"
    sql 'CREATE EXTENSION pg_stat_statements' 'CREATE SCHEMA "Shop"' \
        "CREATE TABLE \"Shop\".\"$odd\" AS SELECT generate_series(1, 100) AS \"N\"" \
        "CREATE INDEX rising ON \"Shop\".\"$odd\" (\"N\")" "ANALYZE \"Shop\".\"$odd\"" \
        'CREATE TABLE post (tags int[])' 'CREATE INDEX tagged ON post USING gin (tags)' \
        'CREATE TABLE number AS SELECT generate_series(1, 100) % 2 AS parity' 'ANALYZE number' \
        'CREATE INDEX by_parity ON number USING hash (parity)' 'CREATE SEQUENCE ticket CACHE 7'

    "$BUILD/tests/finding_queries" "$SERVER_VERSION" none
    local file
    for file in *.sql; do
        PGOPTIONS='-c default_transaction_read_only=on' "${PSQL[@]}" -f "$file" >"${file%.sql}.out"
    done
    # These pick rows by names that differ between versions.
    for file in {subtransactions,multixacts,notify,wal_write}.out; do
        grep -Eq '(^| )[0-9]+( |$)' "$file"
    done

    assert_match "$(confirm hot_heap_page "Shop.$odd")" "^\"Shop\".\"it's a"
    assert_match "$(PGOPTIONS='-c standard_conforming_strings=off' \
        confirm hot_heap_page "Shop.$odd")" "^\"Shop\".\"it's a"
    assert_match "$(confirm hot_btree_page Shop.rising)" 'INDEX rising .* \{1\}$'
    assert_match "$(confirm hot_hash_bucket by_parity)" 'INDEX by_parity .* \{0.5\}$'
    file=$(sql "SELECT pg_relation_filenode('tagged')")
    assert_match "$(confirm hot_gin_page "$file")" 'INDEX tagged'
    assert_equal "$(confirm hot_sequence ticket)" 'ticket 7'
    assert_match "$(confirm extension lock_probe)" 'function probe_hold'
}
