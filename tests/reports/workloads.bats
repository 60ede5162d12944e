#!/usr/bin/env bats
# Each workload gets the finding, lock and frame that examples/workloads/README.md gives for it.
# They take turns with the two query modes, unless LONG is set.

load ../lib/test
load ../lib/findings

# check_workload RULE LOCK_REGEX FRAME_REGEX [SUBJECT]: the test's name is the workload's.
check_workload() {
    local name=$BATS_TEST_DESCRIPTION mode modes=(simple prepared)
    ((${LONG:-0})) || modes=("${modes[BATS_TEST_NUMBER % 2]}")
    workload_cluster "$name"
    for mode in "${modes[@]}"; do
        record_finding "$1" -M "$mode" -f "$WORKLOADS/$name/load.sql"
        assert_match "$(jq -r '.evidence[0]' <<<"$FINDING")" " for .*($2)"
        assert_match "$(jq -r '.stack | join(" ")' <<<"$FINDING")" "$3"
        assert_equal "$(jq -r '.subject // ""' <<<"$FINDING")" "${4:-}"
        [[ $1 == fast_path_overflow ]] ||
            assert_json "$REPORT" 'all(.findings[]; .rule != "fast_path_overflow")'
    done
}

@test "lockmgr_partitions" {
    ((SERVER_VERSION < 18)) || skip "these locks fit the fast path from PostgreSQL 18"
    check_workload fast_path_overflow LockManager 'LockRelationOid|UnlockRelation'
}

# bats test_tags=slow
@test "many_partitions" {
    check_workload fast_path_overflow LockManager 'LockRelationOid|UnlockRelation'
}

# bats test_tags=slow
@test "advisory_locks" {
    check_workload advisory_locks LockManager advisory
}

# bats test_tags=slow
@test "subtrans_overflow" {
    check_workload subtransactions Subtrans SubTransGetTopmostTransaction
}

# bats test_tags=slow
@test "multixact_lookups" {
    check_workload multixacts MultiXact GetMultiXactIdMembers
}

# bats test_tags=slow
@test "hot_sequence" {
    check_workload hot_sequence BufferContent nextval order_number
}

# bats test_tags=slow
@test "heap_hot_page" {
    check_workload hot_heap_page BufferContent heap lease
}

# bats test_tags=slow
@test "btree_right_leaf" {
    check_workload hot_btree_page BufferContent _bt_doinsert click_at
}

# bats test_tags=slow
@test "gin_pending_list" {
    check_workload hot_gin_page BufferContent gininsert article_tags
}

# bats test_tags=slow
@test "hash_few_keys" {
    check_workload hot_hash_bucket BufferContent _hash_doinsert ticket_tenant
}

# bats test_tags=slow
@test "tiny_transactions" {
    check_workload transaction_rate 'XidGen|LockManager|WALInsert' 'TransactionId|XactL'
}

@test "wal_write" {
    check_workload wal_write WALWrite XLogFlush
}

# bats test_tags=slow
@test "wal_insert" {
    check_workload wal_insert WAL XLogInsertRecord
}

# bats test_tags=slow
@test "buffer_mapping" {
    check_workload buffer_mapping BufferMapping ReadBuffer
}

# bats test_tags=slow
@test "proc_array" {
    check_workload proc_array ProcArray 'XidCacheRemoveRunningXids|GetSnapshotData'
}

# bats test_tags=slow
@test "serializable_finish" {
    check_workload serializable Serializable 'Predicate|Snapshot'
}

# bats test_tags=slow
@test "notify_listeners" {
    check_workload notify Notify Notify
}

@test "pgss_spinlock" {
    check_workload pgss_hot_entry 'pgss_store \(pg_stat_statements\.c:[0-9]+\)' s_lock
}

# bats test_tags=slow
@test "pgss_eviction" {
    check_workload pgss_eviction pg_stat_statements LWLockAcquire
}
