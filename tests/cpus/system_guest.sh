#!/bin/busybox sh
# shellcheck shell=dash
# The init of the machine that system.sh boots.
set -eu
[ $$ = 1 ] || { echo "this runs only inside the machine of system.sh" >&2 && exit 1; }

CLIENTS=8 SERVERS=2 ROUNDS=7

finish() {
    [ $? = 0 ] || tail -n 20 /tmp/*.log
    poweroff -f
}

# check WHAT COMMAND...
check() {
    local what="$1"
    shift
    "$@" || { echo "FAILED: $what" && exit 1; }
}

sql() {
    psql -XqAt -c "$1"
}

is_true() {
    [ "$(sql "SELECT $1")" = t ]
}

lacks() {
    ! grep -E "$@"
}

start_load() {
    pgbench -n -c $CLIENTS -T 600 "$@" >/tmp/load.log 2>&1 &
    load=$!
    until is_true "count(*) = $CLIENTS FROM pg_stat_activity WHERE application_name = 'pgbench'"; do
        check "pgbench runs" kill -0 $load
    done
}

# SIGALRM is how pgbench's own time runs out, so it ends with its summary.
finish_load() {
    kill -ALRM "$1"
    check "pgbench succeeds" wait "$1"
    check "no transaction fails" grep -q 'failed transactions: 0 ' "$2"
}

attach_fully() {
    pg_lockscope attach --timeout 60s >/tmp/attach.log 2>&1 || true
    check "attach covers every process" grep -q 'active in every process' /tmp/attach.log
}

stop_unharmed() {
    check "the balances agree" is_true "count(DISTINCT total) = 1 FROM (
        SELECT sum(abalance) FROM pgbench_accounts UNION ALL SELECT sum(tbalance) FROM pgbench_tellers
        UNION ALL SELECT sum(bbalance) FROM pgbench_branches
        UNION ALL SELECT coalesce(sum(delta), 0) FROM pgbench_history) totals (total)"
    su postgres -c "pg_ctl stop -s -m fast"
    check "nothing crashes" lacks 'PANIC|terminated by signal|reinitializing' /tmp/server.log
}

start_stock() {
    su postgres -c "pg_ctl start -s -l /tmp/server.log -o '-k /tmp -c fsync=on'"
}

has_stack_of_a_wait() {
    for _ in $(seq 10); do
        pg_lockscope top --format json >/tmp/top.log
        if tr -d ' \n' </tmp/top.log | grep -q '"XLogFlush",[^]]*"PostgresMain",'; then return; fi
    done
    false
}

old_connections_report_waits() {
    start_stock
    # Each commit holds WALWrite through its delay, and the others wait for it.
    echo 'SELECT pg_logical_emit_message(true, $$$$, $$$$)' >/tmp/commit.sql
    PGOPTIONS='-c commit_delay=20000 -c commit_siblings=0' start_load -f /tmp/commit.sql
    attach_fully
    check "a wait has its stack" has_stack_of_a_wait
    finish_load $load /tmp/load.log
    stop_unharmed
    echo "connections older than the attach report waits with stacks"
}

processes_with_library() {
    grep -ls libpg_lockscope /proc/[0-9]*/maps | wc -l
}

# kill_an_attach ROUND: emulation is uneven, so the delay grows from round to round, and counts from
# when the tool has mapped the segment.
kill_an_attach() {
    pg_lockscope attach >/dev/null 2>&1 &
    renice -20 -p $$
    while kill -0 $! 2>/dev/null && lacks -qs memfd: /proc/$!/maps; do usleep 20000; done
    # shellcheck disable=SC3028 # busybox has it
    usleep $((RANDOM * 2 * $1 * $1))
    kill -KILL $! 2>/dev/null || true
    renice 0 -p $$
    wait $! 2>/dev/null || killed=$((killed + 1))
}

# Only the first attach of a process has anything to do, so the rounds are spread over new servers.
killed_attaches_harm_nobody() {
    local churn round progress=''
    start_stock
    start_load
    pgbench -n -C -T 600 >/tmp/churn.log 2>&1 &
    churn=$!
    killed=0
    for round in $(seq $ROUNDS); do
        kill_an_attach "$round"
        progress="$progress $(processes_with_library)"
        pg_lockscope detach >/dev/null 2>&1 || true
    done
    attach_fully
    finish_load $load /tmp/load.log
    finish_load $churn /tmp/churn.log
    check "some attach was killed" [ $killed -gt 0 ]
    stop_unharmed
    echo "$killed of $ROUNDS killed; processes with the library:$progress;" \
        "$(grep -o 'processed: .*' /tmp/load.log)"
}

/bin/busybox mkdir -p /proc /dev /tmp /etc /busybox
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /busybox
PATH=/opt/bin:$(echo /usr/lib/postgresql/*/bin):/busybox
export PATH PGDATA=/data PGHOST=/tmp PGUSER=postgres
trap finish EXIT
mount -t devtmpfs dev /dev
mkdir /dev/shm
chmod 1777 /tmp /dev/shm
ln -s /bin/busybox /bin/sh
echo 'postgres:x:100:100::/tmp:/bin/sh' >/etc/passwd
chown -R 100:100 /data
printf '\n%s\n' "Linux $(uname -rm), $(awk '/^KernelPageSize/ { print $2, $3; exit }' /proc/self/smaps) pages"

check "an injected call leaves registers and signals as they were" injection
old_connections_report_waits
for _ in $(seq $SERVERS); do killed_attaches_harm_nobody; done
echo "every check passed"
