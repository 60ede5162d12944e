/* The events of a trace; ../schema.h has the rules. LTTng includes this file several times. */
/* clang-format off */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER pg_lockscope
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracer/lttng/events.h"

#if !defined(LOCKSCOPE_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LOCKSCOPE_EVENTS_H

#include <lttng/tracepoint.h>
#include <stdint.h>

#define FIELD(type, name) lttng_ust_field_integer(type, name, name)
#define TEXT(name) lttng_ust_field_string(name, name)

/* Comes first. Waits shorter than threshold_ns that did not sleep are sampled. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, begin,
    LTTNG_UST_TP_ARGS(uint32_t, format_version, const char *, host, const char *, server_version,
                      uint32_t, cpus, uint64_t, time_ns, uint64_t, unix_time_ns,
                      uint64_t, threshold_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, format_version) TEXT(host) TEXT(server_version)
                        FIELD(uint32_t, cpus) FIELD(uint64_t, time_ns)
                        FIELD(uint64_t, unix_time_ns) FIELD(uint64_t, threshold_ns)))

/*
 * Comes several times a second, and last, with final set. The counts run from `begin`: waits that
 * a full ring dropped, and processes that found no slot and so are not in the trace.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, progress,
    LTTNG_UST_TP_ARGS(uint64_t, time_ns, uint64_t, lost_waits, uint64_t, lost_wait_ns,
                      uint64_t, untracked_processes, uint8_t, final),
    LTTNG_UST_TP_FIELDS(FIELD(uint64_t, time_ns) FIELD(uint64_t, lost_waits)
                        FIELD(uint64_t, lost_wait_ns) FIELD(uint64_t, untracked_processes)
                        FIELD(uint8_t, final)))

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

/* An empty text means unknown. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, context,
    LTTNG_UST_TP_ARGS(uint32_t, id, uint32_t, lock, uint8_t, mode, uint32_t, stack, uint32_t, pid,
                      const char *, backend_type, const char *, strategy),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, id) FIELD(uint32_t, lock) FIELD(uint8_t, mode)
                        FIELD(uint32_t, stack) FIELD(uint32_t, pid) TEXT(backend_type)
                        TEXT(strategy)))

/* One wait; what it did not sleep, it spun. Waits come roughly in the order of their ends. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, wait,
    LTTNG_UST_TP_ARGS(uint32_t, context, uint64_t, start_ns, uint64_t, wait_ns, uint64_t, sleep_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, context) FIELD(uint64_t, start_ns)
                        FIELD(uint64_t, wait_ns) FIELD(uint64_t, sleep_ns)))

/*
 * The weight of a sample: the short waits of one process on one lock since its previous sample,
 * which have no `wait` event. wait_ns is their total, all spinning. The context is the sample's,
 * or has no stack if the process or the recording ended before another sample.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, short_waits,
    LTTNG_UST_TP_ARGS(uint32_t, context, uint64_t, time_ns, uint32_t, count, uint64_t, wait_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, context) FIELD(uint64_t, time_ns) FIELD(uint32_t, count)
                        FIELD(uint64_t, wait_ns)))

/*
 * The strategy in force from here on: for one lock, or with lock 0 for the others of the kind. Both
 * kinds are given at the start. A change is seen within about 10 ms.
 */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, strategy,
    LTTNG_UST_TP_ARGS(uint64_t, time_ns, uint8_t, kind, uint32_t, lock, const char *, name),
    LTTNG_UST_TP_FIELDS(FIELD(uint64_t, time_ns) FIELD(uint8_t, kind) FIELD(uint32_t, lock)
                        TEXT(name)))

/* The server's exact counters for one lock, from `begin` on. Replaces the lock's earlier totals. */
LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, totals,
    LTTNG_UST_TP_ARGS(uint32_t, lock, uint64_t, waits, uint64_t, wait_ns),
    LTTNG_UST_TP_FIELDS(FIELD(uint32_t, lock) FIELD(uint64_t, waits) FIELD(uint64_t, wait_ns)))

#endif

#include <lttng/tracepoint-event.h>
