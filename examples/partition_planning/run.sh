#!/bin/bash
# run.sh [SECONDS]: the lock waits of planning over 100 partitions, before and after a cure.
# shellcheck source=examples/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/lib/cluster.sh
source "$EXAMPLES/../tests/lib/cluster.sh"

# investigate NAME SCRIPT SECONDS
investigate() {
    printf '\n== %s\n' "$1"
    pg_lockscope record -o "$1.trace" -- "${LOAD[@]}" -c "${CLIENTS:-64}" -T "$3" -f "$2" |
        grep '^tps'
    pg_lockscope report "$1.trace"
}

"$SOURCE/scripts/setup.sh" demo
scratch_open
cluster_create
workload_configure lockmgr_partitions
# Too few for all of the indexes, so that entries of the buffer table come and go.
cluster_configure "shared_buffers = 2MB"
cluster_start
workload_prepare lockmgr_partitions
investigate before "$WORKLOADS/lockmgr_partitions/load.sql" "${1:-10}"
investigate after "$EXAMPLES/partition_planning/cured.sql" "${1:-10}"
