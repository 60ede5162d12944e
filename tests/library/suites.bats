#!/usr/bin/env bats
# PostgreSQL's own regression and isolation suites, from the source that scripts/suites.sh unpacks.
# bats file_tags=slow

load ../lib/test

SERVERS=$SERVERS/suites
SUITES=$SERVERS/source/src/test

# Prints a line for each swap.
# shellcheck disable=SC2016 # for another shell
SWAPPER='RANDOM=$1 spins=($2) lwlocks=($3)
    while true; do
        pg_lockscope set --spin "${spins[RANDOM % ${#spins[@]}]}" \
            --lwlock "${lwlocks[RANDOM % ${#lwlocks[@]}]}" >/dev/null || exit
        echo swapped
        sleep 0.1
    done'

# copy_suite NAME: into ./NAME, where the server can read and write.
copy_suite() {
    cp -r "$SUITES/$1" "$1"
    if [[ $1 == regress ]]; then
        cc -O1 -w -shared -fPIC -D_GNU_SOURCE -I"$SERVERS/$SERVER_VERSION/include/server" \
            regress/regress.c -o regress/regress.so
        cp "$MODULES"/{refint,autoinc}.so regress/
    fi
    chown -R "$SERVER_USER" "$1"
}

# start_suite NAME DRIVER OPTION...: on a recorded cluster of its own, whose strategies keep changing.
# One would not do for both, since some tests expect to be alone on their server.
start_suite() {
    cluster_create
    cluster_configure "max_prepared_transactions = 10"
    cluster_start
    CLUSTER_OF[$1]=$CLUSTER
    MODULES=$("$SERVER_BIN/pg_config" --pkglibdir)
    copy_suite "$1"
    background bash -c "$SWAPPER" swapper "${SEED:-1}" "${SPINS[*]}" "${LWLOCKS[*]}" >"$1.swaps"
    SWAPPER_OF[$1]=$!
    background pg_lockscope record -o "$1.trace" -- env -C "$1" -u PGDATABASE "${AS_SERVER[@]}" \
        "$MODULES/pgxs/src/test/$1/$2" --bindir="$SERVER_BIN" "${@:3}" &>"$1.log"
    RECORDER_OF[$1]=$!
}

# assert_suite_passes NAME LEAST_TESTS
assert_suite_passes() {
    wait "${RECORDER_OF[$1]}" || {
        head -n 100 "$1"/{,output_iso/}regression.diffs
        return 1
    }
    local passed
    passed=$(sed -En 's/.*All ([0-9]+) tests passed.*/\1/p' "$1.log")
    ((passed >= $2))
    refute has_ended "${SWAPPER_OF[$1]}"
    (($(wc -l <"$1.swaps") >= 20))
    cluster_use "${CLUSTER_OF[$1]}"
    assert_no_other_blind_spots
    assert_server_unharmed
    end_process TERM "${SWAPPER_OF[$1]}"

    local report
    report=$(report_json "$1.trace" strategy)
    assert_json "$report" '.complete and .lost_waits == 0 and .untracked_processes == 0
        and (.waits - .exact_waits | fabs) <= 5'
    jq -r --arg run "$1: $passed tests, $(wc -l <"$1.swaps") swaps" \
        '"# \($run), \(.waits) waits under \(.rows | length) strategies"' <<<"$report" >&3
}

@test "the regression and isolation suites pass while recording and swapping strategies" {
    [[ -d $SUITES ]] || skip "the distribution's source of PostgreSQL is not served"
    declare -A CLUSTER_OF SWAPPER_OF RECORDER_OF
    start_suite isolation pg_isolation_regress --schedule=isolation_schedule --outputdir=output_iso
    start_suite regress pg_regress --schedule=parallel_schedule --dlpath="$PWD/regress"
    assert_suite_passes regress 200
    assert_json "$(report_json regress.trace strategy)" '(.rows | length) >= 4'
    assert_suite_passes isolation 100
}
