/*
 * PostgreSQL's list of held LWLocks is private to lwlock.c. To find it, we take locks of our own
 * with its functions, and look for their addresses and their number in its variables. Then we take
 * one in our way, and check that its functions know of it and can release it.
 */
#include "preload/strategies/own_attempt.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "preload/patch/executable.h"

#define TRIAL_LOCKS 7
#define TRIAL_TRANCHE 1
#define CANDIDATE_LIMIT 256

struct held_lwlocks held_lwlocks;

static void (*initialize)(struct lwlock *, int tranche);
static bool (*acquire)(struct lwlock *, enum lock_mode);
static void (*release)(struct lwlock *);

static struct trial {
    struct lwlock lock;
    uint8_t room_to_grow[120];
} trials[TRIAL_LOCKS];

static enum lock_mode mode_of(int trial)
{
    return trial % 2 ? MODE_SHARED : MODE_EXCLUSIVE;
}

static bool lists_the_trials(const struct handle *handles)
{
    for (int i = 0; i < TRIAL_LOCKS; i++)
        if (handles[i].lock != &trials[i].lock || handles[i].mode != (int)mode_of(i))
            return false;
    return true;
}

static struct handle *find_handles(char *start, const char *end)
{
    for (char *at = start; at + HANDLE_LIMIT * sizeof(struct handle) <= end; at += sizeof(void *))
        if (lists_the_trials((struct handle *)at))
            return (struct handle *)at;
    return NULL;
}

/* Releases the trial locks, and returns the one variable that has counted down with them. */
static int *find_count(char *start, const char *end)
{
    int *candidates[CANDIDATE_LIMIT];
    size_t count = 0;
    for (int *at = (int *)start; (char *)(at + 1) <= end && count < CANDIDATE_LIMIT; at++)
        if (*at == TRIAL_LOCKS && (void *)at != held_lwlocks.interrupt_holdoffs)
            candidates[count++] = at;
    for (int held = TRIAL_LOCKS - 1; held >= 0; held--) {
        release(&trials[held].lock);
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (*candidates[i] == held)
                candidates[kept++] = candidates[i];
        count = kept;
    }
    return count == 1 ? candidates[0] : NULL;
}

/* Our way must leave the lock as theirs does, and their release must undo all of it. */
static bool agrees_with_stock(struct lwlock *lock, enum lock_mode mode)
{
    uint32_t free_state = lock->state, holdoffs = *held_lwlocks.interrupt_holdoffs;
    acquire(lock, mode);
    uint32_t held_state = lock->state;
    release(lock);
    if (!own_attempt(lock, mode, true))
        return false;
    if (lock->state != held_state || !postgres.holds_lwlock(lock)) {
        --*held_lwlocks.count;
        --*held_lwlocks.interrupt_holdoffs;
        return false;
    }
    release(lock);
    return lock->state == free_state && *held_lwlocks.count == 0 &&
           *held_lwlocks.interrupt_holdoffs == holdoffs;
}

const char *own_attempt_start(void)
{
    initialize = dlsym(RTLD_DEFAULT, "LWLockInitialize");
    acquire = dlsym(RTLD_DEFAULT, "LWLockAcquire");
    release = dlsym(RTLD_DEFAULT, "LWLockRelease");
    held_lwlocks.interrupt_holdoffs = dlsym(RTLD_DEFAULT, "InterruptHoldoffCount");
    char *start, *end;
    if (!initialize || !acquire || !release || !held_lwlocks.interrupt_holdoffs ||
        !executable_part_around((const void *)held_lwlocks.interrupt_holdoffs, &start, &end))
        return "the binary does not export what its self-check needs";
    start += -(uintptr_t)start % sizeof(void *);

    for (int i = 0; i < TRIAL_LOCKS; i++) {
        initialize(&trials[i].lock, TRIAL_TRANCHE);
        acquire(&trials[i].lock, mode_of(i));
    }
    struct handle *handles = find_handles(start, end);
    held_lwlocks.count = find_count(start, end);
    if (!handles || !held_lwlocks.count)
        return "its self-check cannot find the server's list of held locks";
    held_lwlocks.handles = handles;
    held_lwlocks.limit = postgres.version.is_unknown ? TRIAL_LOCKS : HANDLE_LIMIT;
    if (agrees_with_stock(&trials[0].lock, MODE_EXCLUSIVE) &&
        agrees_with_stock(&trials[1].lock, MODE_SHARED))
        return NULL;
    held_lwlocks.handles = NULL;
    return "its self-check finds that this server's LWLocks work differently";
}
