/* Turns what the segment says into the trace's ids, and defines each id before it is used. */
#pragma once

#include "preload/abi/ring.h"
#include "tracer/schema.h"
#include "tracer/snapshot/holders.h"

void dictionary_start(const struct live *live, bool wants_raw_queries);

/* At the start of a section: everything will be defined again. */
void dictionary_forget(void);

void dictionary_add_stack(const struct raw_stack *stack);
void dictionary_add_query(const struct query *query);

uint32_t dictionary_lock(uint32_t lock);
uint32_t dictionary_context(const struct wait_context *context);

/* A context whose stack is only where the holder took its lock. */
struct wait_context dictionary_holder(const struct holder *holder);
