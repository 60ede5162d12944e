#!/bin/bash
# Every LWLock strategy under 100 clients of prepared selects.
# shellcheck source=examples/lib.sh
source "$(dirname "$0")/../lib.sh"

compare lwlock_variants --lwlock hint,ttas,ttas-hint,adaptive "$@" -- \
    "${LOAD[@]}" -c "${CLIENTS:-100}" --select-only --protocol prepared
