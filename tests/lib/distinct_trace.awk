# The script of distinct_trace, in synthetic.bash.

function is_distinct(kind) {
    return index(kinds, " " kind " ")
}

# Each of these returns the id for wait number n, and defines it unless it is among the fixed ones.
function stack(kind, first_frames, n,    frames) {
    if (n == HEAVY || !is_distinct(kind))
        return (kind == "stack" ? 1 : 3) + (n == HEAVY)
    for (frames = first_frames; n > 0; n = int(n / 10))
        frames = frames "," (10 + n % 10)
    print "stack id=" (5 + stacks % IDS) " truncated=0 frames=[" frames outer_frames "]"
    return 5 + stacks++ % IDS
}

function query(kind, n) {
    if (n == HEAVY || !is_distinct(kind))
        return (kind == "query" ? 1 : 3) + (n == HEAVY)
    print "query id=" (5 + queries % IDS) " text=" kind "_" n padding
    return 5 + queries++ % IDS
}

function define_target(id, key) {
    print "target id=" id " address=4096 partitions=16 instance='partition 3' object='advisory " key \
        "' database=0 relation=0 is_file=0 fork=0 block=4294967295"
    return id
}

function target(n) {
    return n == HEAVY || !is_distinct("object") ? 1 + (n == HEAVY) : define_target(3 + n % 16000, n)
}

function context(lock, pid, stack_id, query_id, target_id) {
    print "context id=" (1 + contexts % 65536) " lock=" lock " mode=0 stack=" stack_id " pid=" pid \
        " target=" target_id " query=" query_id " query_id=0 database=0 backend_type=client strategy=stock"
    return 1 + contexts++ % 65536
}

function progress(time, final) {
    printf "progress time_ns=%.0f lost_waits=0 lost_wait_ns=0 untracked_processes=0 final=%d", time, final
    printf " lost_releases=0 settled_ns=%.0f open_since_ns=%.0f\n", time, is_distinct("stuck") ? 0 : time
}

BEGIN {
    HEAVY = -1
    IDS = 500000
    while (length(padding) < bytes - 20)
        padding = padding "x"
    print begin
    print "lock id=1 kind=0 name=LockManager"
    print "module id=1 path=/usr/bin/postgres build_id=ab"
    split("LWLockAcquire wait_site LWLockRelease hold_site heavy_waiter heavy_holder outer", names)
    for (id = 1; id < 20; id++)
        print "frame id=" id " module=1 offset=" id " function=" (id in names ? names[id] : "step_" id)
    for (id = 0; id < 22; id++)
        outer_frames = outer_frames ",7"
    print "stack id=1 truncated=0 frames=[1,2]\nstack id=3 truncated=0 frames=[3,4]"
    print "query id=1 text=usual_query\nquery id=3 text=usual_holder_query"
    define_target(1, "usual")
    define_target(2, "heavy")

    for (i = 1; i <= waits; i++) {
        n = i > waits * 0.8 && i % 2 ? HEAVY : i
        if (n == HEAVY && !has_heavy++) {
            print "stack id=2 truncated=0 frames=[1,2,5]\nstack id=4 truncated=0 frames=[3,4,6]"
            print "query id=2 text=heavy_query\nquery id=4 text=heavy_holder_query"
        }
        waiter = context(1, 41, stack("stack", "1,2", n), query("query", n), target(n))
        holder = context(0, 42, stack("holder_stack", "3,4", n), query("holder_query", n), 0)
        printf "queued_wait context=%d start_ns=%.0f wait_ns=1000 sleep_ns=1000", waiter, 2000 * i
        print " woken_ns=0 last_woken_ns=0 beaten=0"
        printf "release context=%d address=4096 time_ns=%.0f\n", holder, 2000 * i + 1000
        if (i % 1000 == 0)
            progress(2000 * i + 1500, 0)
    }
    printf "totals lock=1 waits=%d wait_ns=%.0f acquisitions=0 hold_ns=0\n", waits, 1000 * waits
    progress(2000 * i, 1)
}
