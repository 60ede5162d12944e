/*
 * Accounting for the one wait that a process can be in: begin, any number of steps and sleeps,
 * finish. Stacks are taken in the steps, because at the finish the process holds the lock.
 */
#pragma once

#include "preload/abi/ring.h"
#include "preload/waits/names.h"
#include "preload/waits/stack.h"

extern struct wait {
    enum wait_state state;
    enum wait_kind kind;
    bool has_stack;
    struct wait_context context;
    struct wait_times times; /* without wait_ns, which runs up to step_ns */
    struct call call;
    uint64_t step_ns, unwind_ns, stack_due_ns;
} wait_now;

struct wait_subject {
    enum wait_kind kind;
    uint16_t lock;
    const void *address;
    enum lock_mode mode;
    bool uses_strategy; /* otherwise the wait counts as stock's, whatever is in force */
};

/* No wait may be open. */
void wait_begin(const struct wait_subject *subject, struct call call);

/* Reads the clock, and takes the stack if it is due. */
void wait_step(void);

void wait_before_sleep(void);
/* Counts the time since the last step as sleep. */
void wait_after_sleep(void);

/* The same around a sleep in an LWLock's queue. woken_ns is NULL if a signal ended it. */
void wait_before_queueing(void);
void wait_after_queueing(const _Atomic uint64_t *woken_ns);

/* Many yields return at once, so only a long one counts as sleep. */
void wait_after_yield(void);

/* See WAIT_PARKED. */
void wait_park(void);
void wait_resume(void);

/* The lock is acquired. If no step took the stack, the wait is recorded with its site alone. */
void wait_stop_clock(void);

/* Counts and records the wait, up to its last step. */
void wait_finish(void);

/* Fills in the backend type, the database and the query id. */
void context_add_session(struct wait_context *context);

/* Clears the wait that a new process has inherited, or that its slot's last owner has left. */
void waits_forget(void);

/* Before the process gives up its slot: records its parked wait and its unsampled ones. */
void waits_flush(void);

/*
 * Shows the class of the process's wait event in its slot, or `otherwise` if it reports none, as
 * one without a PGPROC cannot on 13. Returns what to put back, in case this is a signal handler.
 */
static inline uint8_t wait_class_show(enum wait_class otherwise)
{
    backend_type_id();
    uint8_t outer = PEEK(self.slot->wait_class);
    POKE(self.slot->wait_class, postgres_wait_event() >> WAIT_CLASS_SHIFT ?: otherwise);
    return outer;
}
