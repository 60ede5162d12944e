#!/usr/bin/env bats
# The library finds a lock's partitions from the layout of LWLocks, which differs between versions.

load ../lib/test

@test "LockManager has its partition and the object being locked" {
    workload_cluster advisory_locks
    pg_lockscope record -o trace -- \
        "${PGBENCH[@]}" -f "$WORKLOADS/advisory_locks/load.sql" -c 32 -T 2 &>record.log
    local report
    report=$(report_json trace lock,instance,object)
    assert_json "$report" 'first(.rows[] | select(.lock == "LockManager"))
        | .object == "advisory 42" and (.instance // "" | test("^partition [0-9]+$"))'
    assert_json "$report" \
        '.locks[] | select(.lock == "LockManager") | .spread == "one_hot" and .partitions == 16'
}
