#!/usr/bin/env bats
# Chunks, the flight recorder, streams, and reading them alone, together or damaged.

load ../lib/test
load ../lib/synthetic

# record_with OPTION...: as record_start does, into ./trace unless it streams.
record_with() {
    background env --default-signal=INT setsid pg_lockscope record "$@" 2>trace.log
    RECORDER=$!
    wait_until recorder_has_settled trace.log
    refute has_ended "$RECORDER"
}

# A server that can wait as often as it is told to.
busy_cluster() {
    cluster_create
    cluster_start_with env LD_PRELOAD="$LIBRARY:$INSTALLED/extensions/$SERVER_VERSION/no_sleep.so"
    probe_create
    extension_create "$SOURCE/tests/bench/bench.sql"
}

# busy_second WAITS: prints how many there were.
busy_second() {
    sql "SELECT bench_wait_at_rate($1, 1)"
}

has_saved() {
    grep -q "^Saved.*snapshot-000$1" trace.log
}

first_chunk_is_gone() {
    busy_second 20000 >/dev/null
    [[ $(find trace -path '*/archives/*' -prune -print) && ! $(find trace -path '*/archives/*-0') ]]
}

# sum_over FIELD TRACE...
sum_over() {
    local trace
    for trace in "${@:2}"; do report_json "$trace" lock; done | jq -s "map(.$1) | add"
}

