#!/usr/bin/env bats
# Filters and timelines: to the nanosecond on chosen events, and against a real wait.

load ../lib/test
load ../lib/synthetic

# at MS: that long after the start of the recording.
at() {
    echo $((1000 + $1 * 1000000))
}

# span CONTEXT FROM_MS TO_MS
span() {
    local ns=$((($3 - $2) * 1000000))
    echo "wait context=$1 start_ns=$(at "$2") wait_ns=$ns sleep_ns=$((ns / 2))"
}

# filtered OPTION...
filtered() {
    pg_lockscope report trace --format json "$@"
}

# assert_ms MS OPTION...: the time that passes the filter, in the total, the rows and the summary.
assert_ms() {
    assert_json "$(filtered "${@:2}")" \
        "[.wait_ns, ([.rows, .locks][] | map(.wait_ns) | add // 0)] | unique == [$1 * 1e6 | round]"
}

# 100 ms for WALWrite by pid 41, 20 ms for a spinlock by 42, 4 ms for LockManager by 43.
three_locks() {
    make_trace 'lock id=3 kind=0 name=LockManager' 'query id=1 text="SELECT a, b FROM Orders"' \
        "$(context 3 3 1 0 43 0 1 18446744073709551611)" "$(span 1 100 200)" "$(span 2 500 520)" \
        "$(span 3 1500 1504)" "$(totals 1 1 100000000 50)" "$(totals 3 1 4000000 9)" "$@"
}

# A wait from 100 to 1000 ms: behind pid 7 until 400, behind 8 until 900, and then woken.
held_trace() {
    make_trace 'frame id=8 module=1 offset=8 function=commit' 'stack id=8 truncated=0 frames=[1,8]' \
        "$(target 1 64)" "$(context 3 1 1 0 41 1)" "$(context 7 0 1 0 7)" "$(context 8 0 8 0 8)" \
        "release context=7 address=64 time_ns=$(at 400)" \
        "release context=8 address=64 time_ns=$(at 900)" \
        "queued_wait context=3 start_ns=$(at 100) wait_ns=900000000 sleep_ns=900000000 woken_ns=100000000 last_woken_ns=100000000 beaten=0" \
        "$(span 2 0 5)"
}

@test "--where takes names as people type them" {
    three_locks
    local name
    for name in lock=lockmanager 'Lock = LWLock:LockManager ' lock=lock_manager 'lock==Lock*' \
        pid=43 query='from orders' query_id=-5 mode=EXCLUSIVE; do
        assert_ms 4 --where "$name"
    done
    for name in lock=reserve lock=xlog.c:12 kind=Spinlock stack=unknown 'stack!=xlogflush'; do
        assert_ms 20 --where "$name"
    done
    assert_ms 104 --where stack=postgres+0xff
}

@test "one key twice means either, and two keys both" {
    three_locks
    assert_ms 120 --where pid=41 --where pid=42
    assert_ms 100 --where pid=41 --where pid=42 --where kind=lwlock
    assert_ms 4 --where 'pid!=41' --where 'pid<>42'
    assert_ms 4 --where kind=lwlock --where 'lock!=WALWriteLock'
}

@test "every key divides the time between = and !=" {
    held_trace
    local key value
    for key in $(pg_lockscope report --help | sed -n 's/.*Group by any of //p' | tr -d ,); do
        value=$(filtered --by "$key" | jq -r ".rows[-1].$key // \"unknown\" | (arrays | .[1]) // .")
        assert_json "$(jq -s . <(filtered --where "$key=$value") <(filtered --where "$key!=$value"))" \
            '.[0].wait_ns > 0 and .[0].wait_ns + .[1].wait_ns == 905e6'
    done
}

@test "a holder's key keeps only that holder's part of a wait" {
    held_trace
    assert_ms 300 --where holder=7
    assert_ms 500 --where holder_site=commit --by holder
    assert_ms 100 --where state=woken
    assert_ms 5 --where state=unknown
    assert_json "$(filtered --where holder=7)" \
        '[.waits, .held_ns, .woken_ns, .rows[0].max_ns] == [1, 300e6, 0, 900e6]'
}

@test "a range counts the part of a wait inside it, with its holders and its true length" {
    held_trace
    assert_json "$(filtered --since 300ms --until 0.6)" '[.duration_ns, .waits, .wait_ns, .held_ns,
        .rows[0].max_ns, .longest_wait.wait_ns] == [300e6, 1, 300e6, 300e6, 900e6, 900e6]'
    assert_json "$(filtered --since 300ms --until 950ms --by holder)" \
        '[.rows[] | [.holder, .wait_ns]] == [[8, 500e6], [7, 100e6], [null, 50e6]]'
    assert_ms 0 --since 1s
}

@test "wherever a recording is cut, its two parts add up" {
    held_trace
    local cut
    RANDOM=5
    for cut in 5ms 400ms 900ms $((RANDOM * 30))us $((RANDOM * 30))us $((RANDOM * 30001))ns; do
        assert_json "$(jq -s . <(filtered --until "$cut") <(filtered --since "$cut"))" \
            '[map(.duration_ns), map(.wait_ns), map(.held_ns), map(.woken_ns) | add]
             == [2e9, 905e6, 800e6, 100e6]'
    done
}

@test "a wait that began before the recording counts from its start" {
    BEGIN=${BEGIN/time_ns=1000 /time_ns=1000001000 } make_trace "$(span 1 0 2000)"
    assert_json "$(filtered)" '[.wait_ns, .rows[0].sleep_ns, .rows[0].max_ns] == [1e9, 5e8, 2e9]'
    assert_match "$(pg_lockscope report trace)" 'on average, 1.00 processes'
}

