/*
 * Accounting for the one wait that a process can be in: begin, any number of steps and sleeps,
 * finish. Stacks are taken in the steps, because at the finish the process holds the lock.
 */
#pragma once

#include "preload/ring.h"
#include "preload/stack.h"

#pragma GCC visibility push(hidden)

extern struct wait {
    enum wait_state state;
    bool has_stack;
    struct wait_context context;
    struct call call;
    uint64_t start_ns, step_ns, sleep_ns, unwind_ns, stack_due_ns;
} wait_now;

/* No wait may be open. Unless the strategy in force governs this path, it counts as stock's. */
void wait_begin(enum lock_kind kind, uint16_t lock, enum lock_mode mode, bool is_governed,
                struct call call);

/* Reads the clock, and takes the stack if it is due. */
void wait_step(void);

void wait_before_sleep(void);
/* Counts the time since the last step as sleep. */
void wait_after_sleep(void);

void wait_park(void);
void wait_resume(void);

/* The lock has been had. Returns false if the wait grew long unseen, and so has no stack yet. */
bool wait_stop_clock(void);

/* Counts and records the wait, up to its last step. */
void wait_finish(void);

/* Once a process has its slot, and before it gives it up. */
void waits_forget(void);
void waits_flush(void);

#pragma GCC visibility pop
