#!/usr/bin/env bats
# `top`, printed once and on a screen.
# shellcheck disable=SC2153 # `session` sets the pids

load ../lib/test
load ../lib/terminal
load ../lib/top

# hang [TEXT after the waiter's statement]
hang() {
    session HOLDER 'SELECT probe_grip(2, held => 0)'
    session WAITER "SELECT probe_grip(2, wanted => 0)${1:-}"
    await_top "any(.in_progress[]; .pid == $WAITER)"
}

# screen_start [PREFIX]: afterwards the shell tells how it ended, and whether the modes are back.
screen_start() {
    terminal new-session -d -x 100 -y 30 bash -c "trap : INT; modes=\$(stty -g); echo before
        ${1:-} pg_lockscope top --interval 100ms; echo status \$?
        [[ \$(stty -g) == \"\$modes\" ]] && echo restored; echo ended; exec sleep 60"
}

# Sets SCREEN.
screen_has() {
    SCREEN=$(terminal capture-pane -p) && [[ $SCREEN =~ $1 ]]
}

# await_screen SIGN [REGEX]: SIGN shows that the screen has reacted. It must then match REGEX at once.
await_screen() {
    wait_until screen_has "$1"
    [[ ! ${2:-} ]] || assert_match "$SCREEN" "$2"
}

# The footers are drawn last.
TABLES='q quit.*Enter open' OPENED='q quit.*Esc back'

# assert_screen_ends REGEX
assert_screen_ends() {
    await_screen $'\nended' "$1"
}

@test "a deadlock is flagged with its members, and so is one of a process with itself" {
    probe_cluster
    session ONE 'SELECT probe_grip(5, held => 0, wanted => 1)'
    session TWO 'SELECT probe_grip(5, held => 1, wanted => 0, shared => true)'
    session BYSTANDER 'SELECT probe_grip(5, held => 1, shared => true)'
    session BEHIND 'SELECT probe_grip(5, wanted => 0)'
    session ALONE 'SELECT probe_grip(5, held => 2, wanted => 2)'
    await_top '[.in_progress[] | select(.age_ns > 1.2e9)] | length == 4'
    assert_json "$TOP" "([.alerts[] | [.type, (.pids | sort), .others]] | sort)
        == ([[\"deadlock\", ([$ONE, $TWO] | sort), 1], [\"deadlock\", [$ALONE], 0]] | sort)"
    assert_match "$(pg_lockscope top --interval 100ms)" "DEADLOCK +pid $ALONE has waited"

    pg_lockscope record -o trace --duration 200ms &>record.log
    assert_equal "$(pg_lockscope report trace --format json | jq -c '[.alerts[] | [.type, (.pids | sort), .others]] | sort')" \
        "$(jq -c '[.alerts[] | [.type, (.pids | sort), .others]] | sort' <<<"$TOP")"
    assert_match "$(pg_lockscope report trace)" "DEADLOCK +pid $ALONE has waited"
    assert_match "$(pg_lockscope report trace --format html)" "DEADLOCK: pid $ALONE has waited"
}

# bats test_tags=slow
@test "a spinlock is warned of after seconds, and not before" {
    probe_cluster
    session HOLDER "SELECT probe_hold('spinlock', 30000)"
    session WAITER "SELECT probe_wait('spinlock')"
    await_top '.in_progress | length == 1'
    assert_json "$TOP" '.alerts == [] or .in_progress[0].age_ns >= 3e9'
    await_top '.in_progress[0].age_ns >= 3e9'
    assert_json "$TOP" "(.alerts[0] | .type == \"spinlock\" and .pids == [$WAITER]
                                      and (.text | test(\"PANIC\")))
        and (.in_progress[0] | .stack[:2] == [\"s_lock\", \"wait_spinlock\"] and .holders == [])
        and .locks[0].kind == \"spinlock\" and .activity.spinlock_ns > 0"
}

# bats test_tags=slow
@test "a long wait that ends is not counted again" {
    probe_cluster
    hang
    await_top '.in_progress[0].age_ns > 1.5e9'
    background bash -c "sleep 0.5; exec psql -Xqc 'SELECT probe_let_go()'" >/dev/null
    top_json 1s
    assert_json "$TOP" '.wait_ns <= .duration_ns * 1.05'
}

@test "under load the hot lock ranks first, with stacks and holders, and no deadlock is seen" {
    probe_cluster
    background "${PGBENCH[@]}" -c 15 -T 60 -f "$(hot_script lwlock 20000)" >/dev/null 2>&1
    # A sample seldom meets one of those short holds, so one more client holds for longer.
    echo "SELECT probe_hold('exclusive', 5, 0), pg_sleep(0.001);" >hold.sql
    background "${PGBENCH[@]}" -T 60 -f hold.sql >/dev/null 2>&1
    wait_until has_session "query LIKE '%probe_count%'"
    wait_until has_session "query LIKE '%probe_hold%'"
    top_json 1s
    assert_json "$TOP" '.locks[0] | .lock == "lock_probe" and .waits > 0 and .acquisitions > .waits
        and .hold_ns > 0 and (.stacks[0].stack | index("probe_count"))
        and (.queries[0].query | startswith("SELECT probe_count(?")) and any(.holders[]; .holder_site)'
    assert_json "$TOP" 'all(.alerts[]; .type != "deadlock") and .wait_ns < 17 * .duration_ns
        and .activity.lwlock_ns > 0'
}

@test "it runs beside a recorder, takes nothing from it, and hides its raw queries" {
    probe_cluster
    background pg_lockscope record -o trace --raw-queries 2>trace.log
    RECORDER=$!
    wait_until grep -q Recording trace.log
    hang ", 'sesame' /* sesame */"
    assert_json "$TOP" '.recording and (.in_progress[0].query | startswith("SELECT probe_grip(?"))'
    refute grep sesame <<<"$TOP"
    refute_output sesame pg_lockscope top --interval 100ms
    kill -TERM "$RECORDER"
    wait "$RECORDER"
    assert_json "$(report_json trace pid,query)" \
        "any(.rows[]; .pid == $WAITER and (.query // \"\" | test(\"sesame\")))"
}

@test "piped, it prints text once, in which a query stays text" {
    probe_cluster
    assert_match "$(pg_lockscope top --interval '0.1 S')" '0 waits in progress'
    hang " AS \"a"$'\e'"[2Jb\""
    local text
    text=$(pg_lockscope top --interval 100ms)
    assert_match "$text" "pid $WAITER \(client backend\) has waited"
    assert_match "$text" "Held by +pid $HOLDER.*exclusive, taken in grip_exclusive"
    assert_match "$text" 'LWLockAcquire <- reach_for <- probe_grip'
    assert_match "$text" '"a\?\[2Jb"'
}

@test "the screen shows a hang, opens its lock and its wait, and survives any size" {
    probe_cluster
    hang
    await_top '.in_progress[0].age_ns > 1.2e9'
    screen_start
    await_screen "$TABLES" "BLOCKED +pid $WAITER.*lock_grip.*$WAITER .*$HOLDER grip_exc.*q quit"
    assert_match "$(terminal capture-pane -pe)" $'\e\\[3[0-7]m'
    terminal send-keys Enter
    await_screen "$OPENED" "held by pid $HOLDER.*Stack +100% +LWLockAcquire <- reach_for"
    terminal send-keys Escape
    await_screen "$TABLES" 'HELD BY'
    terminal send-keys Tab Enter
    await_screen "$OPENED" "pid $WAITER \(client backend\) has waited.*Query +SELECT probe_grip"

    local size
    for size in '1 1' '20 3' '40 9' '300 80'; do
        terminal resize-window -x "${size% *}" -y "${size#* }"
        terminal send-keys End Left Down NPage Tab Enter Home '?' Left Tab Enter
    done
    terminal resize-window -x 80 -y 24
    await_screen 'Query +SELECT probe_grip.*Esc back'
    sql 'SELECT probe_let_go()'
    await_screen "This wait is over.*$OPENED" 'This wait is over.*reach_for'
    terminal send-keys q
    assert_screen_ends '^before.status 0.restored'
}

# bats test_tags=slow
@test "the screen outlives a crash and a stop, heeds NO_COLOR, and Ctrl-C restores the terminal" {
    probe_cluster
    hang
    await_top '.in_progress[0].age_ns > 1.2e9'
    screen_start NO_COLOR=1
    await_screen "$TABLES" BLOCKED
    refute_output $'\e\\[3[0-7]m' terminal capture-pane -pe
    kill -KILL "$WAITER"
    await_screen 'No wait is in progress'
    wait_until sql 'SELECT 1'
    cluster_stop
    await_screen 'The server has stopped'
    terminal send-keys C-c
    assert_screen_ends '^before.status 0.restored'
}

@test "a server that answers no connection delays it only briefly" {
    probe_cluster
    hang
    local postmaster status=0
    postmaster=$(pg_lockscope status --format json | jq .pid)
    kill -STOP "$postmaster"
    timeout 5 pg_lockscope top --format json --interval 100ms >top.json || status=$?
    kill -CONT "$postmaster"
    assert_equal "$status" 0
    assert_json "$(<top.json)" ".in_progress[0] | .pid == $WAITER and (.database | test(\"^[0-9]+$\"))"
    top_json 1s
    assert_json "$TOP" '.in_progress[0].database == "postgres"'
}

@test "bad input, a terminal without a screen, and a server that stops" {
    cluster_create
    assert_refused "$PGDATA" pg_lockscope top
    cluster_start
    assert_refused 'text, json' pg_lockscope top --format csv
    assert_refused soon pg_lockscope top --interval soon
    assert_refused '100ms to 10min' pg_lockscope top --interval 1ms
    assert_refused '100ms to 10min' pg_lockscope top --interval 1h
    assert_refused 'unexpected argument' pg_lockscope top now
    screen_start TERM=dumb
    assert_screen_ends '"dumb" cannot show a full screen.*status 1.restored'

    background pg_lockscope top --interval 10min >out 2>top.log
    local top=$! status=0
    wait_until grep -q memfd:pg_lockscope "/proc/$top/maps"
    cluster_stop
    wait_until has_ended "$top"
    wait "$top" || status=$?
    assert_equal "$status $(<out)" '1 '
    assert_match "$(<top.log)" 'server stopped'
}
