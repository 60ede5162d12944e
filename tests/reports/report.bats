#!/usr/bin/env bats
# `report` on traces whose every event is chosen: see programs/synthetic_trace.c.

load ../lib/test
load ../lib/synthetic

mixed_trace() {
    make_trace "$(waited 1 3000000 2000000)" "$(waited 1 1000000 1000000)" \
        'short_waits context=2 time_ns=5000 count=1000 wait_ns=300999'
}

@test "json has the totals, and every key of every row" {
    mixed_trace
    local report
    report=$(report_json trace lock,kind,mode,site,stack,pid,backend_type,strategy)
    assert_json "$report" '[.duration_ns, .waits, .wait_ns, .lost_waits, .complete, .exact_waits]
        == [2000000000, 1002, 4300999, 0, true, null]'
    assert_json "$report" '.rows == [
        {lock: "WALWrite", kind: "lwlock", mode: "shared", site: "XLogFlush", pid: 41,
         stack: ["LWLockAcquire", "XLogFlush", "postgres+0xff"], backend_type: "client",
         strategy: "stock", count: 2, wait_ns: 4000000, spin_ns: 1000000, sleep_ns: 3000000,
         p50_ns: 1000000, p99_ns: 3000000, max_ns: 3000000, woken_ns: 0, beaten: 0, unfinished: 0,
         histogram: [{from_ns: 1000000, to_ns: 2000000, count: 1},
                     {from_ns: 2000000, to_ns: 5000000, count: 1}]},
        {lock: "Reserve (xlog.c:12)", kind: "spinlock", mode: null, site: null, pid: 42,
         stack: null, backend_type: "client", strategy: "stock", count: 1000, wait_ns: 300999,
         spin_ns: 300999, sleep_ns: 0, p50_ns: 300, p99_ns: 300, max_ns: 300,
         woken_ns: 0, beaten: 0, unfinished: 0,
         histogram: [{from_ns: 200, to_ns: 500, count: 1000}]}]'
}

@test "csv and folded have the same waits" {
    mixed_trace
    assert_equal "$(pg_lockscope report trace --format csv)" \
        "lock,kind,count,wait_ns,spin_ns,sleep_ns,p50_ns,p99_ns,max_ns,woken_ns,beaten,unfinished
WALWrite,lwlock,2,4000000,1000000,3000000,1000000,3000000,3000000,0,0,0
Reserve (xlog.c:12),spinlock,1000,300999,300999,0,300,300,300,0,0,0"
    assert_equal "$(pg_lockscope report trace --format ' Folded' --by PID)" \
        "41;postgres+0xff;XLogFlush;LWLockAcquire;WALWrite 4000000
42;[unknown];Reserve (xlog.c:12) 300999"
}

@test "text ranks the locks, and draws their stacks within 100 columns" {
    mixed_trace
    local report
    report=$(LC_ALL=C TZ=UTC pg_lockscope report trace)
    assert_match "$report" 'PostgreSQL 15.4 on db1.*2023-11-14 22:13:20 UTC, for 2.00 s.*Lost waits  0'
    assert_match "$report" 'WALWrite +lwlock +2 +4.00 ms +93.0% +1.00 ms +3.00 ms +3.00 ms +25% +75%'
    assert_match "$report" 'LWLockAcquire <- XLogFlush <- postgres\+0xff.* 2 ms - +5 ms +1 #+ +75% #'
    refute grep -E '.{101}| $' <<<"$report"
    assert_match "$(pg_lockscope report trace --by pid --by Backend-Type)" \
        $'PID +BACKEND_TYPE +WAITS.*\n41 +client +2 .*\n42 +client +1,000 '
}

@test "text says what it leaves out, and --by shows it" {
    local id lines=()
    for id in {10..21}; do
        lines+=("lock id=$id kind=0 name=Lock$id" "$(context 1 "$id" 1)" "$(waited 1 "$id")"
            "frame id=$id module=1 offset=0 function=caller$id"
            "stack id=$id truncated=0 frames=[1,$id]" "$(context 1 1 "$id")" "$(waited 1 "${id}000")")
    done
    make_trace "${lines[@]}"
    assert_match "$(pg_lockscope report trace)" \
        'caller21.*caller17.*7 more stacks.*stacks of 3 more locks.*--by lock,stack'
    assert_equal "$(pg_lockscope report trace --by lock,stack | grep -c ' <- ')" 24
}

