#!/usr/bin/env bats
# Bad input gets one message with a hint, overwrites nothing and never harms the server.

load ../lib/test

# assert_all_refuse REGEX [PREFIX...]: every verb that needs a server, given SELECTOR.
SELECTOR=()
assert_all_refuse() {
    assert_refused "$1" "${@:2}" pg_lockscope status "${SELECTOR[@]}"
    assert_changes_refused "$@"
}

assert_changes_refused() {
    assert_refused "$1" "${@:2}" pg_lockscope set "${SELECTOR[@]}" --spin tas
    assert_refused "$1" "${@:2}" pg_lockscope record "${SELECTOR[@]}" -o trace --duration 1s
    [[ ! -e trace ]]
}

@test "no server at all" {
    needs_pid_namespace
    assert_all_refuse '[Nn]o .*server' in_pid_namespace
}

@test "a stopped server, a missing directory, and a pid that is no server" {
    cluster_create
    assert_all_refuse "$PGDATA"
    SELECTOR=(-D "$PWD/missing")
    assert_all_refuse "$PWD/missing"
    SELECTOR=(--pid "$$")
    assert_all_refuse "$$"
}

@test "a pid file that a dead server left" {
    cluster_create
    printf '%s\n' "$$" "$PGDATA" >"$PGDATA/postmaster.pid"
    assert_all_refuse "$PGDATA|$$"
}

@test "a server without the library" {
    cluster_create
    cluster_start_with
    assert_changes_refused 'LD_PRELOAD|pg_lockscope run'
    refute pg_lockscope status >text 2>&1
    grep -E 'LD_PRELOAD|pg_lockscope run' text
    refute status_json >json
    assert_json "$(<json)" '.active == false and (.reason | length > 0)'
    assert_server_unharmed
}

@test "a library that could not hook says why, and the server runs stock" {
    cluster_create
    # The loader finds this before the real unwinder.
    mkdir broken
    touch broken/libunwind.so.8
    cluster_start_with env LD_LIBRARY_PATH="$PWD/broken" LD_PRELOAD="$LIBRARY"
    assert_equal "$(grep -c 'pg_lockscope: .*libunwind' "$SERVER_LOG")" 1
    refute status_json >json
    assert_json "$(<json)" '.active == false and (.reason | test("libunwind"))'
    assert_changes_refused libunwind
    assert_server_unharmed
}

@test "a library whose segment format differs" {
    cluster_create
    cluster_start
    printf '\377\377\0\0' >version
    as_server dd if=version of="$(segment_file)" bs=1 seek=8 conv=notrunc status=none
    assert_changes_refused format
    refute pg_lockscope status >text 2>&1
    grep format text
    assert_server_unharmed
}

@test "an unknown strategy changes nothing, and the message lists the real ones" {
    cluster_create
    cluster_start
    assert_refused 'fastest.*ttas-hint' pg_lockscope set --spin fastest --lwlock ttas
    assert_refused 'tas.*ttas' pg_lockscope set --spin ttas --lwlock tas
    assert_refused '--spin' pg_lockscope set
    assert_json "$(status_json)" '.spin == "stock" and .lwlock == "stock"'
    assert_refused 'fastest.*ttas-hint' pg_lockscope run --spin fastest -- touch started
    [[ ! -e started ]]
}

@test "a second recorder is refused, and the first goes on" {
    probe_cluster
    record_start trace
    assert_refused 'already|another' pg_lockscope record -o second --duration 1s
    [[ ! -e second ]]
    contend exclusive exclusive
    record_stop
    assert_wait_reported trace '.lock == "lock_probe"'
}

@test "an output that exists is left as it is" {
    cluster_create
    cluster_start
    mkdir directory
    echo precious | tee file >directory/file
    ln -s nowhere link
    local output
    for output in file directory link; do
        assert_refused "$output.*exists" pg_lockscope record -o "$output" -- touch started
    done
    assert_equal "$(cat file directory/*)" $'precious\nprecious'
    [[ ! -e started && ! -e nowhere ]]
}

@test "a bad duration, output directory or command" {
    cluster_create
    cluster_start
    assert_refused soon pg_lockscope record -o trace --duration soon
    assert_refused missing pg_lockscope record -o missing/trace --duration 1s
    assert_refused no-such-program pg_lockscope run -- no-such-program
    refute pg_lockscope record -o trace -- no-such-program 2>record.log
    grep '^pg_lockscope: .*no-such-program' record.log
    assert_json "$(status_json)" '.recording == false'
}

@test "a missing trace" {
    assert_refused missing pg_lockscope report missing
    assert_refused 'hint: .*record' pg_lockscope report
    mkdir empty
    assert_refused empty pg_lockscope report empty
}

# check_cut_short TEST of find...: truncates those files of a real trace.
check_cut_short() {
    probe_cluster
    record_contention exclusive exclusive
    find trace -type f "$@" -exec truncate -s 100 {} +
    assert_refused 'trace.*damaged' timeout -s KILL 20 pg_lockscope report trace
}

@test "a trace with its metadata cut short" {
    check_cut_short -name metadata
}

@test "a trace with its events cut short" {
    check_cut_short ! -name metadata ! -name '*.idx'
}
