/*
 * All that is known of a wait apart from its times. Names and stacks are interned: see intern.h.
 * NULL, and pid 0, mean unknown.
 */
#pragma once

#include "analyzer/model/target.h"
#include "analyzer/symbols/intern.h"
#include "tracer/schema.h"

/* How a stretch of a wait was spent. */
enum stretch_state {
    STATE_UNKNOWN, /* spinning, or asleep behind a holder that the trace does not tell */
    STATE_HELD,    /* behind a known holder */
    STATE_WOKEN,   /* woken, but without a CPU yet */
};

struct context {
    const char *lock;
    const char *kind;
    const char *mode;
    const struct call_stack *stack;
    const char *extension; /* the library that the site is in; NULL for the server itself */
    uint64_t pid;
    const char *backend_type;
    const char *strategy;
    const char *host;
    struct target target;
    const char *query;
    int64_t query_id;
    bool is_unfinished;

    /* These are of one stretch of the wait. */
    enum stretch_state state;
    uint64_t holder_pid;
    const struct call_stack *holder_stack;
    const char *holder_query;
};

/* These keep and release its transient names and stacks. */
void context_keep(const struct context *context);
void context_release(const struct context *context);

static inline const char *or_unknown(const char *name)
{
    return name ? name : UNKNOWN_NAME;
}

const char *kind_name(enum wait_kind kind);

/* Its row in the table of kinds, or an empty one if the kind is unknown. */
const struct wait_kind_info *context_kind(const struct context *context);

/* NULL for a kind that has no modes. */
const char *mode_name(enum wait_kind kind, enum lock_mode mode);
