#!/usr/bin/env bats
# Installing, packaging, upgrading, and the demo. tests/fresh/ does it again on new systems.

load ../lib/test

make_here() {
    MAKEFLAGS='' make -s -C "$SOURCE" BUILD="$BUILD" "$@"
}

use_prefix() {
    PATH=$PWD/$1/bin:$PATH
}

files_in() {
    (cd "$1" && find . ! -type d | sort)
}

# Every process of a demo has its TMPDIR in its command line or its environment.
demo_is_gone() {
    [[ ! $(ls -A tmp) ]] && ! grep -qsF "$PWD/tmp/" /proc/[0-9]*/{cmdline,environ}
}

demo_setup() {
    mkdir -m 1777 tmp
    DEMO=(env "TMPDIR=$PWD/tmp" pg_lockscope demo --bindir "$SERVERS/$SERVER_VERSION/bin")
}

@test "install fills DESTDIR and PREFIX for all to read, and uninstall takes only that" {
    local root="$PWD/a stage"
    mkdir -p "$root/opt/x/lib"
    touch "$root/opt/x/lib/theirs"
    umask 077
    make_here install DESTDIR="$root" PREFIX=/opt/x
    (cd "$root/opt/x" && ls bin/pg_lockscope lib/libpg_lockscope.so share/man/man1/pg_lockscope.1 \
        share/bash-completion/completions/pg_lockscope share/pg_lockscope/workloads/wal_write/load.sql \
        share/doc/pg-lockscope/{LICENSE,CHANGELOG.md,docs/install.md})
    assert_equal "$(find "$root" ! -perm -o=r -o -perm /go=w -o -type d ! -perm -o=x)" ""
    make_here uninstall DESTDIR="$root" PREFIX=/opt/x
    assert_equal "$(files_in "$root")" ./opt/x/lib/theirs
    assert_equal "$(find "$root" -name '*lockscope*')" ""
}

@test "the package has what install has, needs what we dlopen, and runs no script" {
    command -v dpkg-deb || skip "needs Debian or Ubuntu"
    "$SOURCE/packaging/deb.sh" 1.2.3 .
    local package=(pg-lockscope_1.2.3_*.deb)
    dpkg-deb --raw-extract "${package[0]}" unpacked
    assert_equal "$(files_in unpacked/DEBIAN | xargs)" "./control ./md5sums"
    assert_equal "$(comm -23 <(files_in "$INSTALLED" | grep -E '^./(bin|lib|share)/') \
        <(files_in unpacked/usr | sed 's/\.gz$//' | sort))" ""
    local needs
    needs=$(dpkg-deb --field "${package[0]}" Depends)
    assert_match "$needs" libunwind8
    [[ $(uname -m) != x86_64 ]] || assert_match "$needs" libcapstone
    refute grep -E 'lttng-tools|postgresql|debuginfod' <<<"$needs"
    assert_equal "$(dpkg-deb --field "${package[0]}" Recommends)" lttng-tools

    use_prefix unpacked/usr
    probe_cluster
    grep -qF "$PWD/unpacked/usr/lib/libpg_lockscope.so" "/proc/$(postmaster_pid)/maps"
    record_contention spinlock spinlock
    assert_wait_reported trace '.site == "wait_spinlock" and .stack[0] == "s_lock"'
}

# bats test_tags=slow
@test "a loaded server outlives an upgrade and a removal, and its stacks keep their names" {
    make_here install PREFIX="$PWD/usr"
    use_prefix usr
    probe_cluster
    pgbench -i -q
    background "${PGBENCH[@]}" -C -c 4 -T 120
    local load=$! in_place=$PWD/usr/lib/libpg_lockscope.so
    wait_until has_session "application_name = 'pgbench'"
    record_contention exclusive exclusive
    local before
    before=$(waiter_stack)
    assert_match "$before" '^\["LWLockAcquire","wait_'

    ln "$in_place" old.so
    strip -o new.so "$LIBRARY"
    make_here install PREFIX="$PWD/usr" LIBRARY="$PWD/new.so" --assume-old="$PWD/new.so"
    cmp new.so "$in_place"
    cmp old.so "$LIBRARY"
    record_contention exclusive exclusive
    assert_equal "$(waiter_stack)" "$before"

    make_here uninstall PREFIX="$PWD/usr"
    hash -r
    record_contention exclusive exclusive
    assert_equal "$(waiter_stack)" "$before"
    refute has_ended "$load"
    end_process TERM "$load"
    assert_balances_agree
    assert_server_unharmed
}

