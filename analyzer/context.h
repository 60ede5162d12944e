/*
 * All that is known of a wait apart from its times. Names and stacks are interned for the life of
 * the process, so equal ones are the same pointer. NULL, and pid 0, mean unknown.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "tracer/schema.h"

/* Function names, innermost first. */
struct call_stack {
    size_t depth;
    const char *frames[];
};

struct context {
    const char *lock;
    const char *kind;
    const char *mode;
    const struct call_stack *stack;
    uint64_t pid;
    const char *backend_type;
    const char *strategy;
};

#define UNKNOWN_NAME "[unknown]"
#define TRUNCATED_FRAME "[truncated]"

/* The one door for names: what comes out is printable and of bounded length. NULL if empty. */
const char *name_intern(const char *text);

/* The function, or else "module+0xoffset". The module is a path, and may be NULL. */
const char *frame_name(const char *function, const char *module, uint64_t offset);

const char *kind_name(enum schema_kind kind);

/* NULL for a spinlock, which has no modes. */
const char *mode_name(enum schema_kind kind, enum schema_mode mode);

/* The frames must be interned names. NULL if there are none. */
const struct call_stack *stack_intern(const char *const *frames, size_t depth);