@test "clock times are local, unless they have a zone" {
    three_locks
    export TZ=EST5
    assert_ms 4 --since 17:13:21
    assert_ms 120 --since 17:00 --until '2023-11-14 17:13:21'
    assert_ms 50 --until 2023-11-14T22:13:20.150Z
    assert_ms 124 --until 0:05
}

@test "--min-wait goes by the whole length, and by a sample's mean" {
    three_locks "short_waits context=2 time_ns=$(at 900) count=50000 wait_ns=50000000"
    assert_ms 120 --min-wait 20ms
    assert_ms 174 --min-wait 1us
    assert_ms 1 --min-wait 100ms --since 199ms
    assert_ms 50 --since 899ms --until 900ms
}

@test "a filtered report says so, and shows nothing that ignores the filter" {
    three_locks "activity time_ns=$(at 2000) cpu_ns=8000 lwlock_ns=0 spinlock_ns=0 lock_ns=0 io_ns=0 other_ns=0"
    assert_json "$(filtered)" '.filter == null and .activity.not_a_lock_problem'
    assert_json "$(filtered --where lock=walwrite)" '[.filter.where, .exact_waits,
        .activity.not_a_lock_problem, .locks[].acquisitions] == ["lock=walwrite", 1, false, 50]'
    assert_json "$(filtered --where pid=41)" '[.exact_waits, .locks[].acquisitions] == [null, null]'
    assert_json "$(filtered --since 1.5s)" '[.exact_waits, .activity.cpu_ns] == [null, 2000]'
    assert_match "$(pg_lockscope report trace --where pid=42)" 'pid=42 count: 16.1% of the 124 ms'
    assert_match "$(pg_lockscope report trace --until 1s --format csv 2>&1 >/dev/null)" \
        'note: Only the time from 0 ns to 1.00 s'
}

@test "a value that no wait has gets a note, which lists those that exist" {
    three_locks
    assert_match "$(pg_lockscope report trace --where $'lock=Wal\e[2J')" \
        'No wait has lock=Wal.\[2J. The values are LockManager, Reserve .*WALWrite.*No waits pass'
    refute_output $'\e' pg_lockscope report trace --where $'lock=Wal\e[2J'
}

@test "the timeline spreads waits, and marks checkpoints and strategies" {
    three_locks "checkpoint start_ns=$(at 130) end_ns=0" "checkpoint start_ns=$(at 130) end_ns=$(at 150)" \
        "strategy time_ns=$(at 510) kind=1 lock=0 name=ttas" "checkpoint start_ns=$(at 1990) end_ns=0"
    assert_json "$(filtered --timeline)" 'all(.rows[]; .wait_ns == (.timeline.wait_ns | add))
        and (.rows[0].timeline | .bucket_ns == 8e6 and .wait_ns[11:14] == [0, 4e6, 8e6])
        and .checkpoints == [{from_ns: 130e6, to_ns: 150e6}, {from_ns: 1990e6, to_ns: null}]'
    assert_json "$(filtered --timeline --since 140ms --until 1s)" \
        '.checkpoints == [{from_ns: 0, to_ns: 10e6}] and .strategies[0].after_ns == 370e6
         and (.rows[0].timeline | .bucket_ns == 4e6 and .wait_ns[14:16] == [4e6, 0])'
    local report
    report=$(LC_ALL=C TZ=UTC pg_lockscope report trace --timeline)
    assert_match "$report" '0.128 s  22:13:20 C +1.000 #{25} 100% WALWrite'
    assert_match "$report" $'0.448 s[^\n]*Reserve[^\n]*\n +\\^ ttas for spinlocks'
    refute grep -E '.{101}| $' <<<"$report"
}

@test "bad filters" {
    three_locks
    local where
    for where in '' lock lock= =x 'lock= '; do
        assert_refused 'is not a condition' filtered --where "$where"
    done
    assert_refused 'unknown key' filtered --where color=red
    assert_refused 'pid takes a number' filtered --where pid=99999999999999999999
    assert_refused 'not an address' filtered --where address=xyz
    assert_refused 'limited to' filtered --where "query=$(printf '%03000d' 0)"
    assert_refused 'not a length of time' filtered --since -1s
    assert_refused 'not a time' filtered --until 25:61
    assert_refused 'leaves no time' filtered --since 2s --until 1s
    assert_refused 'nothing was recorded.*took 2.00 s' filtered --since 1h
    assert_refused 'nothing was recorded' filtered --until '1999-01-01 00:00'
    assert_refused 'has no unit' filtered --min-wait 100
    assert_refused 'not a length of time' filtered --min-wait long
    assert_refused 'cannot show --timeline' pg_lockscope report trace --timeline --format csv
    assert_refused 'cannot follow' pg_lockscope report --follow net://127.0.0.1 --since 1s
}

@test "a real wait is found by its waiter and its holder, and a checkpoint is marked" {
    probe_cluster
    record_start trace
    sql CHECKPOINT
    contend exclusive exclusive
    record_stop
    local report
    report=$(filtered --where "pid=$WAITER_PID" --where holder_stack=probe_hold --min-wait 50ms --timeline)
    assert_json "$report" '.waits == 1 and .wait_ns == (.rows[0].timeline.wait_ns | add)'
    assert_json "$report" ".checkpoints | length > 0"
    assert_within 5 "$(jq '.rows[0].max_ns' <<<"$report")" "$WAITER_NS"
}
