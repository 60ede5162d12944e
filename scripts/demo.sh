#!/bin/bash
# demo.sh [WORKLOAD...]: records these workloads together on a throwaway cluster, and reports.
set -euo pipefail
# shellcheck source=tests/lib/cluster.sh
source "${0%/*}/../tests/lib/cluster.sh"

CLIENTS=64
LOAD_SECONDS=8

# One for each kind of lock.
(($#)) || set -- btree_right_leaf pgss_spinlock
for workload; do
    [[ -f $WORKLOADS/$workload/load.sql ]] ||
        die "no workload \"$workload\"" "name a folder of examples/workloads"
done

step() {
    printf '\n== %s\n' "$1"
}

scratch_open
cluster_create
step "Starting PostgreSQL $SERVER_VERSION in $CLUSTER: pg_lockscope run -- pg_ctl start"
for workload; do workload_configure "$workload"; done
cluster_start
pg_lockscope status

scripts=()
for workload; do
    workload_prepare "$workload"
    scripts+=(-f "$WORKLOADS/$workload/load.sql")
done
step "Loading it with $CLIENTS clients of $*: pg_lockscope record -- pgbench"
pg_lockscope record -o demo.trace -- \
    pgbench -n -c "$CLIENTS" -j 2 -T "$LOAD_SECONDS" "${scripts[@]}" >/dev/null

step "pg_lockscope report"
pg_lockscope report demo.trace
