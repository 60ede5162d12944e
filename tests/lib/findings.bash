# shellcheck shell=bash
# For tests of findings. Load it after lib/test.

# record_load SECONDS OPTION of pgbench...: into a new ./trace. Sets REPORT to its JSON.
record_load() {
    rm -rf trace
    pg_lockscope record -o trace -- "${PGBENCH[@]}" -c 64 -T "$@" >pgbench.log 2>record.log
    REPORT=$(report_json trace lock)
}

# Prints the server's count of waits on all locks, and their nanoseconds.
wait_totals() {
    status_json | jq -r '"\([.locks[].waits] | add // 0) \([.locks[].wait_ns] | add // 0)"'
}

# has_waited WAITS NS: in all, since the server started.
has_waited() {
    local waits wait_ns
    read -r waits wait_ns < <(wait_totals) && ((waits >= $1 && wait_ns >= $2))
}

# record_finding RULE OPTION of pgbench...: RULE comes first, and its query runs. Sets REPORT and
# FINDING. The load runs for a second, and then until there have been 2,000 waits and 5 s of waiting
# on whatever locks. That is several times what a finding needs, so no machine is too slow for it.
record_finding() {
    local waits wait_ns load
    rm -rf trace trace.log
    record_start trace
    read -r waits wait_ns < <(wait_totals)
    background "${PGBENCH[@]}" -c 64 -T 120 "${@:2}" >pgbench.log 2>&1
    load=$!
    sleep 1
    wait_until has_waited $((waits + 2000)) $((wait_ns + 5000000000))
    # pgbench takes SIGALRM for the end of its time.
    kill -ALRM "$load"
    wait "$load"
    record_stop

    REPORT=$(report_json trace lock)
    assert_json "$REPORT" ".findings[0].rule == \"$1\""
    FINDING=$(jq '.findings[0]' <<<"$REPORT")
    sql "$(jq -r .confirm <<<"$FINDING")" >confirm.log
}
