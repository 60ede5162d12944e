#!/usr/bin/env bats
# The recorder and its helpers are killed or stopped, or their disks fill up, under load.

load ../lib/test
load ../lib/bank
load ../lib/recorder

setup() {
    test_setup
    bank_cluster --lwlock ttas
}

# begin [TRACE [PREFIX...]]
begin() {
    tally_start "${1:-trace}" "${@:2}"
    note_helpers
    load_start
}

# conclude [TRACE]: once the recording has been ended.
conclude() {
    wait_until nothing_is_left
    assert_all_counted "${1:-trace}"
    recording_is false
    load_goes_on
    assert_load_unharmed
}

@test "a killed recorder leaves a whole trace, and the server can be recorded again" {
    begin
    tally
    kill -KILL "$RECORDER"
    conclude
    assert_json "$REPORT" .complete
    pg_lockscope record -o again -- true 2>again.log
}

# survive_kill HELPER REASON
survive_kill() {
    begin
    await_landmark trace
    tally
    kill -KILL "$(helper "$1")"
    record_ends 1
    conclude
    assert_json "$REPORT" ".ended_because | test(\"$2\")"
    assert_match "$(<trace.log)" "pg_lockscope: [^:]*$2"
    assert_note trace "ended early.*$2"
}

# bats test_tags=slow
@test "a killed supervisor" {
    survive_kill lockscope-super 'helper processes were killed'
}

# bats test_tags=slow
@test "a killed tracer" {
    survive_kill pg_lockscope-tr 'pg_lockscope-tracer ended'
}

# bats test_tags=slow
@test "a killed session daemon" {
    survive_kill sessiond 'lttng-sessiond ended'
}

# bats test_tags=slow
@test "a killed consumer daemon" {
    survive_kill consumerd 'lttng-consumerd ended'
}

@test "a flight recorder that is killed before its first snapshot says that it has nothing" {
    RECORD_OPTION=--last=5s record_start trace
    note_helpers
    kill -KILL "$(helper sessiond)"
    record_ends 1
    nothing_is_left
    grep 'No snapshot was saved' trace.log
    refute grep 'Read it with' trace.log
}

# survive_stop HELPER [COMMAND]: the server goes on meanwhile, and Ctrl-C still gives a whole trace.
survive_stop() {
    begin
    kill -STOP "$(helper "$1")"
    load_goes_on
    "${2:-true}"
    assert_load_unharmed
    tally_stop trace
    nothing_is_left
}

# A ring holds 256 kB, and nearly each of these statements of 1 kB waits, and so is sent.
overflow_a_ring() {
    local padding round holder
    padding=$(printf ', pi()%.0s' {1..170})
    for round in {1..500}; do
        echo "SELECT probe_wait('exclusive') AS round_$round $padding;"
    done >waits.sql
    echo "SELECT probe_hold('exclusive', 2, 0);" >holds.sql
    load_stop
    background pgbench -n -f holds.sql -T 1800 >holds.log
    holder=$!
    "${PSQL[@]}" -f waits.sql >/dev/null
    end_process ALRM "$holder"
}

# bats test_tags=slow
@test "a stopped tracer, whose rings overflow" {
    survive_stop pg_lockscope-tr overflow_a_ring
    assert_json "$REPORT" '.lost_waits > 0'
}

# bats test_tags=slow
@test "a stopped supervisor" {
    survive_stop lockscope-super
}

# bats test_tags=slow
@test "a stopped session daemon" {
    survive_stop sessiond
}

# bats test_tags=slow
@test "a stopped consumer daemon" {
    survive_stop consumerd
}

# bats test_tags=slow
@test "a stopped recorder still ends on time, even if its tracer is stopped too" {
    load_start
    RECORD_OPTION=--duration=2s record_start trace
    kill -STOP "$RECORDER"
    note_helpers
    kill -STOP "$(helper pg_lockscope-tr)"
    wait_until nothing_is_left
    kill -CONT "$RECORDER"
    record_ends 0
    assert_json "$(report_json trace lock)" '.complete and .duration_ns < 10e9 and .waits > 0
        and (.waits + .lost_waits - .exact_waits | fabs) <= 16'
    assert_load_unharmed
}

# small_disk DIRECTORY SIZE: only for commands with the prefix ON_DISK. We see it as $DISK.
small_disk() {
    needs_root
    unshare --mount true 2>/dev/null || skip "cannot make a mount namespace"
    # shellcheck disable=SC2016 # for the inner shell
    background unshare --mount sh -c 'mount -t tmpfs -o "size=$1" disk "$0" && echo && exec sleep 600' \
        "$1" "$2" >mounted
    ON_DISK=(nsenter -t "$!" --mount --wd="$PWD")
    DISK=/proc/$!/root$1
    wait_until test -s mounted
}

fill_disk() {
    refute cp /dev/zero "$DISK/filler" 2>/dev/null
}

begin_on_small_disk() {
    mkdir disk
    small_disk "$PWD/disk" 16m
    tally_start "$DISK/trace"
    note_helpers
    load_start
}

@test "a disk that fills up ends the recording, whole, and leaves room for the server" {
    begin_on_small_disk
    tally
    fallocate -l 13M "$DISK/filler"
    record_ends 0
    conclude "$DISK/trace"
    assert_json "$REPORT" '.complete and .ended_because == "the disk is nearly full"'
}

# bats test_tags=slow
@test "a disk that fills up all at once keeps what was written, and the rest is counted" {
    begin_on_small_disk
    await_landmark "$DISK/trace"
    load_goes_on
    tally
    fill_disk
    record_ends 1
    conclude "$DISK/trace"
    assert_json "$REPORT" '.complete == false and (.ended_because | test("disk is full"))'
}

# bats test_tags=slow
@test "a full /tmp does not disturb a recording, and another is refused" {
    small_disk /tmp 48m
    tally_start trace "${ON_DISK[@]}"
    load_start
    fill_disk
    load_goes_on
    load_stop
    tally_stop trace
    assert_equal "$(ls "$DISK")" filler

    load_start
    local room
    for room in 0 8M; do
        rm "$DISK/filler"
        fill_disk
        truncate -s "-$room" "$DISK/filler"
        assert_refused 'room in /tmp' "${ON_DISK[@]}" pg_lockscope record -o refused -- true
        assert_equal "$(ls "$DISK")" filler
        [[ ! -e refused ]]
    done
    assert_load_unharmed
}
