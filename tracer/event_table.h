/*
 * The events of a trace; schema.h has the rules. The recorder's tracepoints, the structs and the
 * reader are all made from this table, each by defining these macros and including it:
 *
 *   EVENT(TYPE, name, required, fields)
 *   NUMBER(bits, name)   TIME(name), a point in time   TEXT(name)   IDS(name), only as the last
 * field
 *
 * Every trace has the first `required` fields. Add a field after them, and leave that number as it
 * is: in an older trace, the new field then reads as 0 or empty.
 */
/* clang-format off */

/*
 * Begins a section. `recording` is a random number that all the sections of one share, and they
 * count from 0. Waits shorter than threshold_ns that did not sleep are sampled.
 */
EVENT(BEGIN, begin, 11,
      NUMBER(32, format_version) NUMBER(64, recording) NUMBER(32, section) TEXT(host)
      TEXT(server_version) NUMBER(32, cpus) TIME(time_ns) NUMBER(64, unix_time_ns)
      NUMBER(64, threshold_ns) NUMBER(32, cache_line_bytes) NUMBER(8, raw_queries))

/*
 * Comes several times a second, and last in a section, with `final` set. The counts run from
 * `begin`: waits and releases that a full ring dropped, and processes that the library cannot see.
 * Every release before settled_ns is in the trace by now, and no queued wait that is still to come
 * began before open_since_ns.
 */
EVENT(PROGRESS, progress, 8,
      TIME(time_ns) NUMBER(64, lost_waits) NUMBER(64, lost_wait_ns) NUMBER(64, lost_releases)
      NUMBER(64, untracked_processes) TIME(settled_ns) TIME(open_since_ns) NUMBER(8, final))

/* Before each `progress`: how active processes spent their time since the last, as sampled. */
EVENT(ACTIVITY, activity, 7,
      TIME(time_ns) FOR_EACH_ACTIVITY_CLASS(ACTIVITY_FIELD))

/* A spinlock's name is "function (file:line)". */
EVENT(LOCK, lock, 3,
      NUMBER(32, id) NUMBER(8, kind) TEXT(name))

/* The build id is in hexadecimal, and empty if the file has none. */
EVENT(MODULE, module, 3,
      NUMBER(32, id) TEXT(path) TEXT(build_id))

/* The offset is an address in the module's file. Without a symbol, function is empty. */
EVENT(FRAME, frame, 4,
      NUMBER(32, id) NUMBER(32, module) NUMBER(64, offset) TEXT(function))

/*
 * Innermost first: the function that was called for the lock, then its caller, which is the site.
 * A truncated stack lacks its outer frames.
 */
EVENT(STACK, stack, 3,
      NUMBER(32, id) NUMBER(8, truncated) IDS(frames))

/* Without its literals and comments, unless `begin` says that queries are raw. */
EVENT(QUERY, query, 2,
      NUMBER(32, id) TEXT(text))

/*
 * One lock, and what it was taken for. `partitions` is the length of the array that the lock is in,
 * or 0. `instance` is empty for a buffer, and for a lock that is the only one of its name. `object`
 * is what LockManager was taken for. `relation` is an OID, or with is_file a file number, or 0, and
 * `database` is 0 if all databases share the relation. `block` may be SCHEMA_NO_BLOCK.
 */
EVENT(TARGET, target, 10,
      NUMBER(32, id) NUMBER(64, address) NUMBER(16, partitions) TEXT(instance) TEXT(object)
      NUMBER(32, database) NUMBER(32, relation) NUMBER(8, is_file) NUMBER(8, fork)
      NUMBER(32, block))

/* An empty text, and a database or query_id of 0, mean unknown. The database is the session's. */
EVENT(CONTEXT, context, 11,
      NUMBER(32, id) NUMBER(32, lock) NUMBER(8, mode) NUMBER(32, target) NUMBER(32, stack)
      NUMBER(32, query) NUMBER(64, query_id) NUMBER(32, pid) NUMBER(32, database)
      TEXT(backend_type) TEXT(strategy))

/* One wait; what it did not sleep, it spun. Waits come roughly in the order of their ends. */
EVENT(WAIT, wait, 4,
      NUMBER(32, context) TIME(start_ns) NUMBER(64, wait_ns) NUMBER(64, sleep_ns))

/*
 * In the place of `wait`, for one that slept in an LWLock's queue. Of its sleep, woken_ns came
 * after a wake-up and before a CPU, and last_woken_ns of that at its very end. `beaten` is how
 * often it woke only to sleep again.
 */
EVENT(QUEUED_WAIT, queued_wait, 7,
      NUMBER(32, context) TIME(start_ns) NUMBER(64, wait_ns) NUMBER(64, sleep_ns)
      NUMBER(64, woken_ns) NUMBER(64, last_woken_ns) NUMBER(32, beaten))

/*
 * In the place of either, for a wait that was still open when the recording ended, or when its
 * process was last seen before a crash. One in a snapshot `may_go_on`, and is then given again.
 */
EVENT(UNFINISHED_WAIT, unfinished_wait, 6,
      NUMBER(32, context) TIME(start_ns) NUMBER(64, wait_ns) NUMBER(64, sleep_ns)
      NUMBER(8, was_queued) NUMBER(8, may_go_on))

/*
 * An LWLock release that woke somebody. The context is the releaser's, without a lock or target.
 * It may come after the waits that it ended, and out of order: see `progress`. When a recording
 * ends, a holder that still blocks a waiter is given one, whose stack is where it took the lock.
 */
EVENT(RELEASE, release, 3,
      NUMBER(32, context) NUMBER(64, address) TIME(time_ns))

/*
 * The weight of a sample: the short waits of one process on one lock since its previous sample,
 * which have no `wait` event. wait_ns is their total, all spinning. The context is the sample's,
 * or has no stack if the process or the recording ended before another sample.
 */
EVENT(SHORT_WAITS, short_waits, 4,
      NUMBER(32, context) TIME(time_ns) NUMBER(32, count) NUMBER(64, wait_ns))

/*
 * The server's exact counters for one lock, from `begin` on, without unfinished waits. Replaces the
 * lock's earlier totals. hold_ns is the mean of sampled holds; it and acquisitions are 0 for a
 * spinlock, and hold_ns also if there was no sample.
 */
EVENT(TOTALS, totals, 5,
      NUMBER(32, lock) NUMBER(64, waits) NUMBER(64, wait_ns) NUMBER(64, acquisitions)
      NUMBER(64, hold_ns))

/*
 * The strategy in force from here on: for one lock, or with lock 0 for the others of its
 * family, which `kind` numbers. Both are given at the start. A change is seen within about 10 ms.
 */
EVENT(STRATEGY, strategy, 4,
      TIME(time_ns) NUMBER(8, kind) NUMBER(32, lock) TEXT(name))

/* A checkpoint or restartpoint: given with end_ns 0 while it runs, and again when it has ended. */
EVENT(CHECKPOINT, checkpoint, 2,
      TIME(start_ns) TIME(end_ns))

/* After `begin` and before each `progress`, if there are any: bits of enum blind_spot. */
EVENT(BLIND_SPOTS, blind_spots, 1,
      NUMBER(32, bits))

/*
 * After `begin`, since 0.2.0: the server's counters for all locks, from its start. If the section
 * is cut short, SCHEMA_ENDING_FILE has their last values, and so tells how much is missing.
 */
EVENT(BASELINE, baseline, 2,
      NUMBER(64, waits) NUMBER(64, wait_ns))

#undef EVENT
#undef NUMBER
#undef TIME
#undef TEXT
#undef IDS
