/* The releaser's side of an LWLock wait: when it woke whom, and what it was doing. */
#pragma once

#include <semaphore.h>

#include "preload/process.h"

/* Set by lwlock.c: the address of LWLockRelease, and the semaphore that this process sleeps on. */
extern void *release_address;
extern sem_t *own_semaphore;

/* When it was last posted. PostgreSQL keeps semaphores in one array, a cache line apart. */
static inline _Atomic uint64_t *wakeup_time(const sem_t *semaphore)
{
    return &self.segment->woken_ns[(uintptr_t)semaphore / CACHE_LINE_BYTES % SLOT_LIMIT];
}
