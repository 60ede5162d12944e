#!/usr/bin/env bats
# Sampled waits add up to the exact counters.

load ../lib/test

# status_total KIND FIELD
status_total() {
    status_json | jq "[.locks[] | select(.kind == \"$1\") | .$2] | add // 0"
}

# check_totals KIND: loads the server until there have been many waits.
check_totals() {
    local waits_before wait_ns_before report
    waits_before=$(status_total "$1" waits)
    wait_ns_before=$(status_total "$1" wait_ns)
    record_start trace
    wait_until load_reaches "$1" $((waits_before + 20000))
    record_stop

    report=$(report_json trace kind)
    # Both CPUs are taken, so a ring may fill before the recorder runs.
    assert_json "$report" '.lost_waits < .waits'
    assert_within 5 "$(jq '.waits + .lost_waits' <<<"$report")" "$(jq .exact_waits <<<"$report")"
    assert_within 5 "$(jq '.wait_ns + .lost_wait_ns' <<<"$report")" "$(jq .exact_wait_ns <<<"$report")"

    local row
    row=$(jq "(.rows[] | select(.kind == \"$1\")) + {lost_waits, lost_wait_ns}" <<<"$report")
    assert_json "$row" '.p50_ns < 20000'
    assert_within 5 "$(jq '.count + .lost_waits' <<<"$row")" $(($(status_total "$1" waits) - waits_before))
    assert_within 5 "$(jq '.wait_ns + .lost_wait_ns' <<<"$row")" $(($(status_total "$1" wait_ns) - wait_ns_before))
}

# Two clients, so that neither takes the other's CPU and the waits stay short.
load_reaches() {
    "${PGBENCH[@]}" -f "$(hot_script "$1" 50000)" -c 2 -t 20 >pgbench.log
    (($(status_total "$1" waits) >= $2))
}

setup() {
    test_setup
    (($(nproc) > 1)) || skip "short waits need two CPUs"
}

# bats test_tags=slow
@test "very short spinlock waits add up to the exact counters" {
    probe_cluster
    check_totals spinlock
}

@test "very short LWLock waits add up to the exact counters" {
    probe_cluster --lwlock ttas
    check_totals lwlock
}

@test "status counts waits with no recording, and a later trace leaves them out" {
    probe_cluster
    contend exclusive exclusive
    local counted
    counted=$(status_json | jq '.locks[] | select(.lock == "lock_probe")')
    assert_json "$counted" '.waits == 1 and .kind == "lwlock"'
    assert_within 5 "$(jq .wait_ns <<<"$counted")" "$WAITER_NS"

    record_contention spinlock spinlock
    local report
    report=$(report_json trace lock)
    assert_json "$report" 'all(.rows[]; .lock != "lock_probe")'
    assert_within 5 "$(jq .exact_wait_ns <<<"$report")" "$(jq .wait_ns <<<"$report")"
}
