# shellcheck shell=bash
# Throwaway clusters, for tests, benchmarks and examples. Call scratch_open first.

# shellcheck source=tests/lib/scratch.sh
source "${BASH_SOURCE[0]%/*}/scratch.sh"

# cluster_create [VERSION [DATA]]: a new, stopped cluster, which becomes the current one. It is fresh
# from initdb, or else a copy of DATA.
cluster_create() {
    local version=${1:-${SERVER_VERSION:-$(default_version)}}
    local template=$SCRATCH/template-$version cluster
    if [[ ! -d $template ]]; then
        cluster=$(scratch_directory)
        as_server "$SERVERS/$version/bin/initdb" -D "$cluster/data" -U postgres -A trust \
            --no-locale -E UTF8 --no-sync >/dev/null || return
        mv "$cluster/data" "$template"
    fi
    cluster=$(scratch_directory "${TEST_DIRECTORY:-}")
    # The socket trusts whoever reaches it.
    chmod 700 "$cluster"
    cp -a "${2:-$template}" "$cluster/data"
    if [[ ${EMULATED_CPU:-} ]]; then write_emulator "$cluster" "$version"; fi
    cluster_use "$cluster"
    cluster_configure "listen_addresses = ''" "unix_socket_directories = '$cluster'" "fsync = off"
}

# write_emulator CLUSTER VERSION: its server becomes that of $EMULATED_CPU, with that CPU's library.
write_emulator() {
    local root
    root=$(emulated_root "$EMULATED_CPU")
    cat >"$1/emulator" <<EOF
#!/bin/sh
exec env -u LD_PRELOAD qemu-$EMULATED_ARCH -L $root \\
    \${LD_PRELOAD:+-E LD_PRELOAD=$INSTALLED/extensions/$EMULATED_CPU/libpg_lockscope.so} \\
    $root/usr/lib/postgresql/$2/bin/postgres "\$@"
EOF
    chmod +x "$1/emulator"
    ln -s emulator "$1/postgres"
}

# cluster_use DIRECTORY: returns to an earlier $CLUSTER. psql, pgbench and pg_lockscope follow.
cluster_use() {
    CLUSTER=$1
    export PGDATA=$CLUSTER/data PGHOST=$CLUSTER PGUSER=postgres PGDATABASE=postgres
    SERVER_LOG=$CLUSTER/log
    SERVER_VERSION=$(<"$PGDATA/PG_VERSION")
    SERVER_BIN=$(realpath "$SERVERS/$SERVER_VERSION/bin")
    POSTGRES=$SERVER_BIN/postgres
    if [[ -L $CLUSTER/postgres ]]; then POSTGRES=$(realpath "$CLUSTER/postgres"); fi
    # Only PostgreSQL's own programs: conda's bin/ also has an openssl and a tput.
    if [[ ! -d $CLUSTER/bin ]]; then
        mkdir "$CLUSTER/bin"
        ln -s "$SERVER_BIN"/{psql,pgbench,pg_ctl} "$CLUSTER/bin/"
    fi
    PATH=$CLUSTER/bin:$PATH
}

# cluster_configure LINE...
cluster_configure() {
    printf '%s\n' "$@" >>"$PGDATA/postgresql.conf"
}

# Makes $POSTGRES a private copy, because a uprobe reaches every process that runs the same file.
cluster_copy_binary() {
    local root=$CLUSTER/copy directory
    install -D "$POSTGRES" "$root$POSTGRES"
    # The server looks for these relative to itself.
    for directory in $("$SERVER_BIN/pg_config" --sharedir --pkglibdir); do
        mkdir -p "$root${directory%/*}"
        ln -s "$directory" "$root$directory"
    done
    ln -s "$root$POSTGRES" "$CLUSTER/postgres"
    cluster_use "$CLUSTER"
}

# cluster_start_with [PREFIX...]: runs `PREFIX pg_ctl start`. With no prefix the server is stock.
cluster_start_with() {
    as_server "$@" "$SERVER_BIN/pg_ctl" start -s -p "$POSTGRES" -l "$SERVER_LOG" 3>&- 4>&- || {
        cat "$SERVER_LOG" >&2
        return 1
    }
}

# cluster_start [OPTION of `pg_lockscope run`...]
cluster_start() {
    cluster_start_with pg_lockscope run "$@" --
}

cluster_stop() {
    as_server "$SERVER_BIN/pg_ctl" stop -s -m fast
}

postmaster_pid() {
    head -n 1 "$PGDATA/postmaster.pid"
}

# Prints bare values, separated by spaces.
PSQL=(psql -X -q -A -t -F ' ' -v ON_ERROR_STOP=1)

# sql STATEMENT...: in one session.
sql() {
    "${PSQL[@]}" "${@/#/--command=}"
}

# extension_create SQL_FILE [LIBRARY]: runs NAME.sql, in which :'library' is the built NAME.so.
extension_create() {
    local built
    built=$INSTALLED/extensions/${EMULATED_CPU:-$SERVER_VERSION}/$(basename "$1" .sql).so
    "${PSQL[@]}" -v library="${2:-$built}" -f - <"$1"
}

WORKLOADS=$SOURCE/examples/workloads

# workload_configure NAME: before the cluster starts.
workload_configure() {
    local settings=$WORKLOADS/$1/postgresql.conf
    if [[ -f $settings ]]; then cluster_configure "$(<"$settings")"; fi
}

# workload_prepare NAME: after it has started.
workload_prepare() {
    "${PSQL[@]}" -f "$WORKLOADS/$1/setup.sql" >/dev/null
}

# workload_cluster NAME: a new server, running with the library and ready for that workload.
workload_cluster() {
    cluster_create
    workload_configure "$1"
    cluster_start
    workload_prepare "$1"
}