@test "a trace without waits says so" {
    make_trace
    assert_match "$(pg_lockscope report trace)" 'No waits: no process had to wait'
    assert_json "$(report_json trace lock)" '.rows == [] and .exact_waits == 0'
}

@test "stacks group by their names, and say what they lack" {
    make_trace 'frame id=4 module=1 offset=40 function=XLogFlush' \
        'frame id=5 module=0 offset=7 function=' \
        'stack id=2 truncated=0 frames=[1,4,3]' "$(context 2 1 2)" "$(waited 1 9)" "$(waited 2 9)" \
        'stack id=2 truncated=1 frames=[5]' "$(context 2 1 2)" "$(waited 2 2)" \
        'stack id=2 truncated=0 frames=[]' "$(context 2 1 2)" "$(waited 2 1)"
    assert_json "$(report_json trace site,stack)" '[.rows[] | [.count, .site]]
        == [[2, "XLogFlush"], [1, null], [1, null]]
        and [.rows[1:][].stack] == [["[unknown]", "[truncated]"], null]'
}

@test "a new definition holds from there on, and totals replace earlier ones" {
    make_trace "$(totals 1 1 10)" "$(totals 1 2 30)" \
        'lock id=1 kind=0 name=ProcArray' "$(waited 1 30)" "$(context 1 1 1)" "$(waited 1 20)" \
        "$(totals 1 1 20)" 'novelty field=1' 'other:event'
    assert_json "$(report_json trace lock)" '[.rows[] | .lock, .wait_ns]
        == ["WALWrite", 30, "ProcArray", 20] and .exact_waits == 3 and .exact_wait_ns == 50'
}

@test "every format tells of lost waits, untracked processes and a missing end" {
    raw_trace "$BEGIN" "$(waited 0 5)" "$(ending 0 7 3)"
    assert_json "$(report_json trace lock)" '[.lost_waits, .lost_wait_ns, .untracked_processes,
        .complete, .rows[0].lock] == [7, 7000, 3, false, null]'
    assert_match "$(pg_lockscope report trace)" 'Lost waits  7, worth 7.00 us.*3 processes.*no end'
    local format
    for format in csv folded; do
        assert_match "$(pg_lockscope report trace --format $format 2>&1 >/dev/null)" \
            'lost 7 waits.*3 processes.*no end'
    done
}

@test "after LTTng drops events, contexts are unknown until they are defined again" {
    make_trace "$(waited 1 1)" '!discard 0' "$(context 1 1 1)" "$(waited 1 20)" '!discard 5' \
        "$(waited 1 300)" "$(context 1 1 1)" "$(waited 1 4000)" '!skip 2' "$(waited 1 50000)"
    assert_json "$(report_json trace lock)" '.lost_waits == 7 and .lttng_losses == 2
        and [.rows[] | .lock, .wait_ns] == [null, 50300, "WALWrite", 4021]'
    assert_match "$(pg_lockscope report trace)" 'LTTng dropped events'
}

@test "names stay text" {
    make_trace "lock id=1 kind=0 name='=cmd|\"a\",b;\\033[2J\\n\\377 70'" \
        "frame id=1 module=1 offset=0 function=' @x;y'" 'stack id=1 truncated=0 frames=[1]' \
        "$(context 1 1 1)" "$(waited 1 5)"
    assert_json "$(report_json trace lock)" '.rows[0].lock == "=cmd|\"a\",b;?[2J \ufffd 70"'
    assert_equal "$(pg_lockscope report trace --format csv --by lock,stack,site | tail -n 1)" \
        "\"'=cmd|\"\"a\"\",b;?[2J � 70\",\"' @x;y\",,1,5,5,0,5,5,5,0,0,0"
    assert_equal "$(pg_lockscope report trace --format folded)" ' @x:y;=cmd|"a",b:?[2J �_70 5'
    pg_lockscope report trace -o report.txt
    grep -F 'b;?[2J � 70' report.txt
    refute grep $'\033' report.txt
}

