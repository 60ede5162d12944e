#!/usr/bin/env bats
# The exports, as their real consumers read them.

load ../lib/test
load ../lib/synthetic

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

# pprof_total FILE MEASURE [OPTION...]
pprof_total() {
    go tool pprof -top -nodefraction=0 -unit=ns -sample_index="$2" "${@:3}" "$1" |
        sed -En 's/^Showing nodes accounting for ([0-9]+).*/\1/p'
}

# assert_totals_agree [OPTION of report...]: sets WAITS and WAIT_NS.
assert_totals_agree() {
    rm -f waits.*
    local extension
    for extension in txt json csv folded pb.gz perfetto.json; do
        pg_lockscope report trace -o "waits.$extension" "$@"
    done
    WAITS=$(jq .waits waits.json) WAIT_NS=$(jq .wait_ns waits.json)
    ((WAITS > 0))
    assert_equal "$(sed -En 's/^Waits +([0-9,]+).*/\1/p' waits.txt | tr -d ,)" "$WAITS"
    assert_equal "$(awk -F, 'NR > 1 { n += $3; ns += $4 } END { printf "%.0f %.0f", n, ns }' waits.csv)" \
        "$WAITS $WAIT_NS"
    assert_equal "$(perl "$FLAMEGRAPH" waits.folded | tr -d , | sed -En 's/.*<title>all \(([0-9]+) .*/\1/p')" \
        "$WAIT_NS"
    assert_equal "$(pprof_total waits.pb.gz contentions) $(pprof_total waits.pb.gz delay)" "$WAITS $WAIT_NS"
    assert_equal "$(jq -r '.traceEvents | map(.args) | "\(map(.count) | add) \(map(.wait_ns) | add)"' \
        waits.perfetto.json)" "$WAITS $WAIT_NS"
}

mixed_trace() {
    make_trace "$(waited 1 3000001 2000000)" "$(context 3 1 1 0 43)" "$(waited 3 1000000)" \
        'short_waits context=2 time_ns=500000 count=1000 wait_ns=300999'
}

@test "totals agree across all formats on a contended server" {
    probe_cluster
    record_start trace
    contend exclusive exclusive 20
    contend spinlock spinlock 20
    "${PGBENCH[@]}" -c 4 -t 100 -f "$(hot_script lwlock 2000)" -f "$(hot_script spinlock 2000)" >/dev/null
    record_stop
    assert_totals_agree --where holder_site=hold_exclusive
    assert_totals_agree
    # Perfetto drops a slice that overlaps another on its track, and an arrow that runs backwards.
    local trace
    trace=$(jq -c '.traceEvents | map(select(.ph == "X") | del(.args))' waits.perfetto.json)
    # shellcheck disable=SC2016 # jq's variable
    assert_json "$trace" 'map(select(.cat == "wait")) | group_by(.pid) | any(length > 1) and
        all(sort_by(.ts) | . as $all | all(range(1; length); $all[.].ts + 0.0005 > $all[. - 1].ts + $all[. - 1].dur))'
    assert_json "$trace" 'map(select(.bind_id)) | group_by(.bind_id) | length > 0 and
        all(length == 2 and .[0].flow_out and .[1].flow_in and .[0].ts <= .[1].ts)'
}

@test "totals agree with sampled waits, and under filters" {
    mixed_trace
    assert_totals_agree
    assert_equal "$WAITS $WAIT_NS" "1002 4301000"
    assert_totals_agree --where pid=42
    assert_equal "$WAITS $WAIT_NS" "1000 300999"
    assert_totals_agree --min-wait 2ms
    assert_equal "$WAITS $WAIT_NS" "1 3000001"
    assert_totals_agree --since 900us --until 2ms
    assert_equal "$WAITS $WAIT_NS" "2 1201000"
    assert_json "$(<waits.perfetto.json)" \
        '.traceEvents | map(select(.cat == "wait") | [.ts, .dur]) == [[0, 1100], [0, 101]]'
}

