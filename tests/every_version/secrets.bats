#!/usr/bin/env bats
# Neither a quoting mistake nor a query id gives a value away, and sound statements stay readable.

load ../lib/test

setup() {
    test_setup
    cluster_create
    cluster_configure 'autovacuum = off'
    ((SERVER_VERSION < 14)) || cluster_configure 'compute_query_id = on'
    cluster_start
    probe_create
    extension_create "$SOURCE/tests/extension/probe_stage.sql" \
        "$INSTALLED/extensions/$SERVER_VERSION/lock_probe.so"
    sql 'CREATE TABLE note (author text, "Body" text)' 'CREATE ROLE bob'
    record_start trace
}

# behind_holder COMMAND...: it waits once, and may fail. The first number that it prints is its pid.
behind_holder() {
    background "${PSQL[@]}" -c "SELECT probe_hold('exclusive', 20)" >/dev/null
    local holder=$!
    "$@" >session.out 2>>session.log || true
    wait "$holder"
    awk '/^[0-9]/ { print $1; exit }' session.out >>pids
}

# wait_at STAGE COMMAND of psql...
wait_at() {
    local commands=("SELECT probe_pid(), probe_wait_at('$1')" "${@:2}")
    behind_holder sql "${commands[@]}"
}

# extended_wait_at STAGE STATEMENT: through Parse, Bind and Execute.
extended_wait_at() {
    printf '%s\n' "SELECT probe_pid() AS pid, probe_wait_at('$1') \\gset" '\shell echo :pid' \
        "$2" >script.sql
    behind_holder pgbench -n -M extended -t 1 -f script.sql
}

# waits FILTER: its result for the wait of each of those sessions, in order.
waits() {
    report_json trace pid,lock,query,query_id | jq -r --slurpfile pids pids \
        "\$pids[] as \$pid | .rows[] | select(.pid == \$pid and .lock == \"lock_probe\") | $1"
}

@test "a mistyped statement shows only its opening, at whichever stage it waits" {
    wait_at abort "insert into note values ('O'Brien', 'hush')"
    wait_at abort "insert into note values ('rock' and hush 'roll')"
    wait_at abort "insert into note values ('the Smiths', hush', 'the Browns', hush')"
    wait_at abort "alter role bob password 'it's hush'"
    wait_at abort "insert into note values (‘hush’)"
    wait_at abort 'create subscription s connection "password=hush" publication p'
    wait_at abort 'select 1; update note set author = hush'
    wait_at abort "insert into note values ('a', hush, '$(printf '%5000s' '')')'"
    extended_wait_at abort 'update note set author = "hush"'
    wait_at start "\\! psql -Xqc 'ALTER ROLE bob LOGIN'" "select 'a', hush, 'b' 'c'"
    wait_at analysis 'select 1; update note set author = "hush"'
    record_stop

    refute grep -rai hush trace
    assert_equal "$(waits .query)" 'insert into note values (?...
insert into note values (?...
insert into note values (?...
alter role bob password ?...
insert into note values (?...
create subscription s connection ?...
select ?...
insert into note values (?...
update note set...
select ?...
select ?; update note set author = ?'
}

@test "a sound statement shows all but its literals" {
    local update="UPDATE note SET author = \"Body\" WHERE author = 'hush'OR false"
    wait_at commit "$update"
    extended_wait_at commit "$update"
    wait_at analysis "SELECT 'hush' word, \"Body\" FROM note"
    wait_at abort "SELECT 1 / (random() * 0)::int, 'hush' FROM pg_class"
    wait_at commit "ALTER ROLE bob PASSWORD 'hush' LOGIN"
    record_stop

    assert_equal "$(waits .query)" 'UPDATE note SET author = "Body" WHERE author = ?OR ?
UPDATE note SET author = "Body" WHERE author = ?OR ?
SELECT ? word, "Body" FROM note
SELECT ? / (random() * ?)::int, ? FROM pg_class
ALTER ROLE bob PASSWORD ? LOGIN'
}

@test "no query id depends on a hidden literal, and the others stay" {
    ((SERVER_VERSION >= 14)) || return 0
    local alter="ALTER ROLE bob PASSWORD 'hush'" long
    long="INSERT INTO note VALUES ('$(printf '%5000s' '')')"
    sql "CREATE FUNCTION change() RETURNS void LANGUAGE plpgsql AS \$\$ BEGIN
        SET LOCAL compute_query_id = on; $alter; END \$\$"
    local parallel=force_parallel_mode
    ((SERVER_VERSION < 16)) || parallel=debug_parallel_query

    wait_at commit "$alter"
    extended_wait_at commit "$alter"
    wait_at commit "SELECT 1; $alter"
    wait_at commit "$long; $alter"
    wait_at commit "DO \$\$ BEGIN $alter; END \$\$"
    wait_at commit "SELECT 'hush' AS word INTO copied"
    # The outer statement has no id, so the server reports the nested one's.
    PGOPTIONS='-c compute_query_id=off' wait_at commit 'SELECT change()'
    PGOPTIONS="-c $parallel=on" behind_holder sql \
        "DO \$\$ BEGIN PERFORM probe_wait('exclusive'); /* hush */ END \$\$"

    wait_at commit "INSERT INTO note VALUES ('hush')"
    extended_wait_at commit "INSERT INTO note VALUES ('hush')"
    wait_at commit "$long"
    wait_at commit "SELECT 1; INSERT INTO note VALUES ('hush')"
    wait_at commit 'SELECT change()'
    wait_at commit 'TRUNCATE note'
    record_stop

    assert_equal "$(waits '.query_id != null' | uniq -c | xargs)" '7 false 6 true'
    assert_json "$(report_json trace lock,backend_type,query_id)" '[.rows[] |
        select(.lock == "lock_probe" and .backend_type == "parallel worker").query_id] == [null]'
}
