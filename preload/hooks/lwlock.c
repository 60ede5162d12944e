/*
 * When the server's own code waits for an LWLock, all that we see is its call of sem_wait. That
 * hook opens a wait for the last lock in the held list; group updates sleep there too, but hold
 * and request none. The import is hooked rather than PGSemaphoreLock, which link-time optimization
 * may inline.
 *
 * Nothing of ours runs when LWLockAcquire returns. So a wait is parked at each wake-up, goes on if
 * the same request sleeps again, and is otherwise recorded after the lock has been released.
 *
 * A compiler may also inline these functions into some callers only. So our list is checked against
 * the server's own at a sleep, at a release and when idle, and a difference is a blind spot.
 */
#include <semaphore.h>

#include "preload/hooks/hooks.h"
#include "preload/hooks/lwlock.h"
#include "preload/hooks/wakeups.h"
#include "preload/strategies/own_attempt.h"
#include "preload/waits/held.h"
#include "preload/waits/hold_time.h"
#include "preload/waits/wait.h"

/* Which function the present request came through. All zero for LWLockAcquire. */
static struct request {
    const void *function;
    bool until_free;
} request;

/* Identifies the request that is being waited for, so that a later one starts a new wait. */
static struct {
    struct lwlock *lock;
    uint64_t top, start_ns;
} awaited;

lwlock_strategy *lwlock_try;
static bool (*stock_acquire_or_wait)(struct lwlock *, enum lock_mode);
static bool (*stock_wait_for_var)(struct lwlock *, void *, uint64_t, uint64_t *);
static void (*stock_release)(struct lwlock *);
static void (*stock_release_clear_var)(struct lwlock *, void *, uint64_t);
static void (*stock_release_all)(void);
static void (*stock_disown)(struct lwlock *);
static int (*stock_sem_wait)(sem_t *);
static void *acquire_address, *acquire_or_wait_address, *wait_for_var_address;

static bool is_awaited_request(void)
{
    return wait_now.state == WAIT_PARKED && wait_now.times.start_ns == awaited.start_ns &&
           held_top() == awaited.top;
}

bool lwlock_wait_goes_on(void)
{
    return is_awaited_request() && !postgres.holds_lwlock(awaited.lock);
}

void lwlock_wait_begin(void)
{
    if (is_awaited_request())
        wait_resume();
    if (wait_now.state == WAIT_OPEN)
        return;
    uint64_t top = held_top(), site_and_mode = held_entry(top)->site_and_mode;
    struct lwlock *lock = self.gate.acquiring;
    struct call call = {request.function ? request.function : acquire_address,
                        (const void *)(site_and_mode / 2)};
    wait_begin(&(struct wait_subject){KIND_LWLOCK, lwlock_id(lock), lock,
                                      request.until_free ? MODE_UNTIL_FREE : site_and_mode % 2,
                                      .uses_strategy = !request.function},
               call);
    self.gate.passes[wait_now.context.lock] = STRATEGY_STOCK;
    awaited.lock = lock;
    awaited.top = top;
    awaited.start_ns = wait_now.times.start_ns;
}

/* Whether the last entry of our list is a request that the server has not yet granted. */
static bool has_open_request(void)
{
    uint64_t top = held_top();
    return (uint8_t)top > (held_lwlocks.handles ? *held_lwlocks.count : 0) && self.gate.acquiring &&
           held_entry(top)->address == (uintptr_t)self.gate.acquiring;
}

static bool sleeps_for_request(void)
{
    uint32_t event = postgres_wait_event();
    /* A process that takes itself off the queue sleeps without a wait event. */
    if (event >> WAIT_CLASS_SHIFT != CLASS_LWLOCK)
        return has_open_request() && !postgres.holds_lwlock(self.gate.acquiring);
    if (has_open_request() && ((struct lwlock *)self.gate.acquiring)->tranche == (uint16_t)event)
        return true;
    note_blind_spots(BLIND_LWLOCKS);
    return false;
}

void lwlock_check_released(void)
{
    /* Each LWLock holds interrupts off, except between an error and its cleanup. */
    uint64_t top = held_top();
    if (!(uint8_t)top || !held_lwlocks.interrupt_holdoffs || *held_lwlocks.interrupt_holdoffs ||
        postgres.holds_lwlock((struct lwlock *)held_entry(top)->address))
        return;
    /* A request for one lock too many ends in an error, whose cleanup may have been inlined. */
    struct held_lock *refused = held_entry(HANDLE_LIMIT + 1);
    if ((uint8_t)top > 1 || !refused->address)
        note_blind_spots(BLIND_LWLOCK_HOLDS);
    refused->address = 0;
    held_clear();
    hold_sample.lock = NULL;
}

/* Flattened, since each of our own frames would add to the time that a stack takes. */
static __attribute__((flatten)) int hook_sem_wait(sem_t *semaphore)
{
    if (!can_follow_wait())
        return stock_sem_wait(semaphore);
    bool is_for_lwlock = sleeps_for_request();
    own_semaphore = semaphore;
    if (is_for_lwlock) {
        lwlock_wait_begin();
        wait_before_queueing();
    }
    uint8_t outer_class = wait_class_show(CLASS_NONE);
    int result = stock_sem_wait(semaphore);
    POKE(self.slot->wait_class, outer_class);
    if (is_for_lwlock) {
        wait_after_queueing(result == 0 ? wakeup_time(semaphore) : NULL);
        wait_park();
    }
    return result;
}

