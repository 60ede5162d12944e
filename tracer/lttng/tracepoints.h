/* A tracepoint for each event. LTTng includes this file several times. */
/* clang-format off */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER pg_lockscope
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracer/lttng/tracepoints.h"

#if !defined(LOCKSCOPE_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LOCKSCOPE_TRACEPOINTS_H

#include <lttng/tracepoint.h>

#include "tracer/events.h"

#define EVENT(TYPE, name, required, fields) \
    LTTNG_UST_TRACEPOINT_EVENT(pg_lockscope, name, \
        LTTNG_UST_TP_ARGS(const struct name##_event *, it), LTTNG_UST_TP_FIELDS(fields))
#define NUMBER(bits, name) lttng_ust_field_integer(uint##bits##_t, name, it->name)
#define TIME(name) NUMBER(64, name)
#define TEXT(name) lttng_ust_field_string(name, it->name)
#define IDS(name) lttng_ust_field_sequence(uint32_t, name, it->name.ids, uint16_t, it->name.count)
#include "tracer/event_table.h"

#endif

#include <lttng/tracepoint-event.h>
