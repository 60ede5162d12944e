#!/usr/bin/env bats
# The library changes nothing else about the server.

load ../lib/test

@test "every process keeps one thread, with no LTTng and no writable code" {
    probe_cluster
    record_start trace
    contend exclusive exclusive 10
    # A backend that stays, after a wait has made it unwind.
    background "${PSQL[@]}" -c "SELECT probe_wait('spinlock')" -c 'SELECT pg_sleep(60)'
    sql "SELECT probe_hold('spinlock', 10)"

    local pid pids
    pids=$(sql "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()
                AND backend_type <> 'autovacuum worker' AND query NOT LIKE '%probe_hold%'")
    (($(wc -w <<<"$pids") >= 5))
    for pid in $(postmaster_pid) $pids; do
        assert_equal "$(awk '/^Threads:/ { print $2 }' "/proc/$pid/status")" 1
        as_server cat "/proc/$pid/maps" >maps
        grep -qF "$LIBRARY" maps
        refute grep -E ' rwx| /.*liblttng' maps
    done
}

@test "C++ exceptions still bind to libgcc" {
    cluster_create
    cluster_start_with env LD_DEBUG=bindings LD_DEBUG_OUTPUT="$TEST_DIRECTORY/bindings" \
        pg_lockscope run --
    assert_json "$(status_json)" .active
    extension_create "$SOURCE/tests/extension/throw.sql"
    assert_equal "$(sql "SELECT throw_and_catch('thrown')")" thrown

    local providers
    providers=$(sed -En 's/.*binding file .*libstdc\+\+.* to .*\/([^ ]+) .*._Unwind_.*/\1/p' \
        bindings.* | sort -u)
    assert_equal "$providers" libgcc_s.so.1
}

# Starts bpftrace, $TRACER, counting calls to the hooked functions in the private binary.
uprobes_attach() {
    local function program='interval:ms:50 { printf("attached\n"); }'
    for function in "${HOOKED[@]}"; do
        program+=" uprobe:$POSTGRES:$function { @$function = count(); }"
    done
    background bpftrace -B line -e "$program" >uprobes 2>bpftrace.log
    TRACER=$!
    wait_until grep -q attached uprobes
}

HOOKED=(LWLockAcquire LWLockAcquireOrWait LWLockWaitForVar PGSemaphoreLock s_lock perform_spin_delay)

# bats test_tags=slow
@test "uprobes on the hooked functions fire and harm nothing" {
    needs_root
    cluster_create
    cluster_copy_binary
    cluster_start
    probe_create
    uprobes_attach

    contend exclusive acquire_or_wait 10
    contend exclusive for_var 10
    contend buffer_header buffer_header 10
    contend spinlock spinlock 10
    record_contention exclusive exclusive
    assert_wait_reported trace '.site == "wait_exclusive"'
    end_process TERM "$TRACER"
    local function
    for function in "${HOOKED[@]}"; do
        grep -E "^@$function: [1-9]" uprobes
    done

    # Removing a uprobe writes to the code again.
    record_contention spinlock spinlock
    assert_wait_reported trace '.site == "wait_spinlock"'
    assert_server_unharmed
}