@test "-o picks the format by the extension, and overwrites nothing" {
    mixed_trace
    pg_lockscope report trace -o waits.JSON
    assert_refused 'already exists' pg_lockscope report trace -o waits.JSON --format csv
    assert_json "$(<waits.JSON)" '.waits == 1002'
    ln -s nowhere link
    assert_refused 'already exists' pg_lockscope report trace -o link
    assert_refused 'hint: add --format' pg_lockscope report trace -o waits.xlsx
    assert_refused 'cannot write' pg_lockscope report trace -o missing/waits.csv
    assert_refused missing pg_lockscope report missing -o waits.csv
    refute test -e waits.csv
}

@test "bad options" {
    mixed_trace
    assert_refused 'colour.*lock, kind' pg_lockscope report trace --by lock,colour
    assert_refused 'empty.*lock, kind' pg_lockscope report trace --by ''
    assert_refused 'xml.*text, json' pg_lockscope report trace --format xml
    assert_refused 'commas' pg_lockscope report trace --by lock pid
}

@test "with no trace named, the link that record leaves is followed" {
    mixed_trace
    assert_refused 'none was recorded' pg_lockscope report
    ln -s trace .pg_lockscope-last
    assert_json "$(pg_lockscope report --format json)" '.waits == 1002'
    rm -r trace
    assert_refused '"trace": No such file' pg_lockscope report
}

@test "what is not a readable trace of ours is refused by name" {
    mixed_trace
    assert_refused 'not a directory' pg_lockscope report "$CTF/stream"
    chmod 0 "$CTF/stream"
    assert_refused 'no permission' as_server pg_lockscope report trace
    raw_trace 'kernel:sched_switch cpu=1'
    assert_refused 'something else.*sched_switch' pg_lockscope report trace
    raw_trace 'begin novelty=1 format_version=2'
    assert_refused 'format \(2\) is newer' pg_lockscope report trace
}

@test "events that break the schema are damage" {
    local line
    for line in "$(waited 3 1)" "$(waited 99999999999 1)" "$(context 0 1 1)" \
        "$(context 1048576 1 1)" "$(context 1 9 1)" "$(context 1 1 9)" "$(context 1 1 1 3)" \
        'lock id=1 kind=2 name=x' 'lock id=1 kind=0 name=5' 'lock id=x kind=0 name=x' 'wait' \
        'stack id=1 truncated=0 frames=[9]' 'stack id=1 truncated=0 frames=1' \
        'frame id=1 module=9 offset=0 function=' "$(context 1 1 1 0 1 9)" \
        "$(context 1 1 1 0 1 0 9)" 'release context=9 address=1 time_ns=1' \
        "$(waited 1 18446744073709551615)" \
        'short_waits context=1 time_ns=0 count=0 wait_ns=1' \
        "$(totals 1 9223372036854775808 1)"; do
        make_trace "$(waited 1 7)" "$line" "$(waited 1 9)"
        assert_json "$(report_json trace lock)" '.damage and .wait_ns == 7 and .complete == false'
    done
    raw_trace "$(waited 0 1)"
    assert_refused 'beginning is missing' pg_lockscope report trace
}

@test "files cut short or overwritten give a report or one message" {
    mixed_trace
    cp -r "$CTF" whole
    local file size place reports=0
    for file in stream metadata; do
        size=$(stat -c %s "whole/$file")
        head -c $((size / 2)) "whole/$file" >"$CTF/$file"
        assert_refused damaged pg_lockscope report trace
        for ((place = 0; place < size; place += size / 25)); do
            cp whole/* "$CTF"
            printf '\377' | dd of="$CTF/$file" bs=1 seek="$place" conv=notrunc status=none
            if pg_lockscope report trace --format json >report.json 2>/dev/null; then
                assert_json "$(<report.json)" '.wait_ns == ([.rows[].wait_ns] | add // 0)'
                reports=$((reports + 1))
            else
                assert_refused trace pg_lockscope report trace
            fi
        done
        cp whole/* "$CTF"
    done
    ((reports > 0))
}

@test "what would crash or block libbabeltrace2 is damage too" {
    mixed_trace
    # Version 2.0 then divides by zero.
    sed -i 's/freq = [0-9]*;//' "$CTF/metadata"
    if babeltrace2 trace >/dev/null 2>&1; then
        assert_json "$(report_json trace lock)" '.waits == 1002'
    else
        assert_refused damaged pg_lockscope report trace
    fi
    mkfifo "$CTF/pipe"
    assert_refused 'not a file' pg_lockscope report trace
}
