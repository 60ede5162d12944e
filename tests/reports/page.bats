#!/usr/bin/env bats
# The HTML report, in Chromium.

load ../lib/test
load ../lib/synthetic
load ../lib/browser

# open_report [OPTION...]
open_report() {
    pg_lockscope report trace -o waits.html "$@"
    browser_open waits.html
}

# assert_texts SELECTOR EXPECTED_JSON
assert_texts() {
    assert_page "[...document.querySelectorAll('$1')].map(each => each.textContent)" "$2"
}

# assert_totals NS WAITS: in the tiles, and the time also at the root of both flame graphs.
assert_totals() {
    assert_page '[...document.querySelectorAll(".tile data")].slice(0, 2).map(each => +each.value)' "[$1,$2]"
    assert_page '[...document.querySelectorAll(".flame")].map(each => each.__data__.value)' "[$1,$1]"
    assert_equal "$(<console)" ""
}

# assert_agrees_with_json [OPTION...]
assert_agrees_with_json() {
    local report
    report=$(pg_lockscope report trace --format json "$@")
    assert_totals "$(jq .wait_ns <<<"$report")" "$(jq .waits <<<"$report")"
}

# WALWrite waits early, behind a commit. The spinlock waits late.
two_bursts() {
    make_trace 'frame id=7 module=1 offset=7 function=commit' 'stack id=7 truncated=0 frames=[7]' \
        "target id=1 address=64 partitions=0 instance= object= database=0 relation=0 is_file=0 fork=0 block=0" \
        "$(context 3 1 1 1 41 1)" "$(context 7 0 7 0 7)" \
        'queued_wait context=3 start_ns=100001000 wait_ns=300000000 sleep_ns=300000000 woken_ns=0 last_woken_ns=0 beaten=0' \
        'release context=7 address=64 time_ns=400001000' \
        'checkpoint start_ns=500001000 end_ns=900001000' \
        'strategy time_ns=1000001000 kind=1 lock=0 name=ttas' \
        'wait context=2 start_ns=1500001000 wait_ns=40000000 sleep_ns=0' \
        'wait context=2 start_ns=1600001000 wait_ns=60000000 sleep_ns=0'
}

# bats test_tags=slow
@test "the page of a real recording agrees with the JSON report" {
    probe_cluster
    pg_lockscope record -o trace -- "${PGBENCH[@]}" -c 16 -T 2 -f "$(hot_script lwlock 1000)"
    open_report
    assert_agrees_with_json
    assert_page 'document.querySelector("#locks button").textContent' \
        "$(report_json trace lock,kind | jq '.rows[0].lock')"
    assert_drawn 'document.querySelector("#holders svg").textContent.includes("LWLockRelease")'
}

@test "choosing a lock or a range filters the rest" {
    two_bursts
    open_report
    assert_totals 400000000 3
    assert_texts '.checkpoint-label, .strategy' '["checkpoint","ttas for spinlocks"]'

    click '#lock-0'
    assert_totals 300000000 1
    assert_texts '#timeline .legend > span' '["WALWrite"]'
    assert_drawn 'document.querySelector("#holders svg").textContent == "allcommitWALWrite"'
    click '#filters button'

    drag '#timeline .u-over' 0.6 0.9
    assert_totals 100000000 2
    assert_texts '#locks td' \
        '["Reserve (xlog.c:12)","spinlock","","100.0%","100 ms","2","≤ 50 ms","≤ 60 ms","≤ 60 ms"]'
    mouse Moved '#lengths .u-over' 0.25
    assert_texts '.tooltip div' '["20 ms to 50 ms","Waits: 1 (50.0%)","Time lost: 40 ms (40.0%)"]'
    click '#filters button'
    assert_totals 400000000 3
}

@test "a flame graph is searched for plain text, and zooms" {
    two_bursts
    open_report
    click '#waiters [type=search]'
    devtools Input.insertText '{"text": "POSTGRES+0x"}'
    assert_texts '#waiters output' '["75.0% matched"]'
    assert_drawn 'document.querySelector("#waiters svg").textContent.includes("[unknown]")'
    click '#waiters [name=XLogFlush] rect'
    assert_page 'document.querySelectorAll("#waiters [name^=Reserve]").length' 0
    assert_equal "$(<console)" ""
}

# bats test_tags=slow
@test "the command line's filters and keys reach the page" {
    two_bursts
    open_report --since 200ms --until 1550ms --by pid
    assert_agrees_with_json --since 200ms --until 1550ms
    assert_page 'document.querySelector("#waiters .flame").__data__.children.map(each => each.data.name)' \
        '["41","42"]'
}

@test "names stay text" {
    local name='</script><!--<script></title><img/src=x/onerror=console.log(1)>&amp;'
    BEGIN=${BEGIN/db1/"$name"}
    make_trace "lock id=3 kind=0 name=$name" "frame id=4 module=1 offset=1 function=$name" \
        'stack id=2 truncated=0 frames=[4]' "query id=1 text=$name" "$(context 3 3 2 1 41 0 1)" \
        "strategy time_ns=2000 kind=0 lock=3 name=$name" "$(waited 3 5000000)"
    open_report
    click '#lock-0'
    mouse Moved '#waiters g:last-of-type rect'
    assert_texts '#locks button, #aspects code, .tooltip :first-child' "[\"$name\",\"$name\",\"$name\"]"
    assert_drawn "document.querySelector('#waiters svg').textContent == 'all$name$name'"
    assert_page '[document.title, document.images.length]' "[\"Lock waits on $name\",0]"
    assert_totals 5000000 1
    grep -q "Content-Security-Policy\" content=\"default-src 'none';" waits.html
}

# bats test_tags=slow
@test "a trace with too many locks and stacks gives a small page with exact totals" {
    local lines
    lines=$(awk -v context="$(context %d %d %d)" 'BEGIN {
        srand(1)
        for (i = 0; i < 1000; i++) long = long "<"
        for (i = 10; i < 310; i++) print "lock id=" i " kind=0 name=lock" i
        for (i = 10; i < 2010; i++) {
            printf "frame id=%d module=1 offset=1 function=%s\n", i, i long
            printf "stack id=%d truncated=0 frames=[1,%d]\n" context "\n", i, i, i, 10 + i % 300, i
            printf "wait context=%d start_ns=1000 wait_ns=%d sleep_ns=0\n", i, rand() * 2000000000
        }
    }')
    make_trace "$lines"
    open_report
    (($(stat -c %s waits.html) < 10000000))
    assert_agrees_with_json
    page_has 'document.body.innerText.includes("[others] stands for the lightest 200 locks")'
    page_has '/lightest [0-9,]+ stacks of waiters/.test(document.body.innerText)'
}

# bats test_tags=slow
@test "a trace without waits says so" {
    make_trace
    open_report
    assert_texts '.empty' '["No waits are in this report."]'
    assert_equal "$(<console)" ""
}
