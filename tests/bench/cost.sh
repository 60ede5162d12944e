#!/bin/bash
# What the hooks add to one lock operation.
# shellcheck source=tests/bench/lib.sh
source "${0%/*}/lib.sh"

ROUNDS=${ROUNDS:-21}
STACK_FRAMES=25
ALSO_PRELOAD=$(no_sleep_library)
names=(stock preloaded recording)
for name in "${names[@]}" bpftrace; do contestant "$name"; done

pair() {
    sql "SELECT bench_pair_ns($([[ $1 == bpftrace ]] && echo 1000 || echo 100000))"
}

warm_wait() {
    sql "SELECT bench_wait_ns($extra_frames)"
}

first_wait() {
    sql "SELECT bench_first_wait_ns($extra_frames)"
}

echo "Uncontended LWLock acquire and release, ns, and the gain over stock (target: at most 3)"
peers=()
start_bpftrace "uprobe:$POSTGRES:LWLockAcquire, uprobe:$POSTGRES:LWLockRelease { @calls = count(); }" &&
    peers=(bpftrace)
rounds "$ROUNDS" pair pair "${names[@]}" "${peers[@]}"
stop_bpftrace
show pair - %.1f %+.1f

use preloaded
pg_lockscope record -o depth -- "${PSQL[@]}" -c "SELECT bench_wait_ns(0)" >/dev/null 2>&1
extra_frames=$((STACK_FRAMES - $(pg_lockscope report depth --by stack --format json |
    jq '.rows | max_by(.count) | .stack | length')))

echo "A wait with a known stack of $STACK_FRAMES frames, less its sleep, ns (target: at most +500)"
use bpftrace
peers=()
start_bpftrace "$(usdt_program)" --usdt-file-activation && peers=(bpftrace)
rounds "$ROUNDS" warm warm_wait "${names[@]}" "${peers[@]}"
show warm - %.0f %+.0f

echo "The first wait of a backend, with every frame unseen, ns"
rounds "$ROUNDS" first first_wait "${names[@]}" "${peers[@]}"
show first - %.0f %+.0f

use recording
stop_recorder
pg_lockscope report trace --by stack --format json | jq -r --argjson frames "$STACK_FRAMES" '
    "  Of \(.waits) recorded waits, \([.rows[] | select(.stack | length >= $frames - 1) | .count] | add)" +
    " had their whole stack, and \(.lost_waits) were lost."'
