#!/usr/bin/env bats
# This tool on a server that still runs the library of an earlier release.

load ../lib/test
load ../lib/top

RELEASE_0_2_0=d92e3f0

@test "on 0.2.0's library the tool works, and says that a restart brings the fixes" {
    git -C "$SOURCE" cat-file -e "$RELEASE_0_2_0" || skip "needs the project's history"
    git -C "$SOURCE" archive "$RELEASE_0_2_0" Makefile analyzer arch cli common packaging preload | tar -x
    MAKEFLAGS='' make -s -j2 BUILD=build CFLAGS=-O1 build/libpg_lockscope.so
    cluster_create
    cluster_start_with env LD_PRELOAD="$PWD/build/libpg_lockscope.so"
    probe_create
    local says_so='any(.caveats[]; test("older library.*restarts"))'
    assert_json "$(status_json)" ".library_version == \"0.2.0\" and $says_so"
    top_json
    assert_json "$TOP" "$says_so"
    pg_lockscope set --lwlock ttas
    record_contention exclusive exclusive 100
    assert_wait_reported trace '.site == "wait_exclusive" and .strategy == "ttas"'
    assert_json "$(report_json trace lock)" "$says_so"
    pg_lockscope detach
    assert_server_unharmed
}
