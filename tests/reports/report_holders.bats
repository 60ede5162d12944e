#!/usr/bin/env bats
# How `report` divides waits among holders, and names their targets, to the nanosecond.

load ../lib/test
load ../lib/synthetic

# queued START END [WOKEN_NS LAST_WOKEN_NS BEATEN]: for the lock at address 64.
queued() {
    echo "queued_wait context=3 start_ns=$1 wait_ns=$(($2 - $1)) sleep_ns=$(($2 - $1))" \
        "woken_ns=${3:-0} last_woken_ns=${4:-0} beaten=${5:-0}"
}

# released PID TIME [ADDRESS]
released() {
    echo "release context=$1 address=${3:-64} time_ns=$2"
}

# settled TIME OPEN_SINCE [LOST_RELEASES]
settled() {
    echo "progress time_ns=$1 lost_waits=0 lost_wait_ns=0 lost_releases=${3:-0}" \
        "untracked_processes=0 settled_ns=$1 open_since_ns=$2 final=0"
}

# A waiter, and holders whose context is their pid: 7 and 8 release in one place, 9 in another.
waiter_and_holders() {
    printf '%s\n' 'frame id=7 module=1 offset=7 function=LWLockRelease' \
        'frame id=8 module=1 offset=8 function=commit' 'frame id=9 module=1 offset=9 function=vacuum' \
        'stack id=7 truncated=0 frames=[7,8]' 'stack id=9 truncated=0 frames=[7,9]' \
        'query id=1 text=COMMIT' 'query id=2 text=VACUUM' "$(target 1 64)" \
        "$(context 3 1 1 0 41 1 1)" "$(context 7 0 7 0 7 0 1)" "$(context 8 0 7 0 8 0 1)" \
        "$(context 9 0 9 0 9 0 2)"
}

# assert_rows KEYS JSON: each row as its keys and wait_ns. They also add up.
assert_rows() {
    assert_json "$(report_json trace "$1")" \
        "[.rows[] | [.${1//,/, .}, .wait_ns]] == $2 and .wait_ns == ([.rows[].wait_ns] | add)"
}

@test "each part of a wait goes to the release that ended it, however late that is recorded" {
    make_trace "$(waiter_and_holders)" "$(released 8 9000)" "$(queued 2000 10000 1000 1000)" \
        "$(settled 3000 2000)" "$(released 9 6000)" "$(released 7 8500)" "$(released 7 1500)" \
        "$(released 7 4000 128)" "$(released 9 9500)" "$(waited 3 70)"
    assert_rows holder,state '[[9, "held", 4000], [7, "held", 2500], [null, "woken", 1000],
        [8, "held", 500], [null, null, 70]]'
    assert_rows holder_site,holder_query '[["vacuum", "VACUUM", 4000], ["commit", "COMMIT", 3000],
        [null, null, 1070]]'
    assert_json "$(report_json trace holder_stack)" '[.waits, .rows[].count] == [2, 1, 1, 2]
        and .rows[0].holder_stack == ["LWLockRelease", "vacuum"]
        and [.held_ns, .woken_ns, .unknown_holder_ns] == [7000, 1000, 70]
        and (.longest_wait | [.pid, .holder, .wait_ns]) == [41, 9, 8000]
        and [.locks[0].holders[] | .site, .holder_site, .wait_ns]
            == ["XLogFlush", "vacuum", 4000, "XLogFlush", "commit", 3000]'
    assert_match "$(pg_lockscope report trace)" \
        '86.7% behind a holder, 12.4% woken.*0.9% holder unknown.*49.6% +XLogFlush +behind vacuum'
    assert_match "$(pg_lockscope report trace --by holder,holder_stack,holder_query)" \
        $'\n9 +1 +4.00 us.*holder_stack:\n +LWLockRelease <- vacuum\n +holder_query:\n +VACUUM\n'
    assert_equal "$(pg_lockscope report trace --format folded --by holder_stack | head -n 1)" \
        'vacuum;LWLockRelease;postgres+0xff;XLogFlush;LWLockAcquire;WALWrite 4000'
}

