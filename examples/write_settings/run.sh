#!/bin/bash
# A write load under two sizes each of wal_buffers and shared_buffers.
# shellcheck source=examples/lib.sh
source "$(dirname "$0")/../lib.sh"

compare write_settings --lwlock adaptive --duration 30s \
    --setting wal_buffers=64kB,16MB --setting shared_buffers=16MB,256MB \
    --setting synchronous_commit=off "$@" -- \
    "${LOAD[@]}" -c "${CLIENTS:-64}" --skip-some-updates --protocol prepared
