#!/usr/bin/env bats
# Stacks, statements and objects that all differ. LONG gives a million of each, and `top` ten minutes.

load ../lib/test
load ../lib/synthetic
load ../lib/terminal

WAITS=$((${LONG:-0} ? 1000000 : 80000))
MOST_KB=$((200 * 1000))

setup_file() {
    export ALL_DISTINCT=$BATS_FILE_TMPDIR/all
    distinct_trace "$ALL_DISTINCT" "$WAITS" 'stack query object holder_stack holder_query'
}

# small_report ARGUMENT...: into ./out.
small_report() {
    command time -f %M -o peak_kb pg_lockscope report "$@" >out
    assert_json "$(<peak_kb)" ". < $MOST_KB"
}

# assert_summary JSON: the totals are exact, and each heavy value has its name and all its time.
assert_summary() {
    assert_json "$1" ".waits == $WAITS and .wait_ns == $WAITS * 1000 and .held_ns == .wait_ns"
    assert_json "$1" ".locks[0] | .waits == $WAITS and
        [.instances[].instance, .holders[].site, .holders[].holder_site] ==
            [\"partition 3\", \"wait_site\", \"hold_site\"] and
        ([.queries[], .objects[], .holder_stacks[], .holder_queries[] |
            select(tostring | contains(\"heavy\")) | .wait_ns] == [range(4) | $WAITS * 100])"
}

@test "the default report stays small, and names what is heavy though it comes late" {
    small_report "$ALL_DISTINCT"
    assert_match "$(<out)" '#1  [0-9.]+% of this lock[^#]+ \[others\]'
    assert_match "$(<out)" '#2  10.0% of this lock[^#]+LWLockAcquire <- wait_site <- heavy_waiter'
    assert_match "$(<out)" '10.0%  heavy_query'
    small_report "$ALL_DISTINCT" --format json
    assert_summary "$(<out)"
}

# bats test_tags=slow
@test "the page stays small, adds up, and says what it has folded" {
    small_report "$ALL_DISTINCT" --format html
    local data
    data=$(grep -o '{"since_ns".*}' out)
    assert_json "$data" ".names as \$names | all(.waiters, .holders;
        ([.[].ns[1:][]] | add) == $WAITS * 1000 and
        [.[] | select(\$names[.frames[0]] | startswith(\"heavy\")) | .ns[1:] | add] == [$WAITS * 100])"
    assert_json "$data" '[.notes[] | select(test("too many stacks.*\\[others\\]"))] | length == 1'
}

# bats test_tags=slow
@test "distinct stacks do not hide the statement and the object that they share" {
    distinct_trace trace 30000 'stack holder_stack'
    assert_json "$(pg_lockscope report trace --format json)" '.locks[0] |
        [.holder_queries[].holder_query, .objects[].object] ==
        ["usual_holder_query", "heavy_holder_query", "advisory usual", "advisory heavy"]'
}

# bats test_tags=slow
@test "a stuck wait, which keeps every release, does not keep every holder's stack and statement" {
    distinct_trace trace "$WAITS" 'holder_stack holder_query stuck'
    small_report trace --format json
    assert_summary "$(<out)"
}

# bats test_tags=slow
@test "--by and --where see every value" {
    local key
    for key in stack query object holder_stack holder_query; do
        pg_lockscope report "$ALL_DISTINCT" --by "$key" --format csv >out
        refute grep -F '[others]' out
        assert_equal "$(wc -l <out)" $((1 + WAITS * 9 / 10 + 1))
    done
    assert_json "$(pg_lockscope report "$ALL_DISTINCT" --where query=query_777x --format json)" '.waits == 1'
}

# bats test_tags=slow
@test "a part is decoded however much memory the parts before it have taken" {
    # Each of these stacks takes half a megabyte.
    local frames
    frames=$(yes 1 | head -n 65000 | paste -sd ,)
    {
        printf '%s\n' "$BEGIN" 'lock id=1 kind=0 name=WALWrite' 'frame id=1 module=0 offset=0 function=f'
        for id in {2..400}; do
            echo "frame id=$id module=0 offset=0 function=f$id"
            echo "stack id=$id truncated=0 frames=[$id,$frames]"
            context 1 1 "$id"
            waited 1 1000
        done
        ending
    } | "$BUILD/tests/synthetic_trace" "first/${CTF#trace/}"
    BEGIN=${BEGIN/section=0/section=1} make_trace "$(waited 1 1000)"
    assert_json "$(pg_lockscope report first trace --by site --format json)" '.waits == 400 and .complete'
}

# bats test_tags=slow
@test "a decoder without memory blames neither the trace nor the installation" {
    make_trace "$(waited 1 1000)"
    local kb refusals=0
    for ((kb = 1000; kb < 8000; kb += 100)); do
        prlimit --data=$((kb * 1024)) pg_lockscope report trace >out 2>&1 || true
        refute grep -E 'plugin|damaged' out
        refusals=$((refusals + $(grep -c 'run out of memory' out || true)))
    done
    ((refusals > 0))
    grep -q '^Waits  *1$' out
}

peak_kb() {
    awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status"
}

# bats test_tags=slow
@test "top stays flat under statements and stacks that all differ" {
    probe_cluster
    # Each plan node around the call puts other frames on the stack.
    sql "CREATE FUNCTION wait_somehow() RETURNS void LANGUAGE plpgsql AS \$\$
        DECLARE query text := 'SELECT probe_wait(''shared'') x';
        BEGIN
            FOR level IN 1..10 LOOP
                query := format((ARRAY['SELECT x FROM (%s) q LIMIT 1', 'SELECT max(x) x FROM (%s) q',
                    'SELECT (%s) x', 'SELECT max(x) OVER () x FROM (%s) q'])[1 + floor(random() * 4)], query);
            END LOOP;
            EXECUTE query;
        END \$\$"
    printf '%s\n' "SELECT probe_hold('exclusive', 60);" '\sleep 5 ms' >hold.sql
    printf '%s\n' '\set n random(1, 1000000000)' \
        "SELECT wait_somehow() AS a:n $(printf ', NULL AS column_%s' {1..50});" >wait.sql
    background pgbench -n -f hold.sql -T 900 >hold.log 2>&1
    background pgbench -n -f wait.sql -T 900 -c 20 >wait.log 2>&1
    terminal new-session -d -x 100 -y 30 pg_lockscope top
    local top warm_kb
    top=$(terminal display-message -p '#{pane_pid}')
    # It shows the samples of up to ten seconds, and so grows for that long.
    sleep $((${LONG:-0} ? 60 : 13))
    warm_kb=$(peak_kb "$top")
    sleep $((${LONG:-0} ? 540 : 10))
    echo "# top took $warm_kb kB, and then $(peak_kb "$top") kB" >&3
    assert_match "$(terminal capture-pane -p)" 'lock_probe +lwlock +[0-9.]+ m?s '
    (($(peak_kb "$top") < warm_kb + 3000))
}
