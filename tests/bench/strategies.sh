#!/bin/bash
# adaptive against stock for both kinds of lock, as `pg_lockscope compare` measures it.
# shellcheck source=tests/bench/lib.sh
source "${0%/*}/lib.sh"

DURATION=${DURATION:-20s}
CLIENTS=64

# measure TITLE CLIENTS PGBENCH_OPTION...: "waiting" is the share of the clients' time, under stock.
measure() {
    pg_lockscope compare --spin adaptive --lwlock adaptive --duration "$DURATION" --format json -- \
        pgbench -n -j 2 -c "${@:2}" 2>compare.log | jq -r --argjson clients "$2" '
            .rows[0] as $stock | .rows[-1] | [$stock.tps, .tps_ratio, .tps_low, .tps_high,
                .p99_ratio, $stock.wait_ns * $stock.tps / 1e7 / $clients] | @tsv' >figure ||
        { cat compare.log && return 1; }
    awk -v title="$1" '{ printf "  %-22s %7.0f tps  %.2fx [%.2f, %.2f]  p99 %.2fx  waiting %3.0f%%\n",
        title, $1, $2, $3, $4, $5, $6 }' figure
}

echo "One hot lock, 5,000 holds a call, $CLIENTS clients (target: 2x, or the one-client rate)"
fresh_server
extension_create "$SOURCE/tests/extension/lock_probe.sql"
for kind in spinlock lwlock; do
    echo "SELECT probe_count('$kind', 5000)" >hot.sql
    measure "$kind" "$CLIENTS" -f hot.sql
    pgbench -n -f hot.sql -T 2 | awk '/^tps/ { printf "  %-22s %7.0f tps\n", "  one client", $3 }'
done

echo "Plain pgbench (target: at least 0.97x, and p99 at most 1.25x)"
pgbench -i -q -s 10 2>/dev/null
for clients in 1 2 "$CLIENTS"; do
    measure "-S, $clients clients" "$clients" -S
    measure "TPC-B, $clients clients" "$clients"
done

echo "Workloads, $CLIENTS clients (target: geometric mean 1.35x, best 2x, none below 0.97x)"
for name in $(workload_names); do
    fresh_server "$name"
    workload_prepare "$name"
    measure "$name" "$CLIENTS" -f "$WORKLOADS/$name/load.sql"
    cat figure >>figures/workloads
done
awk '{ all += log($2); n++ } $6 >= 50 { bound += log($2); m++ }
     END { printf "  Geometric mean: %.2fx over all %d, %.2fx over the %d that wait half of the time\n",
           exp(all / n), n, m ? exp(bound / m) : 1, m }' figures/workloads
