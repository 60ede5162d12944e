#!/bin/bash
# How the classic spinlock strategies scale from 1 to 128 clients.
# shellcheck source=examples/lib.sh
source "$(dirname "$0")/../lib.sh"

sweep=(--spin "tas,tas-hint,ttas,ttas-hint" --clients "${CLIENTS:-1,2,4,8,16,32,64,128}"
    --duration 15s "$@")
hot=$EXAMPLES/workloads/pgss_spinlock

compare select_only "${sweep[@]}" -- "${LOAD[@]}" -c '{clients}' --select-only
compare pgss_spinlock --config "$hot/postgresql.conf" --init "$hot/setup.sql" "${sweep[@]}" -- \
    "${LOAD[@]}" -c '{clients}' -f "$hot/load.sql"