@test "pprof has the lock as the leaf, and a label for each key" {
    mixed_trace
    pg_lockscope report trace --by pid,mode --format pprof >waits.pprof
    gzip --test <waits.pprof
    assert_match "$(go tool pprof -raw waits.pprof)" $'\ncontentions/count delay/nanoseconds'
    assert_match "$(go tool pprof -traces waits.pprof 2>pprof.log)" \
        'Type: delay.*mode: +shared.* 3ms +WALWrite\s+LWLockAcquire\s+XLogFlush\s+postgres\+0xff'
    assert_equal "$(<pprof.log)" ""
    assert_equal "$(pprof_total waits.pprof delay -tagfocus=mode=shared)" 3000001
    assert_equal "$(pprof_total waits.pprof contentions -tagfocus=pid=42)" 1000
}

@test "perfetto has the wait on its process's track, and an arrow from the releaser" {
    probe_cluster
    record_contention exclusive exclusive
    pg_lockscope report trace -o waits.perfetto
    local events wait resume release
    events=$(jq -c .traceEvents waits.perfetto)
    wait=$(jq 'map(select(.name == "lock_probe")) | max_by(.dur)' <<<"$events")
    assert_json "$wait" ".ph == \"X\" and .pid == $WAITER_PID and (.dur * 1000 | round) == .args.wait_ns and
        (.args.stack | startswith(\"LWLockAcquire <- wait_exclusive\")) and (.args.query | test(\"probe_wait\"))"
    assert_within 5 "$(jq .args.wait_ns <<<"$wait")" "$WAITER_NS"
    resume=$(jq "map(select(.flow_in and .pid == $WAITER_PID and .ts > $wait.ts))[0]" <<<"$events")
    release=$(jq "map(select(.flow_out and .bind_id == $resume.bind_id))[0]" <<<"$events")
    assert_json "$release" ".pid == $wait.args.holder and .pid != $WAITER_PID and .ts > $wait.ts and
        .args.holder_site == \"hold_exclusive\" and ($resume.ts - $wait.ts - $wait.dur | fabs) < 0.0005"
    assert_json "$events" "any(.name == \"process_name\" and .pid == $WAITER_PID and
        .args.name == \"client backend\")"
}

@test "perfetto keeps apart the processes of two hosts that have one pid" {
    mixed_trace
    mv trace first
    BEGIN=${BEGIN/recording=7 section=0 host=db1/recording=8 section=0 host=db2} mixed_trace
    assert_json "$(pg_lockscope report first trace --format perfetto)" '.traceEvents
        | map(select(.name == "process_name" and .pid % 1e7 == 41)) | (map(.pid) | sort) == [41, 10000041]
        and (map(.args.name) | sort) == ["client on db1", "client on db2"]'
}

@test "hostile names stay text" {
    make_trace 'lock id=3 kind=0 name="a\"},{\\\\ <b>;%s"' 'frame id=4 module=1 offset=1 function="x::y(\"\033[2J\377\")"' \
        'stack id=2 truncated=0 frames=[1,4]' 'query id=1 text="\"]}\n--"' "$(context 3 3 2 0 41 0 1)" "$(waited 3 5000)"
    local row
    row=$(report_json trace lock,site,query | jq '.rows[0] | {lock, site, query}')
    assert_json "$row" '.lock == "a\"},{\\ <b>;%s"'
    assert_json "$(pg_lockscope report trace --format perfetto)" \
        ".traceEvents[0] | {lock: .name, site: .args.site, query: .args.query} == $row"
    pg_lockscope report trace --by query -o waits.pprof
    go tool pprof -traces waits.pprof >traces.txt
    local key
    for key in lock site query; do
        grep -F -- "$(jq -r ".$key" <<<"$row")" traces.txt
    done
    refute grep -F $'\033' traces.txt
}

@test "a trace without waits gives valid exports" {
    make_trace
    pg_lockscope report trace -o waits.pprof
    assert_match "$(go tool pprof -raw waits.pprof)" 'delay/nanoseconds'
    assert_json "$(pg_lockscope report trace --format perfetto)" '.traceEvents | all(.cat == "mark")'
}

@test "exports refuse a terminal for binary, --by for single waits, and leave no file if they fail" {
    mixed_trace
    assert_match "$(script -qc 'pg_lockscope report trace --format pprof' /dev/null || true)" \
        '^pg_lockscope: pprof is binary.*-o waits.pprof'
    assert_refused 'single waits' pg_lockscope report trace --format perfetto --by pid
    assert_refused 'cannot read the trace' pg_lockscope report missing --format perfetto
    assert_refused 'cannot read the trace' pg_lockscope report missing -o waits.perfetto
    [[ ! -e waits.perfetto ]]
}
