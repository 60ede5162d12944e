#!/usr/bin/env bats
# What `top` says of a server that hangs, on every server. Each hang begins before it starts.
# shellcheck disable=SC2153 # `session` sets the pids

load ../lib/test
load ../lib/top

@test "a hang has its holders, exclusive or shared, and a chain leads to the last of them" {
    probe_cluster
    session HOLDER 'SELECT probe_grip(6, held => 0)'
    session MIDDLE 'SELECT probe_grip(6, held => 1, wanted => 0)'
    session LAST 'SELECT probe_grip(6, wanted => 1)'
    session READER 'SELECT probe_grip(6, held => 2, shared => true)'
    session OTHER_READER 'SELECT probe_grip(6, held => 2, shared => true)'
    session WRITER 'SELECT probe_grip(6, wanted => 2)'
    await_top '[.in_progress[] | select(.age_ns > 1.2e9)] | length == 3'

    assert_json "$TOP" ".in_progress[] | select(.pid == $MIDDLE) | .lock == \"lock_grip\"
        and .mode == \"exclusive\" and .backend_type == \"client backend\"
        and .stack[:3] == [\"LWLockAcquire\", \"reach_for\", \"probe_grip\"]
        and (.stack | index(\"PostmasterMain\"))
        and .query == \"SELECT probe_grip(?, held => ?, wanted => ?)\"
        and (.holders | map([.pid, .mode, .site])) == [[$HOLDER, \"exclusive\", \"grip_exclusive\"]]"
    assert_json "$TOP" ".in_progress[] | select(.pid == $LAST) | .next == $MIDDLE
        and (.holders | map([.pid, .backend_type])) == [[$MIDDLE, \"client backend\"]]"
    assert_json "$TOP" ".in_progress[] | select(.pid == $WRITER) | .holders
        | (map(.pid) | sort) == ([$READER, $OTHER_READER] | sort)
          and all(.mode == \"shared\" and .site == \"grip_shared\")"
    assert_json "$TOP" "[.alerts[] | [.type, .pids]]
        == [[\"chain\", [$LAST, $MIDDLE]], [\"blocked\", [$WRITER]]]"
    assert_json "$TOP" '.locks[0] | .lock == "lock_grip" and .waiting == 3 and .waits == 0'
    assert_within 1 "$(jq '.locks[0].wait_ns' <<<"$TOP")" "$(jq '3 * .duration_ns' <<<"$TOP")"

    sql 'SELECT probe_let_go()'
    wait "${BACKGROUND_PIDS[@]}"
    top_json
    assert_json "$TOP" '.in_progress == [] and .alerts == []'
    assert_server_unharmed
}
