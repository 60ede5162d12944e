#!/bin/bash
# What a running recording, its tracer included, takes from each workload's throughput.
# shellcheck source=tests/bench/lib.sh
source "${0%/*}/lib.sh"

PAIRS=${PAIRS:-80}
SLICE_MS=125

# The ratio of the rates, and its 95% interval from the differences within pairs of slices.
ratio() {
    cat transactions.* | awk '{ printf "%d%06d\n", $5, $6 }' | sort -n | awk '
        NR == FNR { on[NR] = $1; from[NR] = $2; to[NR] = $3; slices = NR; at = 1; next }
        { while (at <= slices && $1 >= to[at]) at++; if (at <= slices && $1 >= from[at]) done[at]++ }
        END {
            for (i = 1; i <= slices; i++) {
                rate = done[i] / (to[i] - from[i]); sum[on[i]] += rate
                gain[int((i + 1) / 2)] += on[i] ? rate : -rate
            }
            pairs = slices / 2; mean = (sum[1] - sum[0]) / pairs
            for (i in gain) squares += (gain[i] - mean) ^ 2
            margin = 2 * sqrt(squares / (pairs - 1) * pairs) / sum[0]; r = sum[1] / sum[0]
            printf "%.3f [%.3f, %.3f]", r, r - margin, r + margin
        }' slices -
}

echo "Throughput while recording, against the same server not recording (target: at least 0.98)"
for name in $(workload_names); do
    fresh_server "$name"
    workload_prepare "$name"
    rm -rf trace trace.log transactions.*
    start_recorder trace
    background pgbench -n -j 2 -c 64 -T $((PAIRS * SLICE_MS * 22 / 10000 + 3)) \
        -f "$WORKLOADS/$name/load.sql" -l --log-prefix transactions >/dev/null
    load=$!
    sleep 1.5
    "$BUILD/tests/slice_recording" "$(pgrep -P "$(pgrep -P "$RECORDER" -x lockscope-super)" -f pg_lockscope-tracer)" \
        "$PAIRS" "$SLICE_MS" >slices
    wait "$load"
    stop_recorder
    printf '  %-22s %s  %s\n' "$name" "$(ratio)" "$(sed -n 's/^Recorded //p' trace.log)"
done
