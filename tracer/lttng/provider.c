#include "tracer/lttng/provider.h"

/* LTTng generates the probes here. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracer/lttng/tracepoints.h"

#define EVENT_HEADER_BYTES 8

uint64_t traced_bytes;

void trace_event(const struct event *event)
{
    traced_bytes += EVENT_HEADER_BYTES;
    switch (event->type) {
/* NOLINTBEGIN(bugprone-macro-parentheses): `fields` is a list of statements. */
#define EVENT(TYPE, name, required, fields)                                                        \
    case EVENT_##TYPE: {                                                                           \
        const struct name##_event *it = &event->name;                                              \
        lttng_ust_tracepoint(pg_lockscope, name, it);                                              \
        fields break;                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define NUMBER(bits, name) traced_bytes += sizeof(uint##bits##_t);
#define TIME(name) NUMBER(64, name)
#define TEXT(name) traced_bytes += strlen(it->name) + 1;
#define IDS(name) traced_bytes += it->name.count * sizeof *it->name.ids;
#include "tracer/event_table.h"
    default:
        break;
    }
}