waiter_stack() {
    report_json trace pid,stack | jq -c "first(.rows[] | select(.pid == $WAITER_PID)).stack"
}

# bats test_tags=slow
@test "the line that run prints makes pg_ctlcluster load the library" {
    [[ -x /usr/bin/pg_ctlcluster && -d /usr/lib/postgresql/$SERVER_VERSION/bin ]] ||
        skip "needs Debian's server, installed"
    export PG_CLUSTER_CONF_ROOT=$PWD/etc
    local cluster=$SERVER_VERSION/trial
    as_server pg_createcluster "$SERVER_VERSION" trial --createclusterconf=/dev/null -p 5432 \
        -d "$PWD/data" -s "$PWD" -l "$PWD/server.log" -o listen_addresses= --locale C -- --no-sync
    refute pg_lockscope run -- pg_ctlcluster "$cluster" start 2>advice
    grep '^ *LD_PRELOAD = ' advice >>"etc/$cluster/environment"
    as_server pg_ctlcluster "$cluster" start 3>&- 4>&-
    assert_json "$(pg_lockscope status --cluster "$cluster" --format json)" .active
    as_server pg_ctlcluster "$cluster" stop
}

@test "the demo needs no checkout and no root, reports both kinds of lock, and leaves nothing" {
    mkdir clone
    cp -a "$SOURCE"/{Makefile,*.md,LICENSE,docs,examples,packaging,third_party} clone/
    MAKEFLAGS='' make -s -C clone install BUILD="$BUILD" PREFIX="$PWD/usr" --assume-old=all
    rm -rf clone
    use_prefix usr
    demo_setup
    as_server "${DEMO[@]}" --duration 2s >demo.log 3>&-
    grep 'BufferContent' demo.log
    grep '_bt_doinsert' demo.log
    grep 'pg_stat_statements' demo.log
    demo_is_gone
    assert_equal "$(find . -mindepth 1 -maxdepth 1 | sort | xargs)" "./demo.log ./tmp ./usr"
}

# bats test_tags=slow
@test "the demo runs from a private directory, takes names as typed, and can keep its trace" {
    make_here install PREFIX="$PWD/private@2"
    chmod 700 private@2
    use_prefix private@2
    demo_setup
    "${DEMO[@]}" Hot-Sequence, hot_sequence --duration 1s -o kept >demo.log 3>&-
    demo_is_gone
    assert_json "$(report_json kept query)" 'any(.rows[]; .query // "" | test("nextval"))'
}

# bats test_tags=slow
@test "Ctrl-C or a kill ends the demo under load, and leaves nothing" {
    demo_setup
    local signal demo
    for signal in INT KILL; do
        background env --default-signal=INT setsid "${DEMO[@]}" hot_sequence --duration 5m >demo.log 2>&1
        demo=$!
        wait_until pgrep -f "^[^ ]*/pgbench .*$INSTALLED/.*/hot_sequence/"
        kill "-$signal" -- "-$demo"
        refute wait "$demo"
        if [[ $signal == INT ]]; then grep interrupted demo.log; else wait_until demo_is_gone; fi
        demo_is_gone
    done
}

@test "the demo says what is wrong or missing" {
    demo_setup
    assert_refused 'not a workload.*wal_write' "${DEMO[@]}" ../nothing
    assert_refused '1s to 10min' "${DEMO[@]}" --duration 2h
    assert_refused 'already exists' "${DEMO[@]}" -o tmp
    assert_refused lttng-tools env PATH="$INSTALLED/bin" pg_lockscope demo
    mkdir bin
    assert_refused 'install PostgreSQL' "${DEMO[@]}" --bindir bin
    ln -s /bin/true bin/postgres
    ln -s /bin/true bin/initdb
    assert_refused 'no pgbench' "${DEMO[@]}" --bindir bin
    demo_is_gone
}
