# shellcheck shell=bash
# For tests of findings. Load it after lib/test.

# record_load SECONDS OPTION of pgbench...: into a new ./trace. Sets REPORT to its JSON.
record_load() {
    rm -rf trace
    pg_lockscope record -o trace -- "${PGBENCH[@]}" -c 64 -T "$@" >pgbench.log 2>record.log
    REPORT=$(report_json trace lock)
}

# record_finding RULE OPTION of pgbench...: RULE comes first, and its query runs. How soon a small
# machine shows enough waiting is chance, so the load is repeated for longer until it does.
record_finding() {
    local seconds
    for seconds in 1 2 4 8 16; do
        record_load "$seconds" "${@:2}"
        FINDING=$(jq '.findings[0]' <<<"$REPORT")
        [[ $(jq -r .rule <<<"$FINDING") != "$1" ]] || break
    done
    assert_json "$REPORT" ".findings[0].rule == \"$1\""
    sql "$(jq -r .confirm <<<"$FINDING")" >confirm.log
}
