/* The events of a trace; ../schema.h has the rules. LTTng includes this file several times. */
/* clang-format off */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER pg_lockscope
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracer/lttng/events.h"

#ifndef LOCKSCOPE_EVENTS_H
#include <stdint.h>

/* A tracepoint takes ten arguments at most. */
struct begin_fields {
    uint32_t format_version, section, cpus, cache_line_bytes, raw_queries;
    uint64_t recording, time_ns, unix_time_ns, threshold_ns;
    const char *host, *server_version;
};

struct context_fields {
    uint32_t lock, mode, target, stack, query, pid, database;
    uint64_t query_id;
    const char *backend_type, *strategy;
};
#endif

#if !defined(LOCKSCOPE_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LOCKSCOPE_EVENTS_H

#include <lttng/tracepoint.h>
#include <stdint.h>

#include "tracer/snapshot/describe_target.h"

#define FIELD(type, name) lttng_ust_field_integer(type, name, name)
#define TEXT(name) lttng_ust_field_string(name, name)
#define FIELD_OF(all, type, name) lttng_ust_field_integer(type, name, (all)->name)
#define TEXT_OF(all, name) lttng_ust_field_string(name, (all)->name)

/*
 * Begins a section. `recording` is a random number that all the sections of one share, and they
 * count from 0. Waits shorter than threshold_ns that did not sleep are sampled.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, begin,
    LTTNG_UST_TP_ARGS(const struct begin_fields *, it),
    LTTNG_UST_TP_FIELDS(FIELD_OF(it, uint32_t, format_version) FIELD_OF(it, uint64_t, recording)
                        FIELD_OF(it, uint32_t, section) TEXT_OF(it, host)
                        TEXT_OF(it, server_version) FIELD_OF(it, uint32_t, cpus)
                        FIELD_OF(it, uint64_t, time_ns) FIELD_OF(it, uint64_t, unix_time_ns)
                        FIELD_OF(it, uint64_t, threshold_ns) FIELD_OF(it, uint32_t, cache_line_bytes)
                        FIELD_OF(it, uint8_t, raw_queries)))

/*
 * After `begin`, since 0.2.0: the server's counters for all locks, from its start. If the section
 * is cut short, SCHEMA_ENDING_FILE has their last values, and so tells how much is missing.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, baseline,
    LTTNG_UST_TP_ARGS(uint64_t, waits, uint64_t, wait_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint64_t, waits) FIELD(uint64_t, wait_ns)))

/*
 * Comes several times a second, and last in a section, with final set. The counts run from `begin`: waits and
 * releases that a full ring dropped, and processes that found no slot and so are not in the trace.
 * Every release before settled_ns is in the trace by now, and no queued wait that is still to come
 * began before open_since_ns.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, progress,
    LTTNG_UST_TP_ARGS(uint64_t, time_ns, uint64_t, lost_waits, uint64_t, lost_wait_ns,
                      uint64_t, lost_releases, uint64_t, untracked_processes, uint64_t, settled_ns,
                      uint64_t, open_since_ns, uint8_t, final),
    LTTNG_UST_TP_FIELDS(FIELD(uint64_t, time_ns) FIELD(uint64_t, lost_waits)
                        FIELD(uint64_t, lost_wait_ns) FIELD(uint64_t, lost_releases)
                        FIELD(uint64_t, untracked_processes) FIELD(uint64_t, settled_ns)
                        FIELD(uint64_t, open_since_ns) FIELD(uint8_t, final)))

/* After `begin` and before each `progress`, if there are any: bits of preload/abi/blind_spots.h. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, blind_spots,
    LTTNG_UST_TP_ARGS(uint32_t, bits),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, bits)))

/* Before each `progress`: how active processes spent their time since the last, as sampled. */
#define DOING(name, doing) lttng_ust_field_integer(uint64_t, name, ns[doing])
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, activity,
    LTTNG_UST_TP_ARGS(uint64_t, time_ns, const uint64_t *, ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint64_t, time_ns) DOING(cpu_ns, ACTIVITY_CPU)
                        DOING(lwlock_ns, ACTIVITY_LWLOCK) DOING(spinlock_ns, ACTIVITY_SPINLOCK)
                        DOING(lock_ns, ACTIVITY_LOCK) DOING(io_ns, ACTIVITY_IO)
                        DOING(other_ns, ACTIVITY_OTHER)))

/* A spinlock's name is "function (file:line)". */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, lock,
    LTTNG_UST_TP_ARGS(uint32_t, id, uint8_t, kind, const char *, name),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, id) FIELD(uint8_t, kind) TEXT(name)))

