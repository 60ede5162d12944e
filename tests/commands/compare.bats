#!/usr/bin/env bats
# `compare`, on a live server and on a throwaway cluster, and the examples.

load ../lib/test

setup() {
    test_setup
    TMPDIR=$(scratch_directory "$TEST_DIRECTORY")
    export TMPDIR
    echo 'SELECT 1' >one.sql
    ONE=(pgbench -n -f one.sql)
    THROWAWAY=(--bindir "$SERVERS/$SERVER_VERSION/bin")
}

compare_json() {
    pg_lockscope compare --format json "$@" 2>compare.log
}

spin_is() {
    [[ $(status_json | jq -r .spin) == "$1" ]]
}

nothing_is_left() {
    [[ ! $(ls "$TMPDIR") ]] && ! pgrep -f "$TMPDIR" >/dev/null
}

# compare_start ARGUMENT...: as at a terminal, it leads a process group, $COMPARE.
compare_start() {
    background env --default-signal=INT setsid pg_lockscope compare "$@" >compare.out 2>compare.log
    COMPARE=$!
}

@test "a known slowdown is charged to the strategy that it came with" {
    probe_cluster
    cat >slow.sql <<'END'
\shell pg_lockscope status --format json | grep -q '"spin": *"ttas"' && sleep 0.15 || sleep 0.01
SELECT 1
END
    local result
    result=$(compare_json --spin ttas,tas --slice 500ms --duration 7s -- pgbench -n -f slow.sql)
    assert_json "$result" '.throughput_source == "pgbench" and .complete and
        [.rows[].strategy] == ["stock", "ttas", "tas"] and
        .rows[1].tps_high < 1 and .rows[1].tps < 8 and .rows[2].tps > 1.5 * .rows[1].tps and
        .rows[1].p99_ns > 150e6'
    nothing_is_left
}

# bats test_tags=slow
@test "a sweep has the load's rate, says what ran, and finds the server by itself" {
    probe_cluster
    local result
    result=$(PGHOST='' compare_json --lwlock hint --spin stock,tas --clients '8, 1' --duration 2s -- \
        "${ONE[@]}" -R 1000 -c '{clients}' --log --log-prefix mine)
    assert_json "$result" '[.rows[] | [.clients, .spin, .lwlock]] == [(1, 8) |
        [., "stock", "stock"], [., "stock", "hint"], [., "tas", "hint"]]'
    assert_within 25 "$(jq '[.rows[].tps] | add / length' <<<"$result")" 1000
    assert_json "$result" '.rows != [] and all(.rows[]; .cpu_ns > 1000 and .cpu_ns < 1e7 and .blocks >= 3)'
    (($(cat mine.* | wc -l) > 2000))

    result=$(compare_json --spin ttas --duration 1s -- "${ONE[@]}")
    assert_json "$result" '.rows[1] | .result == "not exercised" and .spin_runs == 0'
    result=$(compare_json --spin ttas -- "${PGBENCH[@]}" -c 8 -T 2 -f "$(hot_script spinlock 20000)")
    assert_json "$result" '.complete and .rows != [] and all(.rows[]; .spin_runs > 0 and .wait_ns > 0)'
}

# bats test_tags=slow
@test "pgbench's -d is a database from version 17 on, and a flag before" {
    probe_cluster
    sql 'CREATE DATABASE inventory' 'CREATE DATABASE test'
    local version load
    for version in 13 16 17 18; do
        load=("$SERVERS/$version/bin/pgbench" -n -f one.sql)
        [[ -x ${load[0]} ]] || skip "needs PostgreSQL $version"
        if ((version < 17)); then
            assert_refused 'never on your server' pg_lockscope compare --throwaway -- \
                "${load[@]}" -dh "$PGHOST"
        else
            load+=("-d$( ((version == 17)) && echo inventory || echo test)")
            assert_json "$(compare_json --duration 1s -- "${load[@]}")" \
                '.complete and .rows != [] and all(.rows[]; .transactions > 0)'
        fi
    done
}

# bats test_tags=slow
@test "with no load given, the server's own count of transactions is used" {
    probe_cluster
    echo 'SELECT count(*) FROM pg_am' >table.sql
    background pgbench -n -f table.sql -c 4 -R 300 -T 100 >/dev/null
    local result
    result=$(PGHOST='' compare_json --spin stock,stock --duration 15s)
    assert_json "$result" '.throughput_source == "server" and .rows != [] and all(.rows[]; .p99_ns == null)'
    assert_within 25 "$(jq '.rows[0].tps' <<<"$result")" 300
    assert_within 25 "$(jq '.rows[1].tps' <<<"$result")" 300
}

@test "a connection or a load that leads to another server is noticed" {
    probe_cluster
    local chosen=$PGDATA
    probe_cluster
    refute compare_json -D "$chosen"
    grep 'is not the server with pid' compare.log
    PGPORT=5432 refute compare_json -D "$chosen" --duration 1s -- "${ONE[@]}"
    grep 'some other server' compare.log
}

@test "Ctrl-C shows what there is, and after SIGKILL the earlier strategy returns" {
    probe_cluster --spin tas
    compare_start --spin ttas --slice 20ms --duration 10s -- "${ONE[@]}"
    wait_until spin_is ttas
    assert_refused 'another comparison' pg_lockscope compare
    sleep 1.5
    kill -INT -- "-$COMPARE"
    wait "$COMPARE"
    grep 'was interrupted' compare.out
    grep -E '^ttas +[0-9,]+ +[0-9.]+x \[' compare.out
    spin_is tas
    nothing_is_left

    compare_start --spin ttas -- sh -c "sleep 100 & exec tail -f /dev/null $TMPDIR"
    wait_until spin_is stock
    kill -KILL -- "-$COMPARE"
    wait_until spin_is tas
    wait_until nothing_is_left
    assert_server_unharmed
}

