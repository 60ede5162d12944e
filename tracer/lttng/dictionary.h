/* Turns what the segment says into the trace's ids, and defines each id before it is used. */
#pragma once

#include "preload/ring.h"
#include "tracer/live.h"
#include "tracer/schema.h"

static inline enum schema_kind schema_kind(enum lock_kind kind)
{
    return kind == KIND_SPINLOCK ? SCHEMA_SPINLOCK : SCHEMA_LWLOCK;
}

void dictionary_start(const struct live *live);

void dictionary_add_stack(const struct raw_stack *stack);

uint32_t dictionary_lock(uint32_t lock);
uint32_t dictionary_context(const struct wait_context *context);
