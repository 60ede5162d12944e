#!/usr/bin/env bats
# Locks keep excluding while their strategies change.

load ../lib/test

# Has a lock of each kind been waited for under each of its strategies?
strategies_were_exercised() {
    jq -es '$ARGS.positional - [.[].rows[] | "\(.kind) \(.strategy)"] == []' reports \
        --args "${SPINS[@]/#/spinlock }" "${LWLOCKS[@]/#/lwlock }" >/dev/null
}

@test "guarded counters stay exact while strategies are swapped" {
    probe_cluster
    local holds=5000 clients=6 transactions=60 rounds=0
    printf 'SELECT %s;\n' "probe_count('lwlock', $holds)" "probe_read($holds)" \
        "probe_count('spinlock', $holds)" >load.sql

    # A busy machine can keep the clients apart for a while.
    until ((rounds > 0)) && strategies_were_exercised; do
        ((++rounds <= 40))
        rm -rf trace trace.log
        record_start trace
        background "${PGBENCH[@]}" -f load.sql -c "$clients" -t "$transactions" >pgbench.log 2>&1
        local load=$!
        until has_ended "$load"; do swap_strategies; done
        wait "$load"
        record_stop
        report_json trace kind,strategy >>reports

        local expected=$((rounds * clients * transactions * holds))
        assert_equal "$(sql "SELECT probe_counter('lwlock'), probe_counter('spinlock')")" \
            "$expected $expected"
    done
    assert_no_other_blind_spots
    assert_server_unharmed
}

@test "an error releases the LWLocks of every strategy, and the limit on them holds" {
    probe_cluster
    local strategy
    for strategy in "${LWLOCKS[@]}"; do
        pg_lockscope set --lwlock "$strategy"
        # In one session, which would hang on its own lock, or ignore its timeout, after a leak.
        timeout 20 psql -X -q -A -t -c "SELECT probe_fail_holding(3)" \
            -c "SELECT probe_fail_holding(300)" -c "SELECT probe_count('lwlock', 1)" \
            -c "SET statement_timeout = 10" -c "SELECT pg_sleep(60)" -c "SELECT 1" >errors.log 2>&1
        assert_match "$(<errors.log)" "failing with 3 holds.*too many LWLocks.*statement timeout"
    done
    assert_equal "$(sql "SELECT probe_counter('lwlock')")" "${#LWLOCKS[@]}"
    assert_no_other_blind_spots
    assert_server_unharmed
}
