/* Taking this process's stack, in a form that means the same outside it. */
#pragma once

#include "preload/patch/install.h"

/* A call of a hooked function. */
struct call {
    const void *function;
    const void *site; /* the return address */
};

/* Returns NULL, or the reason why stacks cannot be taken. */
const char *stack_start(void);

extern const struct hook stack_hooks[];

/* Call after hooking. The first unwinding allocates and opens a pipe, which no hook may do. */
void stack_warm_up(void);

/*
 * Fills in the stack from the call outwards. *now is the time, and is updated if this was timed.
 * A process that has spent its allowance on unwinding gets what stack_take_site gives.
 * Returns false if the call has returned already, which is always checked if it may have.
 */
bool stack_take(struct raw_stack *stack, struct call call, bool may_have_returned, uint64_t *now);

/* Only the two frames that are known without unwinding. */
void stack_take_site(struct raw_stack *stack, struct call call);
