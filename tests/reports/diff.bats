#!/usr/bin/env bats
# `diff`: exact rates on chosen events, and a real pair of traces.

load ../lib/test
load ../lib/synthetic
load ../lib/browser

# Before takes 2 s. After takes 4 s, and is of a build with other offsets, lines and outer frames.
two_builds() {
    make_trace 'frame id=4 module=1 offset=4 function=PostgresMain' \
        'frame id=5 module=1 offset=5 function=BackendRun' \
        'stack id=1 truncated=0 frames=[1,2,3,4,5]' "$(context 1 1 1)" \
        'lock id=3 kind=0 name=ProcArray' "$(context 3 3 0)" \
        "$(waited 1 200000000)" "$(waited 2 20000000)" "$(waited 3 100000000)"
    mv trace before
    BEGIN=${BEGIN/15.4/17.1} make_trace 'lock id=2 kind=1 name="Reserve (xlog.c:99)"' \
        'frame id=2 module=1 offset=2 function=XLogFlush' \
        'frame id=3 module=1 offset=777 function=' 'frame id=6 module=1 offset=888 function=' \
        'frame id=4 module=1 offset=4 function=PostgresMain' \
        'frame id=5 module=1 offset=5 function=postmaster_child_launch' \
        'stack id=1 truncated=0 frames=[1,2,3,6,4,5]' "$(context 1 1 1)" "$(context 2 2 0)" \
        'lock id=3 kind=0 name="=<b>x</b>"' "$(context 3 3 0)" \
        "$(waited 1 1200000000)" "$(waited 2 40000000)" "$(waited 3 4000000)" \
        'short_waits context=3 time_ns=4000001000 count=1 wait_ns=0'
    mv trace after
}

@test "rates are per second, and stacks and spinlocks match across builds" {
    two_builds
    local report
    report=$(pg_lockscope diff before after --format json --by lock,stack)
    assert_json "$report" '[.rows[] | [.lock, .before_ns_per_s, .after_ns_per_s]] == [
        ["WALWrite", 100e6, 300e6], ["ProcArray", 50e6, 0], ["=<b>x</b>", 0, 1e6],
        ["Reserve (xlog.c)", 10e6, 10e6]]'
    assert_json "$report" '.change_ns_per_s == 151e6 and .after.duration_ns == 4e9
        and .rows[0].stack == ["LWLockAcquire", "XLogFlush", "postgres+?", "PostgresMain"]'
}

@test "text tells what grew, shrank, came and went" {
    two_builds
    local report
    report=$(LC_ALL=C pg_lockscope diff before after)
    assert_match "$report" '0.16 processes were waiting before and 0.31.*The versions differ'
    assert_match "$report" '\+200 ms +\+200% +100 ms +300 ms .* WALWrite.*-50.0 ms +gone.* new '
    assert_match "$report" 'grew most.*XLogFlush <- postgres\+\?.*shrank most.*ProcArray'
    refute grep -E '.{101}| $' <<<"$report"
    refute_output most pg_lockscope diff before before
}

@test "csv and folded have the same rates, and filters apply to both sides" {
    two_builds
    pg_lockscope diff before after -o diff.csv
    assert_match "$(<diff.csv)" $'\nWALWrite,lwlock,200000000,100000000,300000000,0.5,0.25,.*\n\'=<b>'
    assert_equal "$(pg_lockscope diff before after --format folded --where lock=walwrite)" \
        'PostgresMain;postgres+?;XLogFlush;LWLockAcquire;WALWrite 100000000 300000000'
    assert_match "$(pg_lockscope diff before after --where lock=procarray)" 'After: No wait has lock'
}

@test "the page colours what changed, and names stay text" {
    two_builds
    pg_lockscope diff before after -o diff.html
    browser_open diff.html
    assert_page '[...document.querySelectorAll("td:first-child")].map(cell => cell.textContent)' \
        '["WALWrite","ProcArray","=<b>x</b>","Reserve (xlog.c)"]'
    # shellcheck disable=SC2016 # JavaScript
    assert_drawn '["WALWrite", "ProcArray"].map(name => getComputedStyle(
        document.querySelector(`.flame g[name=${name}] rect`)).fill.match(/\d+/g))
        .map(([red, , blue]) => Math.sign(red - blue)).join() == "1,-1"'
    assert_equal "$(<console)" ''
}

@test "bad input to diff" {
    two_builds
    assert_refused 'two traces, not 1' pg_lockscope diff before
    assert_refused 'two traces, not 3' pg_lockscope diff before after --by lock pid
    assert_refused 'missing' pg_lockscope diff before missing
    assert_refused 'cannot write pprof' pg_lockscope diff before after --format pprof
    assert_refused 'unknown key' pg_lockscope diff before after --by color
    assert_refused 'not a condition' pg_lockscope diff before after --where lock
    assert_refused '"before": nothing was recorded' pg_lockscope diff before after --since 3s
    touch taken.txt
    assert_refused 'taken.txt' pg_lockscope diff before after -o taken.txt
    raw_trace "$BEGIN"
    assert_refused 'covers no time' pg_lockscope diff before trace
}

# bats test_tags=slow
@test "a real wait is new in the trace that has it" {
    probe_cluster
    record_start quiet
    record_stop
    record_contention exclusive exclusive
    local report
    report=$(pg_lockscope diff quiet trace --format json --by pid)
    assert_json "$report" ".rows[0] | .pid == $WAITER_PID and .before_ns_per_s == 0"
    assert_within 5 "$(jq '.rows[0].after_ns_per_s * .after.duration_ns / 1e9' <<<"$report")" "$WAITER_NS"
}
