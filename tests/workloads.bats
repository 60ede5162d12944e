#!/usr/bin/env bats
# The report names the lock and the frame that examples/workloads/README.md gives for each.

load lib/test

# check_workload NAME LOCK_REGEX FRAME: that lock ranks first, with FRAME in a good part of its time.
check_workload() {
    cluster_create
    workload_configure "$1"
    cluster_start
    workload_prepare "$1"
    pg_lockscope record -o trace -- \
        "${PGBENCH[@]}" -f "$WORKLOADS/$1/load.sql" -c 64 -T 3 >pgbench.log 2>record.log

    local lock
    lock=$(report_json trace lock | jq -r '.rows[0].lock')
    assert_match "$lock" "^$2$"
    assert_json "$(report_json trace lock,stack | jq "[.rows[] | select(.lock == \"$lock\")]")" \
        "(map(select(.stack | index(\"$3\")).wait_ns) | add) > (map(.wait_ns) | add) / 10"

    pg_lockscope report trace >report.log
    grep -qF "$lock" report.log
    grep -qF "$3" report.log
}

@test "lockmgr_partitions" {
    ((SERVER_VERSION < 18)) || skip "these locks fit the fast path from PostgreSQL 18"
    check_workload lockmgr_partitions LockManager LockRelationOid
}

@test "btree_right_leaf" {
    check_workload btree_right_leaf BufferContent _bt_doinsert
}

@test "subtrans_overflow" {
    check_workload subtrans_overflow SubtransSLRU SubTransGetTopmostTransaction
}

@test "serializable_finish" {
    check_workload serializable_finish SerializableFinishedList ReleasePredicateLocks
}

@test "wal_write" {
    check_workload wal_write WALWrite XLogFlush
}

@test "pgss_spinlock" {
    check_workload pgss_spinlock 'pgss_store \(pg_stat_statements\.c:[0-9]+\)' s_lock
}

@test "the demo prints a real report and leaves nothing behind" {
    "$SOURCE/scripts/demo.sh" >demo.log 2>&1 3>&-
    grep -q BufferContent demo.log
    grep -q _bt_doinsert demo.log
    grep -q pg_stat_statements demo.log

    local directory
    directory=$(grep -om 1 '/var/tmp/pg_lockscope-scratch-[[:alnum:]]*' demo.log)
    [[ ! -e $directory ]]
    refute pgrep -f "$directory"
}
