/*
 * A release that wakes somebody calls sem_post, and only those releases are recorded: the others
 * end nobody's wait, and so cost nothing. The lock is the one that has just left the held list.
 * The woken process often takes our CPU at once, so the time is read before the wake-up, and the
 * slot says that a record is on its way.
 */
#include "preload/hooks/wakeups.h"

#include <errno.h>

#include "preload/hooks/hooks.h"
#include "preload/hooks/statement.h"
#include "preload/waits/held.h"
#include "preload/waits/ring_writer.h"
#include "preload/waits/wait.h"

void *release_address;
sem_t *own_semaphore;

static int (*stock_sem_post)(sem_t *);
static void (*stock_update_var)(void *lock, void *variable, uint64_t value);
static void *update_var_address;
static bool is_updating_var;

static void record_release(uint64_t time_ns, struct held_lock released)
{
    static struct stack_record taken;
    uint64_t now = now_ns();
    struct call call = {is_updating_var ? update_var_address : release_address,
                        self.gate.release_site};
    /* The leader of a group update wakes its followers after its release. */
    if (!stack_take(&taken.stack, call, true, &now))
        return;
    struct wait_context context = {
        .stack = ring_send_stack(&taken), .pid = self.pid, .mode = released.site_and_mode % 2};
    context_add_session(&context);
    context.query = ring_send_query(statement_query());
    ring_send_release(&context,
                      &(struct release_record){.address = released.address, .time_ns = time_ns});
}

static int hook_sem_post(sem_t *semaphore)
{
    static uint64_t recorded_top;
    uint64_t now = now_ns(), top = held_top();
    POKE(*wakeup_time(semaphore), now);
    /* A process also posts to itself, to return a wake-up that was meant for something else. */
    if (!recording_in_force() || top == recorded_top || semaphore == own_semaphore ||
        !is_main_thread())
        return stock_sem_post(semaphore);
    /* If some releases are unseen, the waiting that they end would be blamed on this holder. */
    if (PEEK(self.segment->blind_spots) & BLIND_LWLOCK_HOLDS)
        return stock_sem_post(semaphore);

    recorded_top = top;
    POKE(self.slot->releasing_since_ns, now);
    int result = stock_sem_post(semaphore), cause = errno;
    record_release(now, *held_entry(top + 1));
    atomic_store_explicit(&self.slot->releasing_since_ns, 0, memory_order_release);
    errno = cause;
    return result;
}

/* LWLockUpdateVar wakes those who wait for the variable, so it is recorded like a release. */
static void hook_update_var(void *lock, void *variable, uint64_t value)
{
    held_push(lock, MODE_EXCLUSIVE, CPU_HOOK_CALLER());
    held_remove(lock);
    self.gate.release_site = CPU_HOOK_CALLER();
    is_updating_var = true;
    stock_update_var(lock, variable, value);
    is_updating_var = false;
}

const struct hook wakeup_hooks[] = {
    {"LWLockUpdateVar", 3, hook_update_var, &stock_update_var, .address = &update_var_address},
    {"sem_post", 1, hook_sem_post, &stock_sem_post, .imported = true},
    {0},
};
