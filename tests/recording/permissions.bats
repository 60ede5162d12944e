#!/usr/bin/env bats
# What other users cannot do, and what the server's user cannot make root do.

load ../lib/test

STRANGER=(setpriv --reuid 54321 --regid 54321 --clear-groups)

setup() {
    test_setup
    needs_root
}

# impostor_start ARGUMENT PREFIX...: a process called postgres, with `-D ARGUMENT`.
impostor_start() {
    [[ -e postgres ]] || cp "$(command -v tail)" postgres
    background "${@:2}" ./postgres -f -- /dev/null -D "$1" &>/dev/null
    IMPOSTOR=$!
    wait_until grep -qx postgres "/proc/$IMPOSTOR/comm"
}

# assert_private OWNER PATH...
assert_private() {
    assert_no_output find "${@:2}" ! -user "$1" -o -perm /077
}

@test "another user can neither read the segment, nor change a strategy, nor read a trace" {
    probe_cluster
    chmod 777 .
    local selector segment
    for selector in --pgdata="$PGDATA" --pid="$(postmaster_pid)"; do
        local command=("${STRANGER[@]}" pg_lockscope)
        assert_refused 'hint: .*root' "${command[@]}" status "$selector"
        assert_refused 'hint: .*root' "${command[@]}" top "$selector"
        assert_refused 'hint: .*root' "${command[@]}" set "$selector" --spin tas
        assert_refused 'hint: .*root' "${command[@]}" record "$selector" -o trace --duration 1s
    done
    assert_json "$(status_json)" '.spin == "stock"'
    segment=$(segment_file)
    assert_equal "$(stat -Lc '%a %U' "$segment")" "600 $SERVER_USER"
    refute "${STRANGER[@]}" head -c 8 "$segment"

    umask 0
    record_start trace "${AS_SERVER[@]}"
    contend exclusive exclusive 50
    record_stop
    assert_equal "$(stat -c %a trace) $(find trace -printf '%u\n' | sort -u)" "700 $SERVER_USER"
    assert_refused 'no permission' "${STRANGER[@]}" pg_lockscope report trace

    # Root follows that user's links only to what is theirs.
    pg_lockscope report -o report.html
    pg_lockscope diff trace trace -o diff.json
    assert_private root report.html diff.json
    cp -r trace roots
    as_server ln -sfn roots .pg_lockscope-last
    assert_refused "another user's link" pg_lockscope report
    as_server ln -sf ../roots/names.json trace/names.json
    assert_refused "another user's link" pg_lockscope report trace
}

@test "root takes no other process for the server" {
    cluster_create
    impostor_start "$PGDATA" "${STRANGER[@]}"
    assert_refused "pid $IMPOSTOR was started" pg_lockscope set --spin tas
    cluster_start
    assert_json "$(status_json)" ".pid == $(postmaster_pid)"

    # As a set-user-id program is at its start, and once it has made itself root.
    impostor_start none setpriv --ruid 54321
    assert_refused 'not the pid' pg_lockscope attach --pid "$IMPOSTOR"
    mv postgres program
    ln -s program postgres
    impostor_start none
    assert_refused 'not the pid' pg_lockscope attach --pid "$IMPOSTOR"
}

@test "a process title cannot write to root's terminal" {
    needs_pid_namespace
    cp "$(command -v tail)" postgres
    # shellcheck disable=SC2016 # for the inner shell
    refute in_pid_namespace sh -c 'for each in 1 2; do ./postgres -f /dev/null "$0" 2>/dev/null &
        until grep -qx postgres /proc/$!/comm; do :; done; done; pg_lockscope status' \
        $'\e]0;title\a\nhint: forged' 2>refusal.log
    grep -F '?]0;title? hint: forged' refusal.log
}

@test "attach leaves alone a child that has other rights than the server's user" {
    needs_attach
    cluster_create
    # attach looks only at children that have the postmaster's name.
    cp "$(command -v tail)" postgres
    # shellcheck disable=SC2016 # for the inner shell
    background sh -c './postgres -f -s 0.1 --pid $$ /dev/null & exec "$@"' - \
        "${AS_SERVER[@]}" "$POSTGRES" 2>"$SERVER_LOG"
    wait_until sql 'SELECT 1' 2>/dev/null
    assert_match "$(pg_lockscope attach)" " ./postgres \(it does not run with the privileges of the server's user\)"
}

# pid_file_says PORT DIRECTORY ADDRESS
pid_file_says() {
    as_server sed -i -e "4c$1" -e "5s|.*|$2|" -e "6s|.*|$3|" "$PGDATA/postmaster.pid"
}

