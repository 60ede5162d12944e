# shellcheck shell=bash
# What a bats file gets from `load ../lib/test`: clusters, recording, assertions, and a working
# directory for each test. A file with a setup or teardown of its own calls test_setup or
# test_teardown from it.

# shellcheck source=tests/lib/cluster.sh
source "${BASH_SOURCE[0]%/*}/cluster.sh"

test_setup() {
    : "${SCRATCH:?run the tests through make test}"
    TEST_DIRECTORY=$(scratch_directory)
    cd "$TEST_DIRECTORY" || return
}

# bats shows this output only for a test that failed.
test_teardown() {
    tail -v -n 15 "$TEST_DIRECTORY"/*.log "$TEST_DIRECTORY"/*/log 2>/dev/null || true
    scratch_remove "$TEST_DIRECTORY"
}

setup() {
    test_setup
}

teardown() {
    test_teardown
}

needs_root() {
    ((EUID == 0)) || skip "needs root"
}

probe_create() {
    extension_create "$SOURCE/tests/extension/lock_probe.sql" "$@"
}

# probe_cluster [OPTION of `pg_lockscope run`...]: a running server with the test extension.
probe_cluster() {
    cluster_create
    cluster_start "$@"
    probe_create
}

# contend LOCK PATH [MS [STATEMENT...]]: one session holds LOCK while another, after running the
# statements, waits through PATH. Sets WAITER_PID, and WAITER_NS by the waiter's own clock.
contend() {
    background "${PSQL[@]}" -c "SELECT probe_hold('$1', ${3:-200})" >/dev/null
    local holder=$! result
    result=$(sql "${@:4}" "SELECT probe_pid(), probe_wait('$2')")
    # shellcheck disable=SC2034 # for the caller
    read -r WAITER_PID WAITER_NS <<<"$result"
    wait "$holder"
}

# has_session CONDITION: on pg_stat_activity, for another session than the one that asks.
has_session() {
    [[ $(sql "SELECT 1 FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND ($1)") ]]
}

# has_sessions COUNT CONDITION: exactly so many rows of pg_stat_activity meet it.
has_sessions() {
    (($(sql "SELECT count(*) FROM pg_stat_activity WHERE $2") == $1))
}

# has_waiters COUNT: exactly so many sessions wait for an LWLock.
has_waiters() {
    has_sessions "$1" "wait_event_type = 'LWLock'"
}

# has_clients COUNT: at least so many clients of pgbench are connected.
has_clients() {
    (($(sql "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'") >= $1))
}

# Prints the path under /proc of the library's shared segment in the current server.
segment_file() {
    as_server find "/proc/$(postmaster_pid)/fd" -lname '/memfd:pg_lockscope *'
}

# Prints how much of the segment is in memory.
segment_kb() {
    as_server du -kL "$(segment_file)" | cut -f 1 | grep .
}

# one_line COMMAND...: its output and messages, so that a pattern matches wherever lines are wrapped.
one_line() {
    "$@" 2>&1 | tr -s ' \n' ' '
}

# record_start TRACE [PREFIX...]: returns once recording is under way. As at a terminal, the
# recorder, $RECORDER, leads a process group and does not ignore SIGINT. It gets $RECORD_OPTION.
record_start() {
    background env --default-signal=INT setsid "${@:2}" pg_lockscope record -o "$1" \
        ${RECORD_OPTION:+"$RECORD_OPTION"} 2>"${1##*/}.log"
    RECORDER=$!
    wait_until recorder_has_settled "${1##*/}.log"
    refute has_ended "$RECORDER"
}

recorder_has_settled() {
    grep -qs Recording "$1" || has_ended "$RECORDER"
}

# Ends the recording as Ctrl-C would.
record_stop() {
    kill -INT -- "-$RECORDER"
    wait_until has_ended "$RECORDER"
    wait "$RECORDER"
}

# report_json TRACE KEYS
report_json() {
    pg_lockscope report "$1" --by "$2" --format json
}

status_json() {
    pg_lockscope status --format json
}

# `! COMMAND` never fails a bats test. A command that could not be run, and a grep or cmp that could
# not read its file, have refuted nothing.
refute() {
    local status=0
    "$@" || status=$?
    case $status:$1 in
    0:*) echo "should have failed: $*" >&2 ;;
    12[67]:* | 2:grep | 2:cmp) echo "could not check: $*" >&2 ;;
    *) return 0 ;;
    esac
    return 1
}

# refute_output REGEX COMMAND...: COMMAND succeeds and prints something, of which no line matches.
# `refute grep REGEX <(COMMAND)` would pass if COMMAND failed.
refute_output() {
    local text
    text=$("${@:2}") && assert_match "$text" . && refute grep -E -- "$1" <<<"$text"
}

# assert_no_output COMMAND...: it succeeds and prints nothing.
assert_no_output() {
    local text
    text=$("$@") && assert_equal "$text" ""
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || {
        printf 'expected: %s\n     got: %s\n' "$2" "$1" >&2
        return 1
    }
}

