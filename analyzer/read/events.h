/* A trace's events as plain structs. tracer/lttng/events.h says what the fields mean. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "analyzer/model/target.h"
#include "tracer/schema.h"

enum event_type {
    EVENT_BEGIN,
    EVENT_PROGRESS,
    EVENT_ACTIVITY,
    EVENT_LOCK,
    EVENT_MODULE,
    EVENT_FRAME,
    EVENT_STACK,
    EVENT_QUERY,
    EVENT_TARGET,
    EVENT_CONTEXT,
    EVENT_WAIT,
    EVENT_QUEUED_WAIT,
    EVENT_UNFINISHED_WAIT,
    EVENT_RELEASE,
    EVENT_SHORT_WAITS,
    EVENT_TOTALS,
    EVENT_STRATEGY,
    EVENT_CHECKPOINT,
    EVENT_BLIND_SPOTS,
    EVENT_BASELINE,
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
    const uint64_t *ids;
};

struct event {
    enum event_type type;
    union {
        struct {
            uint64_t format_version, recording, section;
            const char *host, *server_version;
            uint64_t cpus, time_ns, unix_time_ns, threshold_ns, cache_line_bytes, raw_queries;
        } begin;
        struct {
            uint64_t time_ns, lost_waits, lost_wait_ns, lost_releases, untracked_processes;
            uint64_t settled_ns, open_since_ns, final;
        } progress;
        struct {
            uint64_t time_ns, ns[ACTIVITY_CLASSES];
        } activity;
        struct {
            uint64_t bits;
        } blind_spots;
        struct {
            uint64_t id, kind;
            const char *name;
        } lock;
        struct {
            uint64_t id;
            const char *path, *build_id;
        } module;
        struct {
            uint64_t id, module, offset;
            const char *function;
        } frame;
        struct {
            uint64_t id, truncated;
            struct id_list frames;
        } stack;
        struct {
            uint64_t id;
            const char *text;
        } query;
        struct {
            uint64_t id;
            struct raw_target raw;
        } target;
        struct {
            uint64_t id, lock, mode, target, stack, query, query_id, pid, database;
            const char *backend_type, *strategy;
        } context;
        struct {
            uint64_t context, start_ns, wait_ns, sleep_ns;
            uint64_t woken_ns, last_woken_ns, beaten, was_queued; /* 0 if the event lacks them */
            uint64_t may_go_on;
        } wait;
        struct {
            uint64_t context, address, time_ns;
        } release;
        struct {
            uint64_t context, time_ns, count, wait_ns;
        } short_waits;
        struct {
            uint64_t lock, waits, wait_ns, acquisitions, hold_ns;
        } totals;
        struct {
            uint64_t time_ns, kind, lock;
            const char *name;
        } strategy;
        struct {
            uint64_t start_ns, end_ns;
        } checkpoint;
        struct {
            uint64_t waits, wait_ns;
        } baseline;
        struct {
            uint64_t count;     /* 0 for the end of a stretch whose losses were already counted */
            uint64_t open_gaps; /* streams that may lack events from here on */
        } discarded;
        struct {
            const char *message;
        } failure;
    };
};

enum field_type { FIELD_NUMBER, FIELD_TEXT, FIELD_IDS };

#define EVENT_MAX_FIELDS 11

struct event_layout {
    const char *name; /* in the trace, without the provider; NULL if it is the decoder's */
    struct field {
        const char *name;
        enum field_type type;
        size_t offset;              /* in struct event */
    } fields[EVENT_MAX_FIELDS + 1]; /* the last has no name */
};

extern const struct event_layout event_layouts[EVENT_TYPES];

static inline void *event_field(struct event *event, const struct field *field)
{
    return (char *)event + field->offset;
}

/* Moves its points in time, modulo 2^64, to another clock. */
void event_shift(struct event *event, uint64_t shift_ns);

/* Fails with "it is damaged", the reason and the way out. trace_read puts the path in front. */
bool fail_damaged(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define IMPOSSIBLE_NUMBER "it holds an impossible count or time"

/* The reason given to fail_damaged, or NULL for another error. */
char *damage_reason(const GError *error);

/* Events cross a pipe between two processes of this program. */
void event_send(FILE *pipe, struct event *event);

/* Holds the texts and ids of the event received last. Start with zeros. */
struct event_storage {
    struct {
        char *bytes;
        size_t size;
    } fields[EVENT_MAX_FIELDS];
};

/* False if the pipe ends before a whole event. */
bool event_receive(FILE *pipe, struct event *event, struct event_storage *storage);
void event_storage_clear(struct event_storage *storage);
