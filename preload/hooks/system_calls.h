/*
 * The hooks on the system calls in which the server waits. PostgreSQL's wait events lie in its own
 * shared memory, which no other program can read, so each call shows the current one in the slot.
 */
#pragma once

#include "preload/patch/install.h"
#include "preload/process.h"
#include "preload/waits/names.h"

#pragma GCC visibility push(hidden)

extern const struct hook system_call_hooks[];

/* How many this process has made. */
extern uint32_t file_operations;

/*
 * Shows `otherwise` if the process reports no wait event, as one without a PGPROC cannot on 13.
 * Returns what to put back afterwards, in case this is a signal handler.
 */
static inline uint8_t wait_class_show(enum wait_class otherwise)
{
    backend_type_id();
    uint8_t outer = PEEK(self.slot->wait_class);
    POKE(self.slot->wait_class, postgres_wait_event() >> WAIT_CLASS_SHIFT ?: otherwise);
    return outer;
}

#pragma GCC visibility pop
