#!/usr/bin/env bats
# How a recording starts and ends, and what it leaves.

load ../lib/test
load ../lib/recorder

setup() {
    test_setup
    probe_cluster
}

@test "Ctrl-C keeps a standard CTF trace and leaves nothing else" {
    recording_is false
    record_start trace
    recording_is true
    note_helpers
    contend exclusive exclusive
    record_stop

    nothing_is_left
    recording_is false
    assert_wait_reported trace '.lock == "lock_probe"'
    babeltrace2 trace >events
    grep -q 'pg_lockscope:queued_wait' events
    grep -q wait_exclusive events
}

@test "the session daemon and the tracer each get the settings that any LTTng needs" {
    record_start trace
    note_helpers
    as_server cat "/proc/$(helper sessiond)/environ" | tr '\0' '\n' >daemon
    as_server cat "/proc/$(helper pg_lockscope)/environ" | tr '\0' '\n' >tracer
    record_stop
    # From 2.14 on the daemon does not start with the first, and from 2.15 on it needs the second.
    refute grep LTTNG_UST_ALLOW_BLOCKING daemon
    grep -x LTTNG_SESSIOND_DEFAULT_TRACE_FORMAT=ctf-1.8 daemon
    grep -x LTTNG_UST_ALLOW_BLOCKING=1 tracer
    grep -aq 'CTF 1.8' "$(find trace -name metadata)"
}

@test "SIGTERM keeps the trace too" {
    record_start trace
    note_helpers
    contend spinlock spinlock
    end_process TERM "$RECORDER"
    nothing_is_left
    assert_wait_reported trace '.site == "wait_spinlock"'
}

@test "--duration ends the recording, and a trace without waits says so" {
    # Background processes do not contend once the start-up is over.
    sql CHECKPOINT
    pg_lockscope record -o trace --duration 500ms 2>record.log
    grep -q Recording record.log
    assert_json "$(report_json trace lock)" '.duration_ns >= 500e6 and .waits == 0 and .rows == []'
    pg_lockscope report trace | grep -iE 'no .*wait'
}

@test "record -- COMMAND starts it under the recording, and ends with its status" {
    local status=0
    pg_lockscope record -o trace -- \
        sh -c 'pg_lockscope status --format json; id -u >caller; exit 7' >seen || status=$?
    assert_equal "$status" 7
    assert_json "$(<seen)" .recording
    assert_equal "$(<caller)" "$EUID"
    assert_json "$(report_json trace lock)" '.duration_ns > 0'
}

@test "report with no trace reads the last one recorded here" {
    pg_lockscope record -- true
    background "${PSQL[@]}" -c "SELECT probe_hold('exclusive', 200)"
    pg_lockscope record -- "${PSQL[@]}" -c "SELECT probe_wait('shared')"
    assert_json "$(pg_lockscope report --by site --format json)" '.rows[0].site == "wait_shared"'
}

@test "someone else's LTTng session is undisturbed" {
    # The same user and the same LTTNG_HOME as the recorder are the hard case.
    LTTNG_HOME=$(scratch_directory "$TEST_DIRECTORY")
    export LTTNG_HOME
    background "${AS_SERVER[@]}" lttng-sessiond --no-kernel >sessiond.log 2>&1
    # With no group to match, the client keeps to this daemon even where root runs one.
    local lttng=(as_server lttng --no-sessiond --group pg_lockscope-none) listing
    wait_until "${lttng[@]}" create theirs --output "$LTTNG_HOME/theirs"
    "${lttng[@]}" enable-event --userspace --all
    "${lttng[@]}" start
    listing=$("${lttng[@]}" list theirs)

    record_start trace "${AS_SERVER[@]}"
    contend exclusive exclusive
    record_stop
    assert_wait_reported trace '.lock == "lock_probe"'

    assert_equal "$("${lttng[@]}" list theirs)" "$listing"
    as_server env LD_PRELOAD=liblttng-ust-libc-wrapper.so ls >/dev/null
    "${lttng[@]}" destroy theirs
    babeltrace2 "$LTTNG_HOME/theirs" >events
    grep -q lttng_ust_libc:malloc events
    refute grep -m 1 ' pg_lockscope:' events
}
