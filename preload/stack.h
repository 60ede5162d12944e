/* Taking this process's stack, in a form that means the same outside it. */
#pragma once

#include "preload/segment.h"

#pragma GCC visibility push(hidden)

/* A call of a hooked function. */
struct call {
    const void *function;
    const void *site; /* the return address */
};

/* Returns NULL, or the reason why stacks cannot be taken. */
const char *stack_start(void);

/*
 * Fills in the stack from the call outwards. *now is the time before, and after if that took long.
 * A process that has spent its allowance on unwinding gets what stack_take_site gives.
 * Returns false if the call is found to have returned already.
 */
bool stack_take(struct raw_stack *stack, struct call call, uint64_t *now);

/* Whether the address is in the program or in one of its libraries. */
bool is_in_a_module(const void *address);

/* Only the two frames that are known without unwinding. */
void stack_take_site(struct raw_stack *stack, struct call call);

#pragma GCC visibility pop
