# shellcheck shell=bash
# A scratch directory with the product installed in it, and the processes started for it.

SOURCE=$(realpath "${BASH_SOURCE[0]%/*}/../..")
# shellcheck source=scripts/servers.sh
source "$SOURCE/scripts/servers.sh"

# The prefix of a command that runs as the server's user. PostgreSQL refuses to run as root.
if ((EUID == 0)); then
    SERVER_USER=nobody
    AS_SERVER=(setpriv --reuid "$SERVER_USER" --regid "$(id -g "$SERVER_USER")" --clear-groups)
else
    SERVER_USER=$(id -un)
    AS_SERVER=(env)
fi

as_server() {
    "${AS_SERVER[@]}" "$@"
}

# Call once per script, with BUILD set. Enters $SCRATCH and puts pg_lockscope on PATH. However the
# script ends, its servers and background jobs are stopped and the directory is removed.
scratch_open() {
    BUILD=$(realpath "${BUILD:?must name the build directory}")
    claim_server_cache
    umask 022
    # Nothing in the caller's environment may lead to a real server, or change ours.
    local name
    for name in "${!PG@}"; do
        [[ $name =~ ^PG_(VERSIONS|LOCKSCOPE_SERVERS)$ ]] || unset "$name"
    done

    # /var/tmp is on a disk, which a workload that waits for fsync needs.
    SCRATCH=$(mktemp -d /var/tmp/pg_lockscope-scratch-XXXXXX)
    trap scratch_close EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
    chmod 755 "$SCRATCH"

    # The server's user may be unable to read the checkout.
    INSTALLED=$SCRATCH/installed
    MAKEFLAGS='' make -s -C "$SOURCE" install BUILD="$BUILD" PREFIX="$INSTALLED" DESTDIR= || exit
    [[ ! -d $BUILD/extensions ]] || cp -r "$BUILD/extensions" "$INSTALLED/"
    chmod -R a+rX "$INSTALLED"
    export BUILD SCRATCH INSTALLED LIBRARY=$INSTALLED/lib/libpg_lockscope.so
    PATH=$INSTALLED/bin:$PATH
    cd "$SCRATCH" || exit
}

scratch_close() {
    trap '' HUP INT TERM
    scratch_remove "$SCRATCH"
}

# Prints the name of a new directory that both we and the server's user can write to.
scratch_directory() {
    local directory
    directory=$(mktemp -d "${1:-$SCRATCH}/XXXXXX")
    chown "$SERVER_USER" "$directory"
    chmod 755 "$directory"
    echo "$directory"
}

# scratch_remove DIRECTORY: first ends this shell's background jobs and the servers in there.
scratch_remove() {
    local pid pid_file
    for pid in "${BACKGROUND_PIDS[@]}"; do
        if is_child "$pid"; then end_process TERM "$pid"; fi
    done
    while read -r pid_file; do
        pid=$(head -n 1 "$pid_file")
        # The file of a crashed server may name someone else's process by now.
        if [[ /proc/$pid/cwd -ef ${pid_file%/*} ]]; then end_process QUIT "$pid"; fi
    done < <(find "$1" -name postmaster.pid 2>/dev/null)
    cd / && rm -rf "$1"
}

# background COMMAND...: like `COMMAND &`, so $! is its pid, but ended at clean-up. COMMAND is a
# program, not a function. It gets none of the descriptors that bats waits on.
BACKGROUND_PIDS=()
background() {
    "$@" 3>&- 4>&- &
    BACKGROUND_PIDS+=("$!")
}

is_child() {
    grep -qs "^PPid:.$BASHPID$" "/proc/$1/status"
}

has_ended() {
    ! grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

# end_process SIGNAL PID
end_process() {
    kill "-$1" "$2" 2>/dev/null || return 0
    wait_until has_ended "$2" || kill -KILL "$2" || true
}

# wait_until COMMAND...: fails if COMMAND has not succeeded within 30 seconds.
wait_until() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "timed out waiting for: $*" >&2
            return 1
        fi
        sleep 0.03
    done
}
