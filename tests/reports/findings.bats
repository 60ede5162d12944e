#!/usr/bin/env bats
# What findings say, and when there are none. workloads.bats has a reproduction for most rules.

load ../lib/test
load ../lib/findings
load ../lib/synthetic

# bats test_tags=slow
@test "a lock of either kind inside an extension is put down to that extension" {
    probe_cluster
    local kind
    for kind in lwlock spinlock; do
        record_finding extension -f "$(hot_script "$kind" 20000)"
        assert_json "$FINDING" ".subject == \"lock_probe\" and .stack[1] == \"count_$kind\""
        grep -q probe_count confirm.log
    done
}

@test "the report opens with the finding, whose query can be pasted though the name is odd" {
    cluster_create
    cluster_start
    local name="it's \\ \"; odd"
    sql "CREATE SEQUENCE \"${name//\"/\"\"}\" CACHE 2"
    echo "SELECT max(nextval($(sql "SELECT oid FROM pg_class WHERE relkind = 'S'"))) \
        FROM generate_series(1, 2000)" >load.sql
    record_finding hot_sequence -f load.sql
    assert_equal "$(jq -r .subject <<<"$FINDING")" "$name"

    pg_lockscope report trace >report.log
    assert_match "$(grep -Em 1 '^(Finding|LOCK) ' report.log)" '^Finding 1: Hot sequence: it'
    grep -q '^  Evidence .* for BufferContent' report.log
    grep -q '^  Remedy .*ALTER SEQUENCE' report.log
    assert_match "$(sed -n '/^ *SELECT relid/,/);$/p' report.log | "${PSQL[@]}")" '; odd" 2$'
}

@test "an idle server, a CPU-bound one and plain lookups get no finding" {
    cluster_create
    cluster_start
    pg_lockscope record -o idle --duration 300ms 2>record.log
    assert_json "$(report_json idle lock)" '.findings == []'

    echo 'SELECT count(md5(n::text)) FROM generate_series(1, 20000) n' >busy.sql
    record_load 2 -f busy.sql
    assert_json "$REPORT" '.findings == []'

    pgbench -i -q 2>pgbench.log
    record_load 2 -S
    assert_json "$REPORT" '.findings == []'
    pg_lockscope report trace >report.log
    refute grep -E 'Finding|Remedy|No known pattern' report.log
}

@test "much waiting that fits no pattern is called that, and an unnamed site asks for symbols" {
    local active='activity time_ns=2000001000 lwlock_ns=3000000000 spinlock_ns=0 lock_ns=0 io_ns=0'
    active+=' cpu_ns=1000000000 other_ns=0'
    make_trace 'stack id=2 truncated=0 frames=[1,3]' "$(context 3 1 2)" "$(waited 3 1500000000)" "$active"
    pg_lockscope report trace >report.log
    grep '^No known pattern' report.log
    grep -F -- --debug-dir report.log

    make_trace "$(waited 1 5000)" "$active"
    pg_lockscope report trace >report.log
    refute grep -E 'No known pattern|--debug-dir' report.log
}
