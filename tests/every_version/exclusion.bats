#!/usr/bin/env bats
# Locks keep excluding while their strategies change.

load ../lib/test

# Has a lock of each kind been waited for under each of its strategies?
strategies_were_exercised() {
    jq -es '[.[].rows[] | "\(.kind) \(.strategy)"] as $seen
        | ["lwlock stock", "lwlock ttas", "spinlock stock", "spinlock tas", "spinlock tas-hint",
           "spinlock ttas", "spinlock ttas-hint"] - $seen == []' reports >/dev/null
}

swap_strategies() {
    local spin lwlocks=(stock ttas) turn=0
    for spin in stock tas tas-hint ttas ttas-hint; do
        pg_lockscope set --spin "$spin" --lwlock "${lwlocks[turn++ % 2]}" >/dev/null
        sleep 0.01
    done
}

@test "guarded counters stay exact while strategies are swapped" {
    probe_cluster
    local holds=20000 clients=6 transactions=15 rounds=0
    printf 'SELECT %s;\n' "probe_count('lwlock', $holds)" "probe_read($holds)" \
        "probe_count('spinlock', $holds)" >load.sql

    # A busy machine can keep the clients apart for a while.
    until ((rounds > 0)) && strategies_were_exercised; do
        ((++rounds <= 10))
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
    assert_server_unharmed
}
