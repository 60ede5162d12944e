#!/bin/bash
# builds.sh [NAME...]: tests the library in the builds of scripts/builds.sh.
set -euo pipefail
cd "${0%/*}/.."
# shellcheck source=scripts/servers.sh
source scripts/servers.sh

declare -A BLIND_SPOTS_OF=([lto]=header_spins)

names=$(scripts/builds.sh "$@")
failed=
for name in $names; do
    echo "==== $name"
    BLIND_SPOTS=${BLIND_SPOTS_OF[$name]:-} PG_LOCKSCOPE_SERVERS=$SERVERS/builds/$name \
        PG_VERSIONS=$(default_version) LONG=1 \
        tests/run.sh tests/every_version/{waits,exclusion,holders,attach}.bats tests/library/suites.bats ||
        failed+=" $name"
done
[[ ! $failed ]] || die "these builds failed:$failed" "repeat one with: make test-builds BUILDS=NAME"
