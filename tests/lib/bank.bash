# shellcheck shell=bash
# pgbench's own workload, and the proof that it came through whole. Load it after lib/test.

# Each transaction also takes the test extension's hot locks this often, so that there are waits on
# any machine.
BANK_HOLDS=2000

# bank_create: a new, stopped cluster with pgbench's tables, amcheck and the test extension.
bank_create() {
    local template=$SCRATCH/bank-$SERVER_VERSION
    if [[ ! -d $template ]]; then
        cluster_create
        cluster_start_with
        pgbench -i -q 2>"$TEST_DIRECTORY/init.log"
        probe_create
        sql 'CREATE EXTENSION amcheck'
        cluster_stop
        mv "$PGDATA" "$template"
    fi
    cluster_create "$SERVER_VERSION" "$template"
    echo 0 >"$CLUSTER/committed"
    {
        pgbench --show-script=tpcb-like 2>&1
        echo "SELECT probe_count('lwlock', :holds), probe_count('spinlock', :holds);"
    } >"$CLUSTER/bank.sql"
}

# bank_cluster [OPTION of `pg_lockscope run`...]
bank_cluster() {
    bank_create
    cluster_start "$@"
}

# load_launch OPTION of pgbench...: on the current cluster.
load_launch() {
    rm -f "$CLUSTER"/commits.*
    background "${PGBENCH[@]}" -f "$CLUSTER/bank.sql" -D holds="$BANK_HOLDS" -c 8 \
        --log --log-prefix "$CLUSTER/commits" "$@" >>"$TEST_DIRECTORY/pgbench.log" 2>&1
    echo "$!" >"$CLUSTER/load.pid"
}

# load_start [OPTION of pgbench...]: returns once it has committed something, and runs until stopped.
load_start() {
    load_launch -T 1800 "$@"
    load_goes_on 1
}

history_rows() {
    sql 'SELECT count(*) FROM pgbench_history'
}

has_committed() {
    (($(history_rows) >= $1))
}

# load_goes_on [TRANSACTIONS]: returns after so many more.
load_goes_on() {
    wait_until has_committed $(($(history_rows) + ${1:-100}))
}

# pgbench takes SIGALRM for the end of its time, and lets each client finish its transaction.
load_stop() {
    kill -ALRM "$(<"$CLUSTER/load.pid")"
    load_reap
}

# Adds what its clients have seen committed to $CLUSTER/committed. Has pgbench's status.
load_reap() {
    local status=0
    wait "$(<"$CLUSTER/load.pid")" || status=$?
    rm "$CLUSTER/load.pid"
    echo $(($(<"$CLUSTER/committed") + $(cat "$CLUSTER"/commits.* | wc -l))) >"$CLUSTER/committed"
    return "$status"
}

# assert_bank_sound [IN_DOUBT]: the balances agree, every transaction is there, and amcheck finds
# nothing. IN_DOUBT clients were cut off, each perhaps after a commit that it never heard of.
assert_bank_sound() {
    assert_balances_agree
    assert_json "{\"rows\": $(history_rows), \"committed\": $(<"$CLUSTER/committed")}" \
        ".committed > 0 and .rows >= .committed and .rows <= .committed + ${1:-0}"
    local tables="pg_class WHERE relname LIKE 'pgbench%' AND relkind"
    assert_equal "$(sql "SELECT count(bt_index_check(oid, true)) FROM $tables = 'i'")" 3
    # amcheck reads heaps from PostgreSQL 14 on.
    ((SERVER_VERSION < 14)) ||
        assert_no_output sql "SELECT verify_heapam(oid) FROM $tables = 'r'"
}

# The end of a test whose fault the server must not even notice.
assert_load_unharmed() {
    [[ ! -e $CLUSTER/load.pid ]] || load_stop
    assert_bank_sound
    assert_server_unharmed
}
