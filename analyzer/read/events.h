/* Handling the events of a trace field by field, and saying that a trace is damaged. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "tracer/events.h"

enum field_type { FIELD_NUMBER, FIELD_TIME, FIELD_TEXT, FIELD_IDS };

extern const struct event_layout {
    const char *name; /* in the trace, without the provider; NULL if it is the decoder's */
    size_t required;  /* so many of its fields are in every trace */
    struct field {
        const char *name;
        enum field_type type;
    } fields[EVENT_MAX_FIELDS + 1]; /* the last has no name */
} event_layouts[EVENT_TYPES];

/* Moves its points in time, modulo 2^64, to another clock. */
void event_shift(struct event *event, uint64_t shift_ns);

/* Fails with "it is damaged", the reason and the way out. traces_read puts the path in front. */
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
void event_storage_free(struct event_storage *storage);
