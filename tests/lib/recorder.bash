# shellcheck shell=bash
# Finds a recorder's helper processes, and checks its trace against the server's counters.
# Load it after lib/test.

descendants() {
    local child
    for child in $(pgrep -P "$1"); do
        echo "$child"
        descendants "$child"
    done
}

# Sets HELPERS and LTTNG_SCRATCH from the running recorder.
note_helpers() {
    HELPERS=$(descendants "$RECORDER" | paste -sd ,)
    assert_match "$(ps -o comm= -p "$HELPERS")" lttng-sessiond
    assert_match "$(ps -o comm= -p "$HELPERS")" lttng-consumerd
    LTTNG_SCRATCH=$(ps -ww -o args= -p "$HELPERS" | grep -om 1 '/tmp/pg_lockscope-lttng-[[:alnum:]]*' |
        head -n 1)
    [[ -d $LTTNG_SCRATCH ]]
}

# helper NAME: the pid of the recorder's helper whose name has that in it.
helper() {
    ps -o pid=,comm= -p "$HELPERS" | awk -v name="$1" '$2 ~ name { print $1 }' | grep .
}

nothing_is_left() {
    local pid
    for pid in ${HELPERS//,/ }; do
        has_ended "$pid" || return
    done
    [[ ! -e $LTTNG_SCRATCH ]] && ! pgrep -f "$LTTNG_SCRATCH" >/dev/null
}

recording_is() {
    [[ $(status_json | jq .recording) == "$1" ]]
}

# record_ends STATUS: the recorder ends by itself, with that status.
record_ends() {
    local status=0
    wait_until has_ended "$RECORDER"
    wait "$RECORDER" || status=$?
    assert_equal "$status" "$1"
}

# trace_has TRACE FILTER: also while it is being recorded.
trace_has() {
    [[ $(report_json "$1" lock,site 2>/dev/null | jq "$2") == true ]]
}

# Leaves a known wait in a running recording, and its waiter's figures in $CLUSTER/landmark.
leave_landmark() {
    contend exclusive exclusive 100
    echo "$WAITER_PID $WAITER_NS" >"$CLUSTER/landmark"
}

LANDMARK='.site == "wait_exclusive"'

# await_landmark TRACE: until it is on the disk.
await_landmark() {
    wait_until trace_has "$1" "any(.rows[]; $LANDMARK)"
}

# assert_landmark TRACE
assert_landmark() {
    read -r WAITER_PID WAITER_NS <"$CLUSTER/landmark"
    assert_wait_reported "$1" "$LANDMARK"
}

# A trace is checked against four readings of the server's counters: one on each side of its start,
# and one on each side of its end.
tally() {
    status_json | jq '[.locks[].waits] | add // 0' >>"$CLUSTER/tally"
}

# tally_start TRACE [PREFIX...]: record_start, the first two readings, and a landmark.
tally_start() {
    rm -f "$CLUSTER/tally"
    tally
    record_start "$@"
    tally
    leave_landmark
}

# assert_all_counted TRACE: takes the last reading. Every wait of the server's is in a row or is
# counted as lost, no others are, and the landmark is there. Sets REPORT.
assert_all_counted() {
    tally
    local readings
    mapfile -t readings <"$CLUSTER/tally"
    assert_equal "${#readings[@]}" 4
    local least=$((readings[2] - readings[1])) most=$((readings[3] - readings[0]))
    REPORT=$(report_json "$1" lock)
    # At either end, each client may be between counting a wait and passing it on.
    assert_json "$REPORT" "$least > 0 and (.waits + .lost_waits - ([.rows[].unfinished] | add)
        | . >= $least - 8 and . <= $most + 8)"
    assert_landmark "$1"
}

# tally_stop TRACE: with the load at rest, so that the readings leave no doubt.
tally_stop() {
    tally
    record_stop
    assert_all_counted "$1"
    assert_json "$REPORT" '.complete and .ended_because == null'
}

# assert_note TRACE REGEX: in the text report, however its lines are broken.
assert_note() {
    assert_match "$(one_line pg_lockscope report "$1")" "$2"
}
