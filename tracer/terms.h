/* The segment's kinds and modes, as a trace has them. */
#pragma once

#include "preload/abi/segment.h"
#include "tracer/schema.h"

static inline enum schema_kind schema_kind(enum lock_kind kind)
{
    return kind == KIND_SPINLOCK ? SCHEMA_SPINLOCK : SCHEMA_LWLOCK;
}

static inline enum schema_mode schema_mode(uint32_t mode)
{
    return mode == MODE_SHARED       ? SCHEMA_SHARED
           : mode == MODE_UNTIL_FREE ? SCHEMA_UNTIL_FREE
                                     : SCHEMA_EXCLUSIVE;
}
