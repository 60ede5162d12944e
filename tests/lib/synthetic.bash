# shellcheck shell=bash
# Traces whose every event is chosen: see programs/synthetic_trace.c.

CTF=trace/ust/uid/26/64-bit
BEGIN='begin format_version=1 recording=7 section=0 host=db1 server_version=15.4 cpus=8 time_ns=1000'
BEGIN+=' unix_time_ns=1700000000000000000 threshold_ns=2000 cache_line_bytes=64 raw_queries=0'

# raw_trace LINE...
raw_trace() {
    rm -rf trace
    printf '%s\n' "$@" | "$BUILD/tests/synthetic_trace" "$CTF"
}

# These print an event. context ID LOCK STACK [MODE [PID [TARGET [QUERY [QUERY_ID [DATABASE]]]]]]
context() {
    echo "context id=$1 lock=$2 mode=${4:-0} stack=$3 pid=${5:-41} target=${6:-0} query=${7:-0}" \
        "query_id=${8:-0} database=${9:-0} backend_type=client strategy=stock"
}

NO_BLOCK=4294967295

# target ID ADDRESS [PARTITIONS INSTANCE [OBJECT DATABASE RELATION IS_FILE FORK BLOCK]]
target() {
    echo "target id=$1 address=$2 partitions=${3:-0} instance='${4:-}' object='${5:-}'" \
        "database=${6:-0} relation=${7:-0} is_file=${8:-0} fork=${9:-0} block=${10:-$NO_BLOCK}"
}

# waited CONTEXT NS [SLEEP_NS]
waited() {
    echo "wait context=$1 start_ns=2000 wait_ns=$2 sleep_ns=${3:-0}"
}

# totals LOCK WAITS NS [ACQUISITIONS HOLD_NS]
totals() {
    echo "totals lock=$1 waits=$2 wait_ns=$3 acquisitions=${4:-0} hold_ns=${5:-0}"
}

# ending [FINAL [LOST_WAITS [UNTRACKED_PROCESSES]]]
ending() {
    echo "progress time_ns=2000001000 lost_waits=${2:-0} lost_wait_ns=$((${2:-0} * 1000))" \
        "untracked_processes=${3:-0} final=${1:-1}" lost_releases=0 settled_ns=2000001000 open_since_ns=0
}

# make_trace LINE...: a whole trace, in which context 1 is an LWLock's and 2 a spinlock's.
make_trace() {
    raw_trace "$BEGIN" \
        'lock id=1 kind=0 name=WALWrite' 'lock id=2 kind=1 name="Reserve (xlog.c:12)"' \
        'module id=1 path=/usr/bin/postgres build_id=ab' \
        'frame id=1 module=1 offset=16 function=LWLockAcquire' \
        'frame id=2 module=1 offset=32 function=XLogFlush' \
        'frame id=3 module=1 offset=255 function=' \
        'stack id=1 truncated=0 frames=[1,2,3]' "$(context 1 1 1 1)" "$(context 2 2 0 0 42)" \
        "$@" "$(ending)"
}

# distinct_trace DIRECTORY WAITS KINDS [QUERY_BYTES]: waits of 1 us for one lock, each with a value of
# its own for those of stack, query, object, holder_stack and holder_query that are among KINDS.
# In the last fifth, every second wait has the heavy values instead, which come nowhere earlier.
# Stacks have 30 frames, and ids are reused as the recorder does. With `stuck` among KINDS, an open
# wait keeps every release from being forgotten. $SECTION numbers the trace as a chunk.
distinct_trace() {
    awk -v waits="$2" -v kinds=" $3 " -v bytes="${4:-100}" -v begin="${BEGIN/section=0/section=${SECTION:-0}}" \
        -f "${BASH_SOURCE[0]%/*}/distinct_trace.awk" | "$BUILD/tests/synthetic_trace" "$1/${CTF#trace/}"
}
