#!/bin/bash
# Memory in a backend and in the tracer, and what the tracer loses at a million waits a second.
# shellcheck source=tests/bench/lib.sh
source "${0%/*}/lib.sh"

WAITS_PER_SECOND=1000000
DURATION_S=5
ALSO_PRELOAD=$(no_sleep_library)
for name in stock preloaded recording; do contestant "$name"; done

# After enough waits for every cache of ours to have been written.
private_kb() {
    sql "SELECT count(bench_wait_ns(frames)) FROM generate_series(0, 100, 10) frames" \
        "SELECT pg_read_file('/proc/self/smaps_rollup')" |
        awk '/^Private_Dirty/ { dirty = $2 } /^Anonymous/ { anonymous = $2 }
             END { print (dirty < anonymous ? dirty : anonymous) }'
}

descendants() {
    local child
    for child in $(ps -o pid= --ppid "$1"); do
        echo "$child"
        descendants "$child"
    done
}

peak_mb() {
    local pid
    for pid; do cat "/proc/$pid/status"; done | awk '/^VmHWM/ { kb += $2 } END { printf "%.0f", kb / 1024 }'
}

echo "Private memory of a backend that has waited, kB (target: at most +1024)"
rounds 3 memory private_kb stock preloaded recording
show memory - %.0f %+.0f
use recording
stop_recorder

echo "$WAITS_PER_SECOND waits a second, each an event with its stack (target: none lost, 100 MB)"
for clients in 4 16 64; do
    rm -rf flood flood.log
    start_recorder flood
    echo "SELECT bench_wait_at_rate($WAITS_PER_SECOND / $clients, $DURATION_S)" >flood.sql
    pgbench -n -f flood.sql -c "$clients" -t 1 >/dev/null
    # shellcheck disable=SC2046 # a list of pids
    memory=$(peak_mb "$RECORDER" $(descendants "$RECORDER"))
    stop_recorder
    pg_lockscope report flood --format json | jq -r "\"  $clients backends: \" +
        \"\\(.waits / $DURATION_S | round) recorded a second, \\(.lost_waits) lost, \" +
        \"$memory MB in the recorder, the tracer and LTTng's daemons together\""
done
