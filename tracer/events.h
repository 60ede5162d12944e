/* A trace's events as plain structs. event_table.h says what they mean. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "tracer/schema.h"

#define ACTIVITY_FIELD(name, field, ...) NUMBER(64, field)

enum event_type {
#define EVENT(TYPE, ...) EVENT_##TYPE,
#include "tracer/event_table.h"
    /* The rest are not in the trace, but what the decoder has to say about it. */
    EVENT_DISCARDED,
    EVENT_PAUSE, /* of a live stream: nothing more may come for a while */
    EVENT_FAILURE,
    EVENT_END,
    EVENT_TYPES
};

#define EVENT_MAX_IDS UINT16_MAX

struct id_list {
    uint64_t count;
    const uint32_t *ids;
};

#define EVENT(TYPE, name, required, fields)                                                        \
    struct name##_event {                                                                          \
        fields                                                                                     \
    };                                                                                             \
    enum { TYPE_OF_##name = EVENT_##TYPE };
#define NUMBER(bits, name) uint64_t name;
#define TIME(name) uint64_t name;
#define TEXT(name) const char *name;
#define IDS(name) struct id_list name;
#include "tracer/event_table.h"

struct event {
    enum event_type type;
    union {
#define EVENT(TYPE, name, ...) struct name##_event name;
#include "tracer/event_table.h"
        struct {
            uint64_t count;     /* 0 for the end of a stretch whose losses were already counted */
            uint64_t open_gaps; /* streams that may lack events from here on */
        } discarded;
        struct {
            const char *message;
            uint64_t code;
        } failure;
    };
};

#define EVENT_MAX_FIELDS ((sizeof(struct event) - offsetof(struct event, begin)) / sizeof(uint64_t))

/* Every field but a last one takes eight bytes. */
static inline void *event_field(struct event *event, size_t index)
{
    return (char *)event + offsetof(struct event, begin) + index * sizeof(uint64_t);
}

/* EVENT_OF(release, context, address, time_ns) */
#define EVENT_OF(name, ...)                                                                        \
    (&(struct event){(enum event_type)TYPE_OF_##name, .name = {__VA_ARGS__}})
