/*
 * PostgreSQL's list of held LWLocks is private to lwlock.c. To find it, we take locks of our own
 * with its functions, and look for their addresses and their number in its variables. Then we take
 * one with own_attempt, and check that its functions know of that lock and can release it.
 */
#include "preload/strategies/own_attempt.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "preload/patch/executable.h"

#define TEST_LOCKS 7
#define TEST_TRANCHE 1
#define CANDIDATE_LIMIT 256

struct held_lwlocks held_lwlocks;

static void (*initialize)(struct lwlock *, int tranche);
static bool (*acquire)(struct lwlock *, enum lock_mode);
static void (*release)(struct lwlock *);

static struct {
    struct lwlock lock;
    uint8_t room_to_grow[120];
} test_locks[TEST_LOCKS];

static enum lock_mode mode_of(int index)
{
    return index % 2 ? MODE_SHARED : MODE_EXCLUSIVE;
}

static bool lists_test_locks(const struct handle *handles)
{
    for (int i = 0; i < TEST_LOCKS; i++)
        if (handles[i].lock != &test_locks[i].lock || handles[i].mode != (int)mode_of(i))
            return false;
    return true;
}

static struct handle *find_handles(char *start, const char *end)
{
    for (char *at = start; at + HANDLE_LIMIT * sizeof(struct handle) <= end; at += sizeof(void *))
        if (lists_test_locks((struct handle *)at))
            return (struct handle *)at;
    return NULL;
}

/* Releases the test locks, and returns the one variable that has counted down with them. */
static int *find_count(char *start, const char *end)
{
    int *candidates[CANDIDATE_LIMIT];
    size_t count = 0;
    for (int *at = (int *)start; (char *)(at + 1) <= end && count < CANDIDATE_LIMIT; at++)
        if (*at == TEST_LOCKS && (void *)at != held_lwlocks.interrupt_holdoffs)
            candidates[count++] = at;
    for (int held = TEST_LOCKS - 1; held >= 0; held--) {
        release(&test_locks[held].lock);
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (*candidates[i] == held)
                candidates[kept++] = candidates[i];
        count = kept;
    }
    return count == 1 ? candidates[0] : NULL;
}

/* own_attempt must have the same effect as LWLockAcquire, and LWLockRelease must undo it all. */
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

    for (int i = 0; i < TEST_LOCKS; i++) {
        initialize(&test_locks[i].lock, TEST_TRANCHE);
        acquire(&test_locks[i].lock, mode_of(i));
    }
    struct handle *handles = find_handles(start, end);
    held_lwlocks.count = find_count(start, end);
    if (!handles || !held_lwlocks.count)
        return "its self-check cannot find the server's list of held locks";
    held_lwlocks.handles = handles;
    held_lwlocks.limit = postgres.version.is_unknown ? TEST_LOCKS : HANDLE_LIMIT;
    if (agrees_with_stock(&test_locks[0].lock, MODE_EXCLUSIVE) &&
        agrees_with_stock(&test_locks[1].lock, MODE_SHARED))
        return NULL;
    held_lwlocks.handles = NULL;
    return "its self-check finds that this server's LWLocks work differently";
}
