/* What the ids in a trace stand for, at the point that its reader has reached. */
#pragma once

#include "analyzer/count/context_ref.h"
#include "analyzer/read/events.h"

struct definitions;

/*
 * Stacks and queries can all differ. Unless one of `keys` needs every one, those that have gone
 * unused for longest are forgotten, and their ids then stand for OTHERS_NAME.
 */
struct definitions *definitions_new(const struct grouping *keys);
void definitions_free(struct definitions *definitions);

/* Forgets every id, as a section begins. `catalog` may be NULL, and `host` is interned. */
void definitions_restart(struct definitions *definitions, const struct catalog *catalog,
                         const char *host);

/* Takes an event that defines an id. Fails if it breaks the rules of tracer/schema.h. */
bool definitions_add(struct definitions *definitions, const struct event *event, GError **error);

/* LTTng dropped events, which may have given ids new meanings. */
void definitions_distrust(struct definitions *definitions);

struct defined_lock {
    const char *name;
    enum wait_kind kind;
    guint totals_place; /* for the caller; 0 in a new lock */
};

/* These give an empty one for what is unknown, and NULL if the trace is damaged. */
struct defined_lock *definitions_lock(struct definitions *definitions, uint64_t id, GError **error);
struct context_ref *definitions_context_ref(struct definitions *definitions, uint64_t context,
                                            GError **error);
