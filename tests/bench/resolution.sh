#!/bin/bash
# Stock against stock: how small a difference `compare` can see, and how often it sees a false one.
# shellcheck source=tests/bench/lib.sh
source "${0%/*}/lib.sh"

ROUNDS=${ROUNDS:-40}
ROUND_DURATION=${ROUND_DURATION:-5s}
DURATION=${DURATION:-1m}

contestant preloaded
pgbench -i -q -s 10 2>/dev/null
sql CHECKPOINT

# Prints the ratio and the ends of its interval.
stock_against_stock() {
    pg_lockscope compare --spin stock,stock --duration "$1" --format json -- \
        pgbench -n -S -c 64 -j 2 2>compare.log |
        jq -r '.rows[1] | "\(.tps_ratio) \(.tps_low) \(.tps_high)"' || {
        cat compare.log >&2
        return 1
    }
}

echo "compare, stock against stock, pgbench -S at 64 clients"
stock_against_stock "$DURATION" | awk -v d="$DURATION" '{
    printf "  in %s: %.3f [%.3f, %.3f], which resolves %.1f%% (target: 2%% in 1m)\n",
        d, $1, $2, $3, 100 * ($3 / $1 - 1) }'
for ((round = 0; round < ROUNDS; round++)); do
    stock_against_stock "$ROUND_DURATION"
done >figures/intervals
awk -v d="$ROUND_DURATION" '{ covered += $2 <= 1 && 1 <= $3 }
    END { printf "  %d of %d intervals of %s cover 1 (target: about 19 in 20)\n", covered, NR, d }' \
    figures/intervals