@test "time after earlier wake-ups is taken from each holder's part in proportion" {
    make_trace "$(waiter_and_holders)" "$(released 7 8000)" "$(released 9 10000)" "$(queued 2000 11000 5000 1000 3)"
    assert_rows holder '[[null, 5000], [7, 3000], [9, 1000]]'
    assert_json "$(report_json trace holder)" '.beaten == 3 and ([.rows[].beaten] | add) == 3'
}

@test "time before the recording does not count, and time whose releases may be missing has no holder" {
    make_trace "$(waiter_and_holders)" "$(released 7 3000)" "$(queued 400 3000)"
    assert_rows holder '[[7, 2000]]'

    make_trace "$(waiter_and_holders)" "$(released 7 2100)" "$(settled 3000 2000)" "$(released 8 3500)" \
        "$(settled 4000 2000 1)" "$(settled 5000 2000 1)" "$(released 9 9000)" \
        "$(queued 2000 9000)" "$(settled 9000 9000 1)"
    assert_rows holder '[[9, 4000], [null, 2900], [7, 100]]'

    make_trace "$(waiter_and_holders)" "$(released 7 2100)" "$(settled 3000 2000)" '!discard 0' '!discard 1' \
        "$(waiter_and_holders)" "$(released 9 9000)" "$(queued 2000 9000)"
    assert_rows holder '[[null, 6900], [7, 100]]'
}

@test "a trace without an end keeps its last waits" {
    raw_trace "$BEGIN" 'lock id=1 kind=0 name=WALWrite' "$(target 1 64)" "$(context 3 1 0 0 41 1)" \
        "$(context 7 0 0 0 7)" "$(released 7 2500)" "$(settled 3000 2000)" "$(released 7 5000)" \
        "$(queued 2000 5000)"
    assert_rows holder '[[null, 2500], [7, 500]]'
}

@test "an unfinished wait is marked, and without a last release has no holder" {
    local open='unfinished_wait context=3 start_ns=2000 wait_ns=1999999000 sleep_ns=9 was_queued=1 may_go_on=0'
    make_trace "$(waiter_and_holders)" "$(released 7 3000)" "$open" "$(released 9 2000001000)" "$(waited 3 5)"
    assert_rows outcome,holder '[["unfinished", 9, 1999998000], ["unfinished", 7, 1000],
        ["finished", null, 5]]'
    assert_json "$(report_json trace lock)" '.unfinished == 1 and .rows[0].unfinished == 1
        and [.unfinished_waits[] | .pid, .holder, .holder_site] == [41, 9, "vacuum"]'
    assert_match "$(pg_lockscope report trace)" \
        'Unfinished +1 wait was still open.*2.00 s for WALWrite, by pid 41.*behind pid 9 in vacuum'

    make_trace "$(waiter_and_holders)" "$(released 7 3000)" "$open"
    assert_rows holder '[[null, 1999998000], [7, 1000]]'
}

@test "only a holder at the very end makes a deadlock" {
    local open='unfinished_wait context=3 start_ns=2000 wait_ns=1999999000 sleep_ns=9 was_queued=1 may_go_on=0'
    local itself
    itself=$(context 7 1 1 0 41)
    make_trace "$(waiter_and_holders)" "$itself" "$open" "$(released 7 2000001000)"
    assert_json "$(report_json trace lock)" '[.alerts[] | .type, .pids] == ["deadlock", [41]]'
    make_trace "$(waiter_and_holders)" "$itself" "$(released 7 3000)" "$open"
    assert_json "$(report_json trace lock)" '.unfinished == 1 and (has("alerts") == false)'
}

targets_trace() {
    make_trace "$(target 1 64 0 '' '' 5 16390 1 0 0)" "$(context 1 1 1 0 41 1 0 0 6)" "$(waited 1 50)" \
        "$(target 1 64 0 '' '' 5 16390 1 2 57)" "$(context 1 1 1 0 41 1)" "$(waited 1 40)" \
        "$(target 1 128 16 'partition 3' relation 5 16390)" "$(context 1 1 1 0 41 1)" "$(waited 1 30)" \
        "$(context 1 1 1 0 41 0 0 18446744073709551611 6)" "$(waited 1 20)"
}

