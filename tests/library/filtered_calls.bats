#!/usr/bin/env bats
# Servers under a system call filter, and what attach says when a process dies.

load ../lib/test

setup() {
    test_setup
    cp "$BUILD/tests/filter_calls" .
}

# The calls in one of systemd's groups.
calls_in() {
    local name
    for name in $(systemd-analyze syscall-filter "$1" | tail -n +2 | grep -v '#'); do
        if [[ $name == @* ]]; then calls_in "$name"; else echo "$name"; fi
    done
}

# start_filtered ACTION CALL... -- [PREFIX...]
start_filtered() {
    cluster_start_with "$PWD/filter_calls" "$@"
}

assert_everything_works() {
    probe_create
    pg_lockscope set --spin adaptive --lwlock adaptive
    record_start trace
    "${PGBENCH[@]}" -c 8 -t 5 -f "$(hot_script lwlock 20000)" >pgbench.log
    contend exclusive exclusive 50
    record_stop
    assert_json "$(report_json trace site,stack)" \
        'any(.rows[]; .site == "wait_exclusive" and (.stack | index("PostgresMain")))'
    assert_server_unharmed
}

# Newer releases of systemd allow mincore.
system_service() {
    mapfile -t ALLOWED < <(calls_in @system-service | grep -vx mincore)
    ((${#ALLOWED[@]} > 200))
}

@test "under systemd's @system-service, a preloaded library works" {
    system_service
    cluster_create
    start_filtered kill-others "${ALLOWED[@]}" -- env LD_PRELOAD="$LIBRARY"
    assert_everything_works
}

# bats test_tags=slow
@test "under systemd's @system-service, attach works" {
    needs_attach
    system_service
    cluster_create
    start_filtered kill-others "${ALLOWED[@]}" --
    assert_match "$(pg_lockscope attach)" "active in every process"
    assert_everything_works
}

# bats test_tags=slow
@test "whichever call of its own is denied, the library works or refuses, and nobody dies" {
    needs_attach
    cluster_create
    local call action postmaster
    for call in memfd_create fallocate madvise sched_yield getrusage readlinkat fchmod msync; do
        for action in kill refuse; do
            echo "$action $call"
            start_filtered "$action" "$call" -- env LD_PRELOAD="$LIBRARY" 2>start.log || {
                # PostgreSQL needs this call itself.
                refute start_filtered "$action" "$call" -- 2>start.log
                : >"$SERVER_LOG"
                continue
            }
            assert_server_unharmed
            cluster_stop
            start_filtered "$action" "$call" --
            postmaster=$(postmaster_pid)
            run pg_lockscope attach
            refute grep "ended during" <<<"$output"
            assert_equal "$(postmaster_pid)" "$postmaster"
            assert_server_unharmed
            cluster_stop
        done
    done
}

@test "a refusal names the filter, in the log and in status" {
    cluster_create
    start_filtered kill sched_yield -- env LD_PRELOAD="$LIBRARY"
    grep "runs without hooks: a system call filter.* sched_yield" "$SERVER_LOG"
    assert_refused "system call filter.* sched_yield" pg_lockscope status
    assert_server_unharmed
}

@test "attach leaves a session with a filter of its own alone" {
    needs_attach
    cluster_create
    cluster_start_with
    extension_create "$SOURCE/tests/extension/unruly.sql"
    background "${PSQL[@]}" -c "SELECT unruly_add_filter()" -c "SELECT pg_sleep(60)" >/dev/null 2>&1
    wait_until has_session "wait_event = 'PgSleep'"
    assert_match "$(pg_lockscope attach)" "1 left alone.*system call filter"
}

# ./deadly/bin/pg_lockscope attaches a library that kills.
install_deadly_library() {
    mkdir deadly
    cp -r "$INSTALLED"/{bin,lib} deadly/
    cp "$INSTALLED/extensions/$SERVER_VERSION/crash.so" deadly/lib/libpg_lockscope.so
}

@test "attach says that the postmaster has died" {
    needs_attach
    cluster_create
    cluster_start_with
    install_deadly_library
    assert_refused "postmaster \(pid $(postmaster_pid)\) ended during the attach" \
        deadly/bin/pg_lockscope attach
}

# bats test_tags=slow
@test "attach says that a session has died" {
    needs_attach
    cluster_create
    cluster_start_with
    background "${PSQL[@]}" -c "SELECT pg_sleep(60)" >/dev/null 2>&1
    wait_until has_session "wait_event = 'PgSleep'"
    local sleeper
    sleeper=$(sql "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    kill -STOP "$sleeper"
    assert_match "$(pg_lockscope attach --timeout 1s)" "1 left alone"
    kill -CONT "$sleeper"
    install_deadly_library
    assert_refused "ended during the attach: a process has crashed" deadly/bin/pg_lockscope attach
    grep "PID $sleeper.* terminated by signal 9" "$SERVER_LOG"
}

@test "the hooks go in on a kernel that takes a fixed address for a hint" {
    cluster_create
    cluster_start_with env LD_PRELOAD="$INSTALLED/extensions/$SERVER_VERSION/old_kernel.so $LIBRARY"
    assert_json "$(status_json)" .active
    assert_server_unharmed
}
