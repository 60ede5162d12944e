/* The releaser's side of an LWLock wait: when it woke whom, and what it was doing. */
#pragma once

#include <semaphore.h>

#include "preload/process.h"

/* Where lwlock_hooks puts the address of LWLockRelease, and the semaphore that we sleep on. */
extern void *release_address;
extern sem_t *own_semaphore;

/* PostgreSQL pads each semaphore to a cache line, and keeps them in one array. */
static inline _Atomic uint64_t *wakeup_time(const sem_t *semaphore)
{
    return &self.segment->woken_ns[(uintptr_t)semaphore / CACHE_LINE_BYTES % SLOT_LIMIT];
}
