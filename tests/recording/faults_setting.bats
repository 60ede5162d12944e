#!/usr/bin/env bats
# The server runs in an unusual setting, or one where the library must not hook, under load.
# shellcheck disable=SC2030,SC2031 # each test has its own RECORDER

load ../lib/test
load ../lib/bank
load ../lib/recorder

# bats test_tags=slow
@test "a limit on address space is left to the server" {
    cluster_create
    cluster_start_with prlimit --as=3000000000 env LD_PRELOAD="$LIBRARY"
    assert_json "$(status_json)" .active
    assert_equal "$(sql "SELECT length(repeat(repeat('x', 1000), 500000))")" 500000000
}

# bats test_tags=slow
@test "two clusters of one binary have their own strategies and traces" {
    local -A strategy recorder
    local name
    for name in ttas adaptive; do
        bank_cluster --lwlock "$name"
        tally_start "$name"
        load_start
        strategy[$CLUSTER]=$name recorder[$CLUSTER]=$RECORDER
    done
    for name in "${!strategy[@]}"; do
        cluster_use "$name"
        RECORDER=${recorder[$name]}
        load_goes_on
        assert_load_unharmed
        tally_stop "${strategy[$name]}"
        assert_json "$(report_json "${strategy[$name]}" lock,kind,site,strategy)" "
            ([.rows[] | select($LANDMARK)] | map({count, strategy}))
            == [{count: 1, strategy: \"${strategy[$name]}\"}]"
    done
}

# bats test_tags=slow
@test "a standby is recorded while it replays, serves reads and is promoted" {
    bank_cluster
    local primary=$CLUSTER standby
    bank_create
    standby=$CLUSTER
    touch "$PGDATA/standby.signal"
    cluster_configure "primary_conninfo = 'host=$primary user=postgres'"
    cluster_start --lwlock ttas
    tally_start trace
    background "${PGBENCH[@]}" -b select-only -f "$(hot_script lwlock 2000)" -c 4 -T 1800 >reads.log 2>&1
    local reads=$!

    cluster_use "$primary"
    load_start
    load_goes_on
    assert_load_unharmed
    cluster_use "$standby"
    cp "$primary/committed" "$standby/"
    wait_until has_committed "$(<"$standby/committed")"
    assert_bank_sound

    assert_equal "$(sql 'SELECT pg_promote()')" t
    load_start
    kill -ALRM "$reads"
    wait "$reads"
    assert_load_unharmed
    tally_stop trace
}

# bats test_tags=slow
@test "waits in code that the JIT has compiled are recorded, with no wrong name" {
    bank_create
    cluster_configure 'jit = on' 'jit_above_cost = 0'
    cluster_start --lwlock ttas
    [[ $(sql 'SELECT pg_jit_available()') == t ]] || skip "this server has no JIT"
    tally_start trace
    load_start -c 4
    load_goes_on 20
    load_stop

    background "${PSQL[@]}" -c "SELECT probe_hold('exclusive', 100)" >/dev/null
    sql "EXPLAIN ANALYZE SELECT probe_wait('shared') FROM pgbench_branches" >plan.log
    grep -q '^JIT' plan.log
    tally_stop trace
    local stack
    stack=$(report_json trace site,stack | jq '.rows[] | select(.site == "wait_shared") | .stack')
    # Compiled code has no name, and stands where the interpreter would.
    assert_json "$stack" '.[index("probe_wait") + 1] == "[unknown]"'
    assert_load_unharmed
}

# upgrade FILE SED_SCRIPT: as a package manager would, to a build whose symbols the script renames.
upgrade() {
    LC_ALL=C sed "$2" "$1" >"$1.new"
    refute cmp -s "$1" "$1.new"
    local note
    note=$(objdump -h "$1" | awk '$2 == ".note.gnu.build-id" { print $6 }')
    printf 'next' | dd of="$1.new" bs=1 seek=$((0x$note + 16)) conv=notrunc status=none
    chmod --reference "$1" "$1.new"
    mv "$1.new" "$1"
}

# bats test_tags=slow
@test "the binary, the library and an extension are upgraded on disk, and no name is wrong" {
    bank_create
    cluster_copy_binary
    cp "$LIBRARY" "$INSTALLED/extensions/$SERVER_VERSION/lock_probe.so" .
    cluster_configure "shared_preload_libraries = '$PWD/lock_probe.so'"
    cluster_start_with env LD_PRELOAD="$PWD/libpg_lockscope.so"
    sql "UPDATE pg_proc SET probin = '$PWD/lock_probe.so' WHERE probin LIKE '%lock_probe%'"
    tally_start during
    load_start
    await_landmark during
    upgrade "$POSTGRES" s/PostgresMain/WRONGgresMai/g
    upgrade lock_probe.so s/wait_shared/WRONGshared/g
    upgrade libpg_lockscope.so s/hook_/WRONG/g
    load_goes_on
    load_stop
    contend exclusive shared 10
    tally_stop during
    assert_json "$(report_json during stack)" 'any(.rows[].stack; index("wait_shared") and index("PostgresMain"))'

    # The binary can still be read through /proc, but the old extension is out of reach.
    load_start
    record_contention exclusive shared 100
    assert_wait_reported trace '(.site | test("^lock_probe.so\\+0x")) and (.stack | index("PostgresMain"))'
    refute_output WRONG pg_lockscope report during trace --by stack,holder_stack --format json
    refute_output WRONG pg_lockscope top --interval 100ms --format json
    assert_load_unharmed
}

# assert_stands_aside REGEX: the library has said why, once, and the server works without it.
assert_stands_aside() {
    load_start
    assert_equal "$(grep -c pg_lockscope: "$SERVER_LOG")" 1
    grep -E "pg_lockscope: the server runs without hooks: .*$1" "$SERVER_LOG"
    assert_refused "$1" pg_lockscope status
    assert_refused "$1" pg_lockscope set --lwlock ttas
    assert_refused "$1" pg_lockscope record -o trace
    [[ ! -e trace ]]
    refute_output ' rwx' as_server cat "/proc/$(postmaster_pid)/maps"
    load_goes_on
    assert_load_unharmed
}

@test "where patching is denied, the server runs stock" {
    bank_create
    cp "$BUILD/tests/deny_patching" .
    cluster_start_with ./deny_patching pg_lockscope run --lwlock ttas --
    assert_stands_aside MemoryDenyWriteExecute
}

@test "a server of an unknown major version runs stock" {
    bank_create
    cluster_copy_binary
    upgrade "$POSTGRES" "s/postgres (PostgreSQL) $SERVER_VERSION/postgres (PostgreSQL) 99/"
    cluster_start --lwlock ttas
    assert_stands_aside 'PostgreSQL 99'
}

# bats test_tags=slow
@test "a postmaster that is PID 1, with a small /dev/shm, survives recorders killed inside and outside" {
    needs_root
    needs_pid_namespace
    bank_create
    background unshare --pid --fork --kill-child --mount-proc \
        sh -c 'mount -t tmpfs -o size=64m shm /dev/shm && exec "$@"' - \
        "${AS_SERVER[@]}" pg_lockscope run --lwlock ttas -- "$POSTGRES" >"$SERVER_LOG" 2>&1
    local container=$! postmaster
    wait_until sql 'SELECT 1' 2>/dev/null
    postmaster=$(pgrep -P "$container")
    local inside=(nsenter -t "$postmaster" --pid --mount --wd="$PWD")
    assert_equal "$(postmaster_pid)" 1

    tally_start inside "${inside[@]}"
    RECORDER=$(pgrep -P "$RECORDER")
    note_helpers
    load_start
    (($("${inside[@]}" du -skc --exclude='PostgreSQL.*' /dev/shm | tail -n 1 | cut -f 1) < 64))
    tally
    kill -KILL "$RECORDER"
    wait_until nothing_is_left
    assert_all_counted inside
    assert_json "$REPORT" .complete
    load_stop

    tally_start outside
    note_helpers
    load_start
    tally
    kill -KILL "$RECORDER"
    wait_until nothing_is_left
    assert_all_counted outside
    assert_json "$REPORT" .complete

    assert_json "$(status_json)" '.uncovered_processes == 0 and .recording == false'
    assert_load_unharmed
    end_process INT "$postmaster"
}
