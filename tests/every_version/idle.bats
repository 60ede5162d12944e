#!/usr/bin/env bats
# What counts as active time.

load ../lib/test
load ../lib/top

@test "an idle server is not active, with its logger, archiver and logical walsenders" {
    cluster_create
    cluster_configure "wal_level = logical" "archive_mode = on" "archive_command = 'true'" \
        "logging_collector = on" "log_directory = '$CLUSTER'" "log_filename = log" "autovacuum = off"
    cluster_start
    sql "CREATE PUBLICATION everything FOR ALL TABLES"
    local slot
    for slot in first second third; do
        sql "SELECT FROM pg_create_logical_replication_slot('$slot', 'pgoutput')"
        background "$SERVER_BIN/pg_recvlogical" -d postgres -S "$slot" --start -n -f /dev/null \
            -o proto_version=1 -o publication_names=everything 2>"$slot.log"
    done
    wait_until has_sessions 3 "wait_event ILIKE 'WalSenderWaitForWAL'"
    top_json 500ms
    assert_json "$TOP" '.activity.active_ns < .duration_ns / 2'
}
