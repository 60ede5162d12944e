#!/bin/bash
# package.sh prepare|boot|trial: on a new system, runs the commands of install.md under systemd.
set -euxo pipefail
# Never on a system that matters: only run.sh puts us there.
[[ $0 == /trial/* ]]
cd /srv

prepare() {
    chmod a+r ./*
    echo "127.0.0.1 localhost $(</etc/hostname)" >/etc/hosts
    apt-get install -qq --no-install-recommends systemd sudo jq procps >/dev/null
    apt-get install -qq --download-only ./pg-lockscope_1_*.deb postgresql
    # Nothing but our own unit and what it starts.
    rm -rf /{etc,lib}/systemd/system/*.target.wants
    cat >/etc/systemd/system/trial.service <<END
[Unit]
SuccessAction=exit
FailureAction=exit
[Service]
Environment=DEBIAN_FRONTEND=noninteractive
ExecStart=/trial/package.sh trial
RuntimeMaxSec=15min
StandardOutput=append:/srv/log
END
    echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/50yes
}

boot() {
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    exec /lib/systemd/systemd --unit=trial.service
}

# follow HEADING: the commands of that section.
follow() {
    sed -n "/^##* $1\$/,/^#/s/^    //p" install.md | grep . | bash -ex
}

as_postgres() {
    sudo -u postgres "$@"
}

# Also fails unless the server's own frames and the hook's have their names.
record_load() {
    pg_lockscope record --cluster 15/main --duration 3s -o "$1"
    pg_lockscope report "$1" --by stack --format json |
        jq -e 'any(.rows[].stack; .[0] == "LWLockAcquireOrWait" and .[1] == "XLogFlush")'
}

try_demo() {
    pg_lockscope demo >demo.log
    grep -m 1 _bt_doinsert demo.log
    as_postgres pg_lockscope demo wal_write --duration 2s >demo.log
    grep -m 1 XLogFlush demo.log
}

try_unit() {
    install -d -o postgres /srv/data
    as_postgres /usr/lib/postgresql/15/bin/initdb --no-sync /srv/data >/dev/null
    cat >/etc/systemd/system/postgresql-15.service <<END
[Service]
Type=notify
User=postgres
ExecStart=/usr/lib/postgresql/15/bin/postgres -D /srv/data -p 5440
Environment=LD_PRELOAD=/usr/lib/libpg_lockscope.so
MemoryDenyWriteExecute=yes
END
    systemctl start postgresql-15
    { pg_lockscope status -D /srv/data 2>&1 || true; } | grep MemoryDenyWriteExecute
    as_postgres psql -p 5440 -c 'SELECT 1'

    sed -i /LD_PRELOAD/d /etc/systemd/system/postgresql-15.service
    follow 'A systemd unit'
    pg_lockscope status -D /srv/data
    systemctl stop postgresql-15

    as_postgres env PATH="$PATH:/usr/lib/postgresql/15/bin" PGPORT=5440 \
        bash -o pipefail -c "pg_ctl -D /srv/data start && $(declare -f follow) && follow pg_ctl"
    pg_lockscope status -D /srv/data
    as_postgres /usr/lib/postgresql/15/bin/pg_ctl -D /srv/data stop
}

try_upgrade_and_removal() {
    as_postgres pgbench -i -q -s 16
    local postmaster load
    postmaster=$(head -n 1 /var/lib/postgresql/15/main/postmaster.pid)
    setpriv --reuid postgres --regid postgres --init-groups env HOME=/ pgbench -n -c 16 -T 800 &
    load=$!
    record_load before.trace
    sha256sum /usr/lib/libpg_lockscope.so >old.sum

    apt-get install -qq ./pg-lockscope_2_*.deb
    [[ $(sha256sum /usr/lib/libpg_lockscope.so) != "$(<old.sum)" ]]
    grep -m 1 'libpg_lockscope.so (deleted)' "/proc/$postmaster/maps"
    record_load after.trace
    pg_lockscope set --cluster 15/main --lwlock adaptive

    follow Removing
    [[ ! -e /usr/lib/libpg_lockscope.so ]]
    sleep 2
    kill "$load"
    wait "$load" || (($? == 143))
    [[ $(head -n 1 /var/lib/postgresql/15/main/postmaster.pid) == "$postmaster" ]]
    [[ $(as_postgres psql -Atc 'SELECT sum(abalance) = (SELECT sum(delta) FROM pgbench_history)
        FROM pgbench_accounts') == t ]]
    [[ $(</var/log/postgresql/postgresql-15-main.log) != *@(PANIC|terminated by signal)* ]]

    # With the line back, and no library.
    follow pg_ctlcluster || true
    as_postgres psql -c 'SELECT 1'
    grep -m 1 'cannot be preloaded' /var/log/postgresql/postgresql-15-main.log
}

trial() {
    systemd-tmpfiles --create --prefix=/run || true
    apt-get install -qq ./pg-lockscope_1_*.deb postgresql >/dev/null
    systemctl start postgresql@15-main
    systemctl is-active lttng-sessiond
    try_demo
    systemctl disable --now lttng-sessiond
    follow pg_ctlcluster
    pg_lockscope status --pid "$(systemctl show -P MainPID postgresql@15-main)" >/dev/null
    try_unit
    try_upgrade_and_removal
    echo 'All passed.'
}

"$1"