@test "postmaster.pid cannot lead root's connections, or its load, to another server" {
    local bait bait_log port
    read -r port _ < <(free_ports)
    cluster_create
    cluster_configure 'log_connections = on' "listen_addresses = '127.0.0.1'" "port = $port"
    chown -R 54321 "$CLUSTER"
    "${STRANGER[@]}" pg_ctl start -s -p "$POSTGRES" -l "$SERVER_LOG" 3>&- 4>&-
    chmod 755 "$CLUSTER"
    bait=$CLUSTER bait_log=$SERVER_LOG
    cluster_create
    cluster_start
    local compare=(env -u PGHOST pg_lockscope compare --spin 'stock,tas' -- touch loaded)

    pid_file_says "$port" "$bait" ''
    assert_refused 'is not the server' "${compare[@]}"
    pid_file_says "$port" '' 127.0.0.1
    assert_refused 'is not the server' "${compare[@]}"
    as_server ln -s "$bait/.s.PGSQL.$port" "$CLUSTER/.s.PGSQL.1"
    pid_file_says 1 "$CLUSTER" ''
    assert_refused 'is not the server' "${compare[@]}"
    refute grep 'connection auth' "$bait_log"

    # Nor is it read with root's groups, or through a link.
    compare=("${compare[@]:3}")
    pid_file_says 5432 "$CLUSTER" ''
    cp "$PGDATA/postmaster.pid" true.pid
    chown 0:54321 "$PGDATA/postmaster.pid"
    chmod 640 "$PGDATA/postmaster.pid"
    assert_refused 'cannot tell where' setpriv --groups 54321 "${compare[@]}"
    as_server ln -sf "$PWD/true.pid" "$PGDATA/postmaster.pid"
    assert_refused 'cannot tell where' "${compare[@]}"
    [[ ! -e loaded ]]
}

@test "root finds a server that listens only on TCP, and its results are private" {
    local port
    read -r port _ < <(free_ports)
    cluster_create
    cluster_configure "unix_socket_directories = ''" "listen_addresses = '127.0.0.1'" "port = $port"
    cluster_start
    echo 'SELECT 1' >one.sql
    umask 0
    env -u PGHOST pg_lockscope compare --spin stock,tas --slice 20ms --duration 400ms -o result.json \
        -- "${PGBENCH[@]}" -c 2 -f one.sql 2>compare.log
    assert_private root result.json
}

baits() {
    find . \( -path '*/roots*' -o -path ./theirs \) -printf '%i %u %m %s\n' | sort
}

@test "root takes its trace back, untouched by what the server's user has put in it" {
    cluster_create
    cluster_start
    cp "$INSTALLED/extensions/$SERVER_VERSION/lock_probe.so" .
    probe_create "$PWD/lock_probe.so"
    mkdir -m 700 private
    cd private
    RECORD_OPTION=--last=10s record_start trace
    contend exclusive exclusive 50
    local supervisor lent=trace/recording
    supervisor=$(pgrep -P "$RECORDER" lockscope-super)
    assert_equal "$(ps -o user= -s "$supervisor" | sort -u)" "$SERVER_USER"

    # That user gets in through a helper's descriptor, and can move here what they cannot enter.
    mkdir -p "$lent"/{archives/{theirs,roots},open}
    touch roots theirs "$lent/archives/roots/names.json" "$lent/archives/roots/theirs" "$lent/open/file"
    ln -s "$PWD/roots" "$lent/names.json.new"
    ln -s "$PWD" "$lent/archives/link"
    ln theirs "$lent/hard"
    mkfifo "$lent/open/pipe"
    chown -h "$SERVER_USER" theirs "$lent"/{*,open/*,archives/{link,theirs,roots/theirs}}
    chmod 6777 "$lent"/open{,/file}
    baits >../before

    as_server kill -STOP "$supervisor"
    record_stop
    assert_equal "$(baits)" "$(<../before)"
    [[ ! -e names.json ]]
    rm -r trace/archives/roots
    assert_no_output find trace ! -type d ! -type f -o -name hard
    assert_private root trace
    assert_json "$(report_json trace/snapshot-0001 site,database)" \
        'any(.rows[]; .site == "wait_exclusive" and .database == "postgres")'

    # A file that stacks point into has become a pipe.
    cd "$TEST_DIRECTORY"
    rm lock_probe.so
    mkfifo -m 666 lock_probe.so
    background sh -c ': >lock_probe.so'
    wait_until grep -qE 'fifo_open|wait_for_partner' "/proc/$!/wchan"
    pg_lockscope top --interval 100ms >top.log
    refute has_ended $!
}