/* The build id is in hexadecimal, and empty if the file has none. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, module,
    LTTNG_UST_TP_ARGS(uint32_t, id, const char *, path, const char *, build_id),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, id) TEXT(path) TEXT(build_id)))

/* The offset is an address in the module's file. Without a symbol, function is empty. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, frame,
    LTTNG_UST_TP_ARGS(uint32_t, id, uint32_t, module, uint64_t, offset, const char *, function),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, id) FIELD(uint32_t, module) FIELD(uint64_t, offset)
                        TEXT(function)))

/*
 * Innermost first: the function that was called for the lock, then its caller, which is the site.
 * A truncated stack lacks its outer frames.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, stack,
    LTTNG_UST_TP_ARGS(uint32_t, id, uint8_t, truncated, const uint32_t *, frames, uint16_t, depth),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, id) FIELD(uint8_t, truncated)
                        lttng_ust_field_sequence(uint32_t, frames, frames, uint16_t, depth)))

/* Without its literals and comments, unless `begin` says that queries are raw. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, query,
    LTTNG_UST_TP_ARGS(uint32_t, id, const char *, text),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, id) TEXT(text)))

/*
 * One lock, and what it was taken for; ../target.h explains the fields. `partitions` is the length
 * of the array that the lock is in, or 0. A buffer has a relation, fork and block, and no instance.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, target,
    LTTNG_UST_TP_ARGS(uint32_t, id, uint64_t, address, uint16_t, partitions,
                      const struct target_description *, it),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, id) FIELD(uint64_t, address) FIELD(uint16_t, partitions)
                        TEXT_OF(it, instance) TEXT_OF(it, object) FIELD_OF(it, uint32_t, database)
                        FIELD_OF(it, uint32_t, relation) FIELD_OF(it, uint8_t, is_file)
                        FIELD_OF(it, uint8_t, fork) FIELD_OF(it, uint32_t, block)))

/* An empty text, and a database or query_id of 0, mean unknown. The database is the session's. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, context,
    LTTNG_UST_TP_ARGS(uint32_t, id, const struct context_fields *, it),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, id) FIELD_OF(it, uint32_t, lock) FIELD_OF(it, uint8_t, mode)
                        FIELD_OF(it, uint32_t, target) FIELD_OF(it, uint32_t, stack)
                        FIELD_OF(it, uint32_t, query) FIELD_OF(it, uint64_t, query_id)
                        FIELD_OF(it, uint32_t, pid) FIELD_OF(it, uint32_t, database)
                        TEXT_OF(it, backend_type) TEXT_OF(it, strategy)))

/* One wait; what it did not sleep, it spun. Waits come roughly in the order of their ends. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, wait,
    LTTNG_UST_TP_ARGS(uint32_t, context, uint64_t, start_ns, uint64_t, wait_ns, uint64_t, sleep_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, context) FIELD(uint64_t, start_ns)
                        FIELD(uint64_t, wait_ns) FIELD(uint64_t, sleep_ns)))

/*
 * In the place of `wait`, for one that slept in an LWLock's queue. Of its sleep, woken_ns came
 * after a wake-up and before a CPU, and last_woken_ns of that at its very end. `beaten` is how
 * often it woke only to sleep again.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, queued_wait,
    LTTNG_UST_TP_ARGS(uint32_t, context, const struct wait_times *, it, uint32_t, beaten),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, context) FIELD_OF(it, uint64_t, start_ns)
                        FIELD_OF(it, uint64_t, wait_ns) FIELD_OF(it, uint64_t, sleep_ns)
                        FIELD_OF(it, uint64_t, woken_ns) FIELD_OF(it, uint64_t, last_woken_ns)
                        FIELD(uint32_t, beaten)))

/*
 * In the place of either, for a wait that was still open when the recording ended, or when its
 * process was last seen before a crash. One in a snapshot `may_go_on`, and is then given again.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, unfinished_wait,
    LTTNG_UST_TP_ARGS(uint32_t, context, const struct wait_times *, it, uint8_t, may_go_on),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, context) FIELD_OF(it, uint64_t, start_ns)
                        FIELD_OF(it, uint64_t, wait_ns) FIELD_OF(it, uint64_t, sleep_ns)
                        FIELD_OF(it, uint8_t, was_queued) FIELD(uint8_t, may_go_on)))

/*
 * An LWLock release that woke somebody. The context is the releaser's, without a lock or target.
 * It may come after the waits that it ended, and out of order: see `progress`. When a recording
 * ends, a holder that still blocks a waiter is given one, whose stack is where it took the lock.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, release,
    LTTNG_UST_TP_ARGS(uint32_t, context, uint64_t, address, uint64_t, time_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, context) FIELD(uint64_t, address) FIELD(uint64_t, time_ns)))

/*
 * The weight of a sample: the short waits of one process on one lock since its previous sample,
 * which have no `wait` event. wait_ns is their total, all spinning. The context is the sample's,
 * or has no stack if the process or the recording ended before another sample.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, short_waits,
    LTTNG_UST_TP_ARGS(uint32_t, context, uint64_t, time_ns, uint32_t, count, uint64_t, wait_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, context) FIELD(uint64_t, time_ns) FIELD(uint32_t, count)
                        FIELD(uint64_t, wait_ns)))

/* A checkpoint or restartpoint: given with end_ns 0 while it runs, and again when it has ended. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, checkpoint,
    LTTNG_UST_TP_ARGS(uint64_t, start_ns, uint64_t, end_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint64_t, start_ns) FIELD(uint64_t, end_ns)))

/*
 * The strategy in force from here on: for one lock, or with lock 0 for the others of the kind. Both
 * kinds are given at the start. A change is seen within about 10 ms.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, strategy,
    LTTNG_UST_TP_ARGS(uint64_t, time_ns, uint8_t, kind, uint32_t, lock, const char *, name),
    LTTNG_UST_TP_FIELDS(FIELD(uint64_t, time_ns) FIELD(uint8_t, kind) FIELD(uint32_t, lock)
                        TEXT(name)))

/*
 * The server's exact counters for one lock, from `begin` on, without unfinished waits. Replaces the
 * lock's earlier totals. hold_ns is the mean of sampled holds; it and acquisitions are 0 for a
 * spinlock, and hold_ns also if there was no sample.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, totals,
    LTTNG_UST_TP_ARGS(uint32_t, lock, uint64_t, waits, uint64_t, wait_ns, uint64_t, acquisitions,
                      uint64_t, hold_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, lock) FIELD(uint64_t, waits) FIELD(uint64_t, wait_ns)
                        FIELD(uint64_t, acquisitions) FIELD(uint64_t, hold_ns)))

#endif

#include <lttng/tracepoint-event.h>
