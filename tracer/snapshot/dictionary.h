/*
 * Turns what a segment holds into the events that define a trace's ids. The recorder hands them to
 * LTTng, and `top` straight to the analyzer, so both get the same names.
 */
#pragma once

#include "preload/abi/ring.h"
#include "tracer/events.h"
#include "tracer/server/relation_names.h"
#include "tracer/snapshot/waiters.h"

struct dictionary_options {
    void (*emit)(const struct event *event, void *data);
    void *data;
    uint32_t size; /* a power of two: how many stacks and queries, and how many targets, it keeps */
    bool reads_rings; /* where a process sends a stack or query once, until it is asked again */
    bool keeps_raw_queries;
};

struct dictionary *dictionary_new(const struct live *live, struct dictionary_options options);
void dictionary_free(struct dictionary *dictionary);

/* From here on, each id is defined again before it is used. */
void dictionary_forget(struct dictionary *dictionary);

void dictionary_add_stack(struct dictionary *dictionary, const struct raw_stack *stack);
void dictionary_add_query(struct dictionary *dictionary, const struct query *query);

/* These define the id if need be, and return it; 0 for what is unknown. */
uint32_t dictionary_lock(struct dictionary *dictionary, uint32_t lock);
uint32_t dictionary_context(struct dictionary *dictionary, const struct wait_context *context);

/* A context whose stack is only where the holder took its lock. Call it while the holder lives. */
struct wait_context dictionary_holder(struct dictionary *dictionary, const struct holder *holder);

/* Each `struct relation_key` that a definition has had, once, in the order of their appearance. */
const GArray *dictionary_relations(const struct dictionary *dictionary);
