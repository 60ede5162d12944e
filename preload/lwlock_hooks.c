/*
 * The server's own code queues and sleeps out of our sight, except for its call of sem_wait. So a
 * hook notes the request and runs that code; sem_wait opens the wait if there is a request (group
 * updates sleep there too, without one); and the hook finishes any wait that it finds afterwards.
 * The import is hooked rather than PGSemaphoreLock, which link-time optimization may inline.
 */
#include <semaphore.h>

#include "preload/lwlock.h"
#include "preload/names.h"
#include "preload/process.h"
#include "preload/wait.h"

static struct request {
    struct lwlock *lock; /* NULL between requests */
    struct call call;
    enum lock_mode mode;
    enum strategy strategy;
} request;

static bool (*stock_acquire_or_wait)(struct lwlock *, enum lock_mode);
static bool (*stock_wait_for_var)(struct lwlock *, void *, uint64_t, uint64_t *);
static void (*stock_release_all)(void);
static int (*stock_sem_wait)(sem_t *);
static void *acquire_address, *acquire_or_wait_address, *wait_for_var_address;

void lwlock_wait_begin(void)
{
    if (wait_now.state != WAIT_OPEN)
        wait_begin(lwlock_id(request.lock), request.mode, request.strategy, request.call);
}

static __attribute__((noinline, cold)) void finish_wait(void)
{
    if (wait_now.state == WAIT_OPEN)
        wait_stop_clock();
    wait_finish();
}

static inline void end_request(void)
{
    request.lock = NULL;
    if (__builtin_expect(wait_now.state != WAIT_NONE, false))
        finish_wait();
}

static bool hook_acquire(struct lwlock *lock, enum lock_mode mode)
{
    enum strategy strategy =
        strategy_checked(KIND_LWLOCK, PEEK(self.controls->strategy[KIND_LWLOCK]));
    request =
        (struct request){lock, {acquire_address, __builtin_return_address(0)}, mode, strategy};
    bool was_free = lwlock_strategies[strategy](lock, mode);
    end_request();
    return was_free;
}

static bool hook_acquire_or_wait(struct lwlock *lock, enum lock_mode mode)
{
    request = (struct request){
        lock, {acquire_or_wait_address, __builtin_return_address(0)}, mode, STRATEGY_STOCK};
    bool acquired = stock_acquire_or_wait(lock, mode);
    end_request();
    return acquired;
}

static bool hook_wait_for_var(struct lwlock *lock, void *variable, uint64_t old, uint64_t *new)
{
    request = (struct request){
        lock, {wait_for_var_address, __builtin_return_address(0)}, MODE_UNTIL_FREE, STRATEGY_STOCK};
    bool is_free = stock_wait_for_var(lock, variable, old, new);
    end_request();
    return is_free;
}

/* Error cleanup comes here, after a longjmp may have left a request behind. */
static void hook_release_all(void)
{
    end_request();
    stock_release_all();
}

static int hook_sem_wait(sem_t *semaphore)
{
    if (!request.lock)
        return stock_sem_wait(semaphore);
    lwlock_wait_begin();
    wait_before_sleep();
    int result = stock_sem_wait(semaphore);
    wait_after_sleep();
    return result;
}

const struct hook lwlock_hooks[] = {
    {"LWLockAcquire", 2, hook_acquire, &lwlock_strategies[STRATEGY_STOCK],
     .address = &acquire_address},
    {"LWLockAcquireOrWait", 2, hook_acquire_or_wait, &stock_acquire_or_wait,
     .address = &acquire_or_wait_address},
    {"LWLockWaitForVar", 4, hook_wait_for_var, &stock_wait_for_var,
     .address = &wait_for_var_address},
    {"LWLockReleaseAll", 0, hook_release_all, .original = &stock_release_all},
    {"sem_wait", 1, hook_sem_wait, &stock_sem_wait, .imported = true},
    {0},
};