@test "targets have names if the trace does, and numbers if not" {
    targets_trace
    local keys=instance,object,database,relation,fork,block,query_id
    assert_rows $keys '[["file 16390 block 0", null, "5", "16390", "main", 0, null, 50],
        ["file 16390 vm block 57", null, "5", "16390", "vm", 57, null, 40],
        ["partition 3", "relation", "5", "16390", null, null, null, 30],
        [null, null, "6", null, null, null, -5, 20]]'
    assert_match "$(pg_lockscope report trace --by block,query_id --format csv)" $'\n0,,1,50.*\n,-5,1,20'

    echo '{"databases": [{"oid": 5, "name": "shop"}], "relations": [
        {"database": 5, "number": 16390, "is_file": true, "name": "click_at"},
        {"database": 5, "number": 16390, "is_file": false, "name": "\u001b[2J"}]}' >trace/names.json
    assert_rows instance,database,relation '[["click_at block 0", "shop", "click_at", 50],
        ["click_at vm block 57", "shop", "click_at", 40], ["partition 3", "shop", "?[2J", 30],
        [null, "6", null, 20]]'
}

@test "unreadable names cost only the names" {
    targets_trace
    local names
    for names in '' '{"databases": [' '[]' '{"databases": 1, "relations": []}' \
        '{"databases": [{"oid": -1, "name": "x"}], "relations": []}' \
        '{"databases": [{"oid": 5, "name": "shop"}], "relations": [{}]}' fifo; do
        rm -f trace/names.json
        if [[ $names == fifo ]]; then mkfifo trace/names.json; else echo "$names" >trace/names.json; fi
        assert_json "$(report_json trace database)" '.damaged_names and .rows[0].database == "5"'
    done
    assert_match "$(pg_lockscope report trace)" 'Note +The trace.s names.json is unreadable'
}

# partitions_trace NS...: a wait for each partition, 32 bytes apart.
partitions_trace() {
    local partition=0 ns lines=()
    for ns; do
        lines+=("$(target 1 $((4096 + 32 * partition)) 4 "partition $partition")"
            "$(context 1 1 1 0 41 1)" "$(waited 1 "$ns")")
        partition=$((partition + 1))
    done
    make_trace "${lines[@]}" "$(totals 1 $# 0 400 1500)"
}

@test "a lock tells whether one partition is hot, how often it is taken, and its neighbours" {
    partitions_trace 9000 500 500
    assert_json "$(report_json trace lock)" '(.locks[0] | [.spread, .partitions, .acquisitions,
        .contended_share, .hold_ns]) == ["one_hot", 4, 400, 0.0075, 1500]
        and [.shared_cache_lines[] | map(.address)] == [["0x1000", "0x1020"]]'
    assert_match "$(pg_lockscope report trace)" 'share a cache line.*WALWrite \(partition 1\).*400 '\
'times, on average for 1.50 us; 0.75% of.*3 of 4 partitions had waits: one is hot.*90.0%  partition 0'

    BEGIN=${BEGIN/line_bytes=64/line_bytes=0} partitions_trace 900 800 800 700
    assert_json "$(report_json trace lock)" '.locks[0].spread == "even" and .shared_cache_lines == []'
}

# activity CPU_NS LWLOCK_NS
activity() {
    echo "activity time_ns=0 cpu_ns=$1 lwlock_ns=$2 spinlock_ns=0 lock_ns=4000 io_ns=0 other_ns=0"
}

@test "locks are ruled out only if their share is small and no wait is long" {
    make_trace "$(activity 1000 100)" "$(activity 900 0)" "$(waited 1 100)"
    assert_match "$(pg_lockscope report trace)" \
        '1.0% LWLocks, 80.0% heavyweight locks, 19.0% CPU.*not a spinlock or LWLock problem'
    assert_json "$(report_json trace lock)" '.activity | .not_a_lock_problem and .active_ns == 10000'
    local line
    for line in "$(activity 0 5000)" "$(waited 1 1500000000)"; do
        make_trace "$(activity 1000 100)" "$line"
        refute_output 'not a spinlock' pg_lockscope report trace
    done
}