# bats test_tags=slow
@test "a load that fails, ends early or skips is reported" {
    probe_cluster
    echo 'SELECT nonsense' >wrong.sql
    refute compare_json -- pgbench -n -f wrong.sql
    grep 'the load failed.*nonsense' compare.log
    refute compare_json -- true
    grep 'the load ended before' compare.log
    assert_json "$(compare_json --duration 3s -- "${ONE[@]}" -T 1)" '.notes | any(test("ended early"))'
    echo 'SELECT pg_sleep(0.005)' >nap.sql
    assert_json "$(compare_json --duration 1s -- pgbench -n -f nap.sql -R 2000 -L 10)" \
        '.rows != [] and all(.rows[]; .skipped > .transactions and .tps < 250)'
}

# bats test_tags=slow
@test "settings are compared over restarts of a cluster that then is gone" {
    cat >nap.sql <<'END'
SELECT pg_sleep(CASE current_setting('work_mem') WHEN '1MB' THEN 0.001 ELSE 0.03 END)
END
    pg_lockscope compare "${THROWAWAY[@]}" --spin stock --setting 'Work-Mem=1m, 2MB' --restarts 3 \
        --duration 1.5s --init one.sql -o result.csv -- pgbench -n -c 4 -f nap.sql >text 2>compare.log
    grep -E '^work_mem=2MB +stock +[0-9.]+ +0\.[0-4]' text
    assert_match "$(<result.csv)" $'^setting,clients,strategy,result,tps,.*\nwork_mem=1MB,4,stock,baseline,[0-9]'
    assert_equal "$(grep -c 'round . of 3' compare.log)" 6
    nothing_is_left
}

# bats test_tags=slow
@test "a throwaway cluster goes after SIGKILL, and when its settings are wrong" {
    compare_start "${THROWAWAY[@]}" --init one.sql --clients 1,2 -- "${ONE[@]}" -c '{clients}'
    wait_until grep -q '1 client' compare.log
    pgrep -f "$TMPDIR.*/cluster"
    kill -KILL -- "-$COMPARE"
    wait_until nothing_is_left

    assert_refused 'wal_buffers.*plenty' \
        pg_lockscope compare "${THROWAWAY[@]}" --setting wal_buffers=1MB,plenty -- pgbench
    nothing_is_left
}

@test "a chart is well-formed whatever a setting is called" {
    pg_lockscope compare "${THROWAWAY[@]}" --setting "my.label=<a>,b&'c" --restarts 3 --clients 1,2 \
        --duration 400ms --init one.sql --format svg -- "${ONE[@]}" -c '{clients}' >chart.svg 2>compare.log
    xmllint --noout chart.svg
    grep -F 'Transactions a second, with my.label=&lt;a&gt;' chart.svg
    refute grep -iwE 'nan|inf' chart.svg
}

@test "what makes no sense is refused before anything runs" {
    local compare=(pg_lockscope compare)
    assert_refused 'choose from' "${compare[@]}" --spin ttas,hint
    assert_refused 'nothing to compare' "${compare[@]}" --spin stock
    assert_refused 'go together' "${compare[@]}" --clients 1,2 -- pgbench
    assert_refused 'go together' "${compare[@]}" -- pgbench -c '{clients}'
    assert_refused 'whole number' "${compare[@]}" --clients 1,0 -- pgbench -c '{clients}'
    assert_refused 'at least 15s' "${compare[@]}" --duration 5s
    assert_refused 'never on your server' "${compare[@]}" --setting fsync=on,off -D . -- pgbench
    assert_refused 'never on your server' "${compare[@]}" --throwaway -- pgbench -h "$PWD"
    assert_refused 'no traffic' "${compare[@]}" --throwaway
    assert_refused 'not a setting' "${compare[@]}" --setting wal_buffers -- pgbench
    assert_refused 'already exists' "${compare[@]}" -o one.sql --format csv
    assert_refused 'not a format' "${compare[@]}" -o chart.png
}

# bats test_tags=slow
@test "the examples run" {
    local examples=$SOURCE/examples quick=("${THROWAWAY[@]}" --duration 500ms)
    CHARTS=$PWD CLIENTS=1,4 "$examples/spinlock_scaling/run.sh" "${quick[@]}" >spin.log 2>&1
    assert_equal "$(grep -cE '^CLIENTS +stock +tas +tas-hint +ttas +ttas-hint' spin.log)" 2
    xmllint --noout select_only.svg pgss_spinlock.svg

    CLIENTS=8 "$examples/lwlock_variants/run.sh" "${quick[@]}" --scale 1 >lwlock.log 2>&1
    grep -E '^ttas-hint +[0-9]' lwlock.log

    CLIENTS=4 "$examples/write_settings/run.sh" "${quick[@]}" --restarts 3 \
        --scale 1 >write.log 2>&1
    grep -E '^wal_buffers=16MB shared_buffers=256MB +adaptive' write.log

    "$examples/partition_planning/run.sh" 1 >planning.log 2>&1 3>&-
    assert_equal "$(grep -c '^Time lost' planning.log)" 2
}
