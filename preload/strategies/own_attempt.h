/* Taking an LWLock with an atomic of our own, and entering it in PostgreSQL's held_lwlocks. */
#pragma once

#include "preload/postgres.h"

/* PostgreSQL's MAX_SIMUL_LWLOCKS */
#define HANDLE_LIMIT 200

/* PostgreSQL's own record of the LWLocks that this process holds. */
extern struct held_lwlocks {
    struct handle {
        struct lwlock *lock;
        int mode;
    } * handles; /* the array; NULL unless the self-check has passed */
    int *count;  /* num_held_lwlocks */
    int limit;   /* how many handles there is known to be room for */
    volatile uint32_t *interrupt_holdoffs;
} held_lwlocks;

/* Finds those variables, before any hook is in place. Returns NULL, or the reason why not. */
const char *own_attempt_start(void);

static inline uint32_t lwlock_conflicting_bits(enum lock_mode mode)
{
    return mode == MODE_EXCLUSIVE ? 2 * postgres.version.exclusive_bit - 1
                                  : postgres.version.exclusive_bit;
}

static inline bool lwlock_is_busy(const struct lwlock *lock, enum lock_mode mode)
{
    return PEEK(lock->state) & lwlock_conflicting_bits(mode);
}

/*
 * Writes nothing to a busy lock. Stock does write, to make sure that a waiter's second attempt is
 * ordered after its queueing; we never queue, and leave all of that to stock if this fails.
 */
static inline bool own_attempt(struct lwlock *lock, enum lock_mode mode, bool hinted)
{
    if (!held_lwlocks.handles || *held_lwlocks.count >= held_lwlocks.limit)
        return false;
    ++*held_lwlocks.interrupt_holdoffs;
    if (!cpu_add_unless(&lock->state, lwlock_conflicting_bits(mode),
                        mode == MODE_EXCLUSIVE ? postgres.version.exclusive_bit : 1, hinted)) {
        --*held_lwlocks.interrupt_holdoffs;
        return false;
    }
    held_lwlocks.handles[(*held_lwlocks.count)++] = (struct handle){lock, (int)mode};
    return true;
}