# assert_match TEXT REGEX
assert_match() {
    [[ $1 =~ $2 ]] || {
        printf 'expected to match: %s\ngot: %s\n' "$2" "$1" >&2
        return 1
    }
}

# assert_json JSON FILTER
assert_json() {
    [[ $(jq "$2" <<<"$1") == true ]] || {
        printf 'not true: %s\nof: %.3000s\n' "$2" "$(jq -c . <<<"$1")" >&2
        return 1
    }
}

# assert_within PERCENT ACTUAL EXPECTED
assert_within() {
    assert_json "{\"actual\": $2, \"expected\": $3}" \
        ".expected > 0 and (.actual - .expected | fabs) <= .expected * $1 / 100"
}

# assert_refused REGEX COMMAND...: status 1, no output, and on stderr one message and its hint.
assert_refused() {
    local status=0 line=$'[^\n]+'
    "${@:2}" >"$TEST_DIRECTORY/refusal.out" 2>"$TEST_DIRECTORY/refusal.log" || status=$?
    local message
    message=$(<"$TEST_DIRECTORY/refusal.log")
    assert_match "$message" "^pg_lockscope: $line"$'\n'"hint: $line"
    assert_equal "$(grep -c '^pg_lockscope: ' <<<"$message")" 1
    assert_match "$message" "$1"
    assert_equal "$status" 1
    assert_equal "$(<"$TEST_DIRECTORY/refusal.out")" ""
}

assert_server_unharmed() {
    assert_equal "$(sql 'SELECT 6 * 7')" 42
    refute grep -E 'PANIC|terminated by signal|reinitializing' "$SERVER_LOG"
}

# A packaged server has no blind spots. For another build, $BLIND_SPOTS lists those to expect.
assert_no_other_blind_spots() {
    assert_json "$(status_json)" ".blind_spots | join(\" \") == \"${BLIND_SPOTS:-}\""
}

# shellcheck disable=SC2034 # for the tests
PGBENCH=(pgbench -n -j 2)

# hot_script KIND HOLDS: prints the name of a pgbench script that takes a hot lock HOLDS times.
hot_script() {
    echo "SELECT probe_count('$1', $2);" >"$TEST_DIRECTORY/$1.sql"
    echo "$TEST_DIRECTORY/$1.sql"
}

# assert_wait_reported TRACE FILTER: the trace has the wait that `contend` has just caused, once and
# within 5% of the waiter's own clock, and FILTER holds for its row. On an emulated CPU it is 15%,
# since that clock also counts qemu's translating of the code around the wait.
assert_wait_reported() {
    local rows percent=5
    [[ ! ${EMULATED_CPU:-} ]] || percent=15
    rows=$(report_json "$1" pid,lock,kind,mode,site,stack,backend_type,strategy |
        jq "[.rows[] | select(.pid == $WAITER_PID and .max_ns > $WAITER_NS / 2 and ($2))]")
    assert_json "$rows" "length == 1 and .[0].count == 1"
    assert_within "$percent" "$(jq '.[0].wait_ns' <<<"$rows")" "$WAITER_NS"
}

# record_contention ARGUMENT of contend...: into a new ./trace.
record_contention() {
    rm -rf trace trace.log
    record_start trace
    contend "$@"
    record_stop
}

# Prints three ports on which nothing listens, from below the range that the kernel hands out.
free_ports() {
    ss -Hltn | awk '{ sub(/.*:/, "", $4); print $4 }' >ports.taken
    shuf -i 20000-29999 -n 50 | grep -vxFf ports.taken | head -n 3 | paste -sd ' '
}

needs_pid_namespace() {
    in_pid_namespace true 2>/dev/null || skip "cannot make a PID namespace"
}

# in_pid_namespace COMMAND...: where the machine's other servers cannot be seen.
in_pid_namespace() {
    unshare --pid --fork --kill-child --mount-proc "$@"
}

SPINS=(stock tas tas-hint ttas ttas-hint adaptive)
LWLOCKS=(stock hint ttas ttas-hint adaptive)

# A process that is waiting keeps its strategy, so quick swaps also mix them.
swap_strategies() {
    local turn
    for turn in $(shuf -e "${!SPINS[@]}"); do
        pg_lockscope set --spin "${SPINS[turn]}" --lwlock "${LWLOCKS[turn % ${#LWLOCKS[@]}]}" >/dev/null
        sleep 0.01
    done
}

# assert_balances_agree [TRANSACTIONS]: after pgbench's own workload.
assert_balances_agree() {
    assert_equal "$(sql "SELECT count(DISTINCT total) FROM (SELECT sum(abalance) FROM pgbench_accounts
        UNION ALL SELECT sum(tbalance) FROM pgbench_tellers
        UNION ALL SELECT sum(bbalance) FROM pgbench_branches
        UNION ALL SELECT coalesce(sum(delta), 0) FROM pgbench_history) totals (total)")" 1
    [[ ! ${1:-} ]] || assert_equal "$(sql 'SELECT count(*) FROM pgbench_history')" "$1"
}

needs_attach() {
    needs_root
    [[ $(uname -m) == x86_64 ]] || skip "attach is for x86-64"
}