@test "a long recording stays within its cap, and each chunk can be read alone" {
    busy_cluster
    record_with -o trace --max-size 1MB
    wait_until first_chunk_is_gone
    contend exclusive exclusive
    record_stop

    local chunks=(trace/archives/*) chunk field whole
    ((${#chunks[@]} > 1 && $(du -sb trace/archives | cut -f 1) < 1500000))
    assert_wait_reported trace '.lock == "lock_probe"'
    whole=$(report_json trace lock)
    assert_json "$whole" '.complete and .lacks_earlier_parts and .gaps == false and .damage == null'
    assert_match "$(pg_lockscope report trace)" 'began earlier'
    for field in waits wait_ns exact_waits duration_ns; do
        assert_equal "$(sum_over $field "${chunks[@]}")" "$(jq ".$field" <<<"$whole")"
    done
    for chunk in "${chunks[@]}"; do
        rm -rf alone && cp -r "$chunk" alone
        assert_json "$(report_json alone stack,database)" '.complete and (.waits < 100 or
            any(.rows[]; .database == "postgres" and (.stack // [] | index("PostgresMain"))))'
    done
}

@test "the flight recorder saves on demand, and overlapping snapshots count a wait once" {
    probe_cluster
    record_with -o trace --last 60s
    contend exclusive exclusive
    kill -USR1 "$RECORDER"
    wait_until has_saved 1
    record_stop
    local trace
    for trace in trace trace/snapshot-000{1,2}; do
        assert_wait_reported "$trace" '.lock == "lock_probe" and .site == "wait_exclusive"'
    done
    assert_match "$(pg_lockscope report trace/snapshot-0001)" 'saved this after a request'
    assert_equal "$(sum_over duration_ns trace)" "$(sum_over duration_ns trace/snapshot-0002)"
}

# bats test_tags=slow
@test "a long wait triggers a snapshot of only the time that --last gives, and keeps its holder" {
    probe_cluster
    record_with -o trace --last 1s --trigger 700ms
    contend spinlock spinlock 50
    sleep 1.5
    contend exclusive exclusive 2000
    wait_until has_saved 1
    record_stop
    assert_json "$(report_json trace/snapshot-0001 lock,site,holder)" '(.saved_after | test("a wait of"))
        and all(.rows[]; .site != "wait_spinlock") and .rows[0].lock == "lock_probe" and any(.rows[]; .holder)'
    local row
    row=$(report_json trace lock,outcome | jq '[.rows[] | select(.lock == "lock_probe")]')
    assert_json "$row" 'length == 1 and .[0].count == 1 and .[0].outcome == "finished"'
    assert_within 5 "$(jq '.[0].max_ns' <<<"$row")" "$WAITER_NS"
}

@test "each of several triggers fires, and a short --last still has the wait that fired it" {
    probe_cluster
    record_with -o trace --last 10ms --trigger 100ms --trigger 1h --trigger '9000 / s' --duration 10min
    contend exclusive exclusive 150
    wait_until has_saved 1
    record_stop
    assert_json "$(report_json trace/snapshot-0001 site)" 'any(.rows[]; .site == "wait_exclusive")'
    grep 'a wait of 100 ms or 9000 waits a second' trace.log
    pg_lockscope record -o late --last 1s --trigger 50m --duration 100ms 2>late.log
    grep 'trigger of 3000 s is longer than --duration' late.log
}

@test "a rate of waits triggers a snapshot" {
    busy_cluster
    record_with -o trace --last 5s --trigger 2000/s
    busy_second 20000
    wait_until has_saved 1
    record_stop
    assert_json "$(report_json trace/snapshot-0001 lock)" '.waits >= 500 and (.saved_after | test("waits a second"))'
}

# flood_past BYTES: each wait takes more than 40 of them.
flood_past() {
    local waits=0
    while ((waits * 40 < $1)); do waits=$((waits + $(busy_second 500000))); done
}

# bats test_tags=slow
@test "a snapshot whose memory has been overwritten gives whole sections, with their stacks" {
    busy_cluster
    record_with -o trace --last 10min
    flood_past $((64 << 20))
    record_stop
    assert_json "$(report_json trace site)" '.lacks_earlier_parts and .complete and .damage == null
        and .waits > 10000 and .rows[0].site and .rows[0].count > .waits * 0.9 and .lttng_losses == 0'
}

@test "bad values for long recordings" {
    local record=(pg_lockscope record -o trace)
    assert_refused 'at least 1MB' "${record[@]}" --max-size 500
    assert_refused huge "${record[@]}" --max-size huge
    assert_refused 'above zero' "${record[@]}" --last 0s
    assert_refused 'add --last' "${record[@]}" --trigger 50ms
    assert_refused '5000/s' "${record[@]}" --last 1s --trigger many/s
    assert_refused '5000ms.*5000/s' "${record[@]}" --last 1s --trigger 5000
    assert_refused 'no unit' "${record[@]}" --last 1s --trigger ' 0.5 '
    assert_refused 'no server' "${record[@]}" --last 1s --trigger 5000/us
    assert_refused 'one wait a second' "${record[@]}" --last 1s --trigger 10/min
    assert_refused 'without -o' "${record[@]}" --stream 127.0.0.1
    assert_refused 'not the address' pg_lockscope record --stream 'no such thing'
    assert_refused 'not the address' pg_lockscope report --follow 'no such thing'
    assert_refused 'one or the other' pg_lockscope report trace --follow 127.0.0.1
    [[ ! -e trace ]]
}

listens_on() {
    ss -Hltnp "sport = $1" | grep -q "pid=$RELAY,"
}

# Sets RELAY, and the addresses STREAM_TO and FOLLOW.
relay_start() {
    local control data live
    read -r control data live < <(free_ports)
    background env LTTNG_HOME="$PWD" lttng-relayd -o "$PWD/relayed" -C "tcp://127.0.0.1:$control" \
        -D "tcp://127.0.0.1:$data" -L "tcp://127.0.0.1:$live" >relay.log 2>&1
    RELAY=$! STREAM_TO=net://127.0.0.1:$control:$data FOLLOW=net://127.0.0.1:$live
    wait_until listens_on "$live"
    wait_until listens_on "$control"
}

# follow_start NAME ADDRESS: returns after the first periodic report in NAME.json.
follow_start() {
    background pg_lockscope report --follow "$2" --by pid,site,host --format json >"$1.json" 2>"$1.log"
    FOLLOWER=$!
    wait_until test -s "$1.json"
}

follower_result() {
    wait_until has_ended "$FOLLOWER"
    wait "$FOLLOWER"
    RESULT=$(jq -s 'select(length > 1) | last' "$1.json")
}

@test "a stream can be followed to its end or until Ctrl-C, and read from the relay's directory" {
    probe_cluster
    relay_start
    assert_refused 'nothing is being streamed' pg_lockscope report --follow "$FOLLOW"
    record_with --stream "$STREAM_TO"
    assert_refused 'no stream.*follow one of' pg_lockscope report --follow "$FOLLOW/host/nobody/pg_lockscope"
    follow_start left "$FOLLOW/host/$(hostname)/pg_lockscope"
    kill -INT "$FOLLOWER"
    follower_result left
    assert_json "$RESULT" '.duration_ns > 0'

    follow_start whole "$FOLLOW"
    contend exclusive exclusive
    record_stop
    follower_result whole
    assert_json "$RESULT" ".complete and (.rows[0] | .pid == $WAITER_PID and .site == \"wait_exclusive\")"
    assert_wait_reported relayed '.lock == "lock_probe"'
    end_process TERM "$RELAY"
    assert_refused 'no relay daemon' pg_lockscope report --follow "$FOLLOW"
}

# bats test_tags=slow
@test "the streams of two hosts are followed together, and redrawn on a terminal" {
    unshare --uts true 2>/dev/null || skip "cannot name another host"
    relay_start
    local host recorders=() clusters=()
    for host in east west; do
        probe_cluster
        clusters+=("$CLUSTER")
        # shellcheck disable=SC2016 # for the inner shell
        background unshare --uts sh -c 'hostname "$0" && exec pg_lockscope record --stream "$1"' \
            "$host" "$STREAM_TO" 2>"$host.log"
        recorders+=("$!")
        wait_until grep -qs Recording "$host.log"
    done
    background script -qefc "pg_lockscope report --follow $FOLLOW --by host" screen </dev/null >/dev/null
    FOLLOWER=$!
    wait_until grep -qsE 'east, west|west, east' screen
    for CLUSTER in "${clusters[@]}"; do
        cluster_use "$CLUSTER"
        contend exclusive exclusive
    done
    kill -TERM "${recorders[@]}"
    wait_until has_ended "$FOLLOWER"
    wait "$FOLLOWER"
    grep -q 'Ctrl-C prints the whole report' screen
    assert_equal "$(tail -n 6 screen | grep -cE ' ms .* (east|west)|^ *(east|west) .* ms')" 2
}

# section NAME RECORDING NUMBER HOST CLOCK_S UNIX_S LINE...: two seconds, with a wait of 100 ns.
section() {
    local start_ns=$(($5 * 10 ** 9)) end_ns=$((($5 + 2) * 10 ** 9))
    raw_trace "$(waited 0 5555)" \
        "begin format_version=1 recording=$2 section=$3 host=$4 server_version=15.4 cpus=8 time_ns=$start_ns unix_time_ns=$(($6 * 10 ** 9)) threshold_ns=1 cache_line_bytes=64 raw_queries=0" \
        "lock id=1 kind=0 name=lock_of_$4" "$(context 1 1 0)" \
        "wait context=1 start_ns=$start_ns wait_ns=100 sleep_ns=0" "${@:7}" "$(totals 1 1 100)" \
        "progress time_ns=$end_ns lost_waits=3 lost_wait_ns=30 untracked_processes=1 final=1 lost_releases=0 settled_ns=$end_ns open_since_ns=0" \
        "$(waited 0 5555)"
    mv trace "$1"
}

merged() {
    pg_lockscope report "$@" --by host,lock,outcome --format json
}

@test "sections add up in any order, once each, and gaps are not duration" {
    section a 1 0 east 10 1000
    section b 1 1 east 12 1002
    section d 1 3 east 16 1006
    local expected
    expected=$(merged a b d)
    assert_json "$expected" '[.waits, .wait_ns, .exact_waits, .lost_waits, .untracked_processes,
        .duration_ns, .span_ns, .gaps, .complete] == [3, 300, 3, 9, 1, 6e9, 8e9, true, true]'
    assert_equal "$(merged d a b a d)" "$expected"
    assert_equal "$(merged .)" "$expected"
}

@test "hosts merge by wall-clock time, and keep their own ids" {
    section east 1 0 east 5000 1000
    section west 2 0 west 7 1001 'strategy time_ns=8000000000 kind=0 lock=0 name=ttas'
    assert_json "$(merged west east)" '.host == "east, west" and .recordings == 2
        and .unix_time_ns == 1e12 and .duration_ns == 3e9 and .strategies[0].after_ns == 2e9
        and ([.rows[] | [.host, .lock]] | sort) == [["east", "lock_of_east"], ["west", "lock_of_west"]]'
}

@test "a wait that a snapshot caught under way counts unless it is given again" {
    local open='unfinished_wait context=1 start_ns=11000000000 wait_ns=1000000000 sleep_ns=0 was_queued=0 may_go_on=1'
    local again='wait context=1 start_ns=11000000000 wait_ns=2000000000 sleep_ns=0'
    section first 1 0 east 10 1000 "$open"
    section next 1 1 east 12 1002 "$again"
    section later 1 2 east 14 1004
    section later_again 1 2 east 14 1004 "$again"
    assert_json "$(merged first)" '.wait_ns == 1000000100 and .rows[0].outcome == "unfinished"'
    assert_json "$(merged first next)" '.wait_ns == 2000000200'
    assert_json "$(merged next)" '.wait_ns == 2000000100'
    assert_json "$(merged first later)" '.wait_ns == 1000000200'
    assert_json "$(merged first later_again)" '.wait_ns == 2000000200'
}

@test "a damaged part is named in every format, and the others are read" {
    mkdir parts
    section parts/a 1 0 east 10 1000
    section parts/b 1 1 east 12 1002
    truncate -s 50 "parts/a/${CTF#trace/}/metadata"
    assert_json "$(merged parts)" '.waits == 1 and (.damage | test("parts/a")) and .complete == false'
    assert_match "$(pg_lockscope report parts)" 'is damaged'
    assert_match "$(pg_lockscope report parts --format csv 2>&1 >/dev/null)" 'is damaged.*parts/a'
    assert_refused damaged pg_lockscope report parts/a
}

@test "a trace that is cut anywhere gives the waits before the cut" {
    busy_cluster
    record_with -o trace
    busy_second 20000
    record_stop
    local file size tenths waits=0 earlier all
    all=$(sum_over waits trace)
    read -r size file < <(find trace -name 'waits_*' ! -name '*.idx' -printf '%s %p\n' | sort -rn)
    cp "$file" whole
    mkdir temporary
    for tenths in 3 5 7 8; do
        head -c $((size * tenths / 10 | 1)) whole >"$file"
        TMPDIR=$PWD/temporary report_json trace lock >cut.json
        earlier=$waits waits=$(jq .waits cut.json)
        assert_json "$(<cut.json)" "(.damage | test(\"cut short\")) and .waits >= $earlier and .waits <= $all"
    done
    ((waits > 0))
    # LTTng writes a file for each CPU. Whether the others hold the beginning is up to the scheduler.
    : >"$file"
    if report_json trace lock >cut.json; then
        assert_json "$(<cut.json)" '.complete == false'
    else
        assert_refused damaged pg_lockscope report trace
    fi
    rmdir temporary
}
