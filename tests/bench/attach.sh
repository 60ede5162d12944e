#!/bin/bash
# How long `attach` takes on many idle connections, and how long it keeps any one of them.
# shellcheck source=tests/bench/lib.sh
source "${0%/*}/lib.sh"

CONNECTIONS=500

all_are_connected() {
    (($(sql "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'") == CONNECTIONS))
}

echo "attach on $CONNECTIONS idle connections (target: within 2 s, and no pause of 10 ms)"
echo '\sleep 600 s' >idle.sql
cluster_create
cluster_configure "max_connections = $((CONNECTIONS + 10))"
for ((round = 0; round < ${ROUNDS:-3}; round++)); do
    cluster_start_with
    background pgbench -n -f idle.sql -c "$CONNECTIONS" >/dev/null 2>&1
    wait_until all_are_connected
    start=$EPOCHREALTIME
    said=$(pg_lockscope attach 2>&1 | xargs) || true
    awk -v start="$start" -v end="$EPOCHREALTIME" -v said="$said" \
        'BEGIN { printf "  %.2f s: %s\n", end - start, said }'
    end_process TERM "$!"
    cluster_stop
done