static bool hook_acquire(struct lwlock *lock, enum lock_mode mode)
{
    uint16_t id = lwlock_id(lock);
    enum strategy strategy = strategy_in_force(FAMILY_LWLOCK, id);
    if (self.gate.passes[id] != strategy)
        self.gate.passes[id] = STRATEGY_STOCK;
    if (strategy != STRATEGY_STOCK && !is_main_thread())
        strategy = STRATEGY_STOCK;
    held_push(lock, mode, CPU_HOOK_CALLER());
    bool was_free = lwlock_strategies[strategy](lock, mode);
    if (wait_now.state == WAIT_OPEN && is_main_thread()) {
        wait_stop_clock();
        wait_park();
    }
    hold_begin(lock, id);
    return was_free;
}

static bool hook_conditional_acquire(struct lwlock *lock, enum lock_mode mode)
{
    self.gate.acquiring = NULL;
    if (!lwlock_try(lock, mode))
        return false;
    held_push(lock, mode, CPU_HOOK_CALLER());
    hold_begin(lock, lwlock_id(lock));
    return true;
}

/* A parked wait is recorded only now, so that this work does not lengthen the hold. */
static void after_release(void)
{
    if (wait_now.state == WAIT_PARKED) {
        if (!is_main_thread())
            return;
        wait_finish();
    }
    self.gate.divert_release = hold_sample.lock != NULL;
}

static void end_request(struct lwlock *lock, bool acquired)
{
    request = (struct request){0};
    if (acquired) {
        hold_begin(lock, lwlock_id(lock));
    } else {
        held_remove(lock);
        after_release();
    }
}

static bool hook_acquire_or_wait(struct lwlock *lock, enum lock_mode mode)
{
    request.function = acquire_or_wait_address;
    held_push(lock, mode, CPU_HOOK_CALLER());
    bool acquired = stock_acquire_or_wait(lock, mode);
    end_request(lock, acquired);
    return acquired;
}

static bool hook_wait_for_var(struct lwlock *lock, void *variable, uint64_t old, uint64_t *new)
{
    request = (struct request){.function = wait_for_var_address, .until_free = true};
    held_push(lock, MODE_UNTIL_FREE, CPU_HOOK_CALLER());
    bool is_free = stock_wait_for_var(lock, variable, old, new);
    end_request(lock, false);
    return is_free;
}

static void before_release(struct lwlock *lock, const void *site)
{
    hold_end(lock);
    if (!held_remove(lock))
        note_blind_spots(BLIND_LWLOCKS);
    self.gate.release_site = site;
}

static void hook_release(struct lwlock *lock)
{
    before_release(lock, CPU_HOOK_CALLER());
    stock_release(lock);
    after_release();
}

static void hook_release_clear_var(struct lwlock *lock, void *variable, uint64_t value)
{
    before_release(lock, CPU_HOOK_CALLER());
    stock_release_clear_var(lock, variable, value);
    after_release();
}

static void hook_disown(struct lwlock *lock)
{
    before_release(lock, CPU_HOOK_CALLER());
    stock_disown(lock);
    after_release();
}

/* Error cleanup comes here, after a longjmp may have left a request behind. */
static void hook_release_all(void)
{
    request = (struct request){0};
    stock_release_all();
    held_clear();
    hold_sample.lock = NULL;
    if (wait_now.state == WAIT_OPEN && is_main_thread())
        wait_park();
    after_release();
    checkpoint_note_error();
}

const struct hook lwlock_hooks[] = {
    {"LWLockAcquire", 2, hook_acquire, &lwlock_strategies[STRATEGY_STOCK], &acquire_address,
     .gate = GATE_ACQUIRE, .known_caller = "ReadNextFullTransactionId",
     .blind_spots = BLIND_LWLOCKS},
    {"LWLockRelease", 1, hook_release, &stock_release, &release_address, .gate = GATE_RELEASE,
     .known_caller = "ReadNextFullTransactionId", .blind_spots = BLIND_LWLOCK_HOLDS},
    {"LWLockConditionalAcquire", 2, hook_conditional_acquire, .original = &lwlock_try},
    {"LWLockAcquireOrWait", 2, hook_acquire_or_wait, &stock_acquire_or_wait,
     .address = &acquire_or_wait_address},
    {"LWLockWaitForVar", 4, hook_wait_for_var, &stock_wait_for_var,
     .address = &wait_for_var_address},
    {"LWLockReleaseClearVar", 3, hook_release_clear_var, &stock_release_clear_var,
     .unless_it_calls = "LWLockRelease"},
    {"LWLockReleaseAll", 0, hook_release_all, .original = &stock_release_all},
    {"LWLockDisown", 1, hook_disown, &stock_disown, .optional = true, .needs_known_version = true},
    {"sem_wait", 1, hook_sem_wait, &stock_sem_wait, .imported = true},
    {0},
};

void lwlock_hooks_start(void)
{
    struct raw_stack stack;
    stack_take_site(&stack, (struct call){acquire_address, acquire_address});
    self.segment->acquire_frame = stack.frames[0];
}
