#include "preload/hooks/spinlock.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/lwlock.h"
#include "preload/waits/wait.h"

/* Reading the clock takes as long as a turn, so doing it on each would change the strategy. */
#define TURNS_PER_STEP 16

static void (*stock_spin_delay)(struct spin_status *);
static void *s_lock_address, *spin_delay_address;

void spin_delay(struct spin_status *status)
{
    stock_spin_delay(status);
    if (status->spins % TURNS_PER_STEP == 0)
        wait_step();
}

static int hook_s_lock(volatile spin_word *word, const char *file, int line, const char *function)
{
    if (!can_follow_wait() || wait_now.state == WAIT_OPEN)
        return spin_strategies[STRATEGY_STOCK](word, file, line, function);

    wait_begin(&(struct wait_subject){KIND_SPINLOCK, spinlock_id(function, file, line),
                                      (const void *)word, .uses_strategy = true},
               (struct call){s_lock_address, CPU_HOOK_CALLER()});
    int sleeps = spin_strategies[wait_now.context.strategy](word, file, line, function);
    wait_stop_clock();
    wait_finish();
    return sleeps;
}

static void hook_perform_spin_delay(struct spin_status *status)
{
    if (!can_follow_wait()) {
        stock_spin_delay(status);
        return;
    }
    if (wait_now.state == WAIT_OPEN) {
        spin_delay(status);
        return;
    }
    bool is_first_turn = status->spins == 0 && status->delays == 0;
    if (is_first_turn ? lwlock_wait_goes_on() : wait_now.state == WAIT_PARKED)
        wait_resume();
    else
        wait_begin(&(struct wait_subject){.kind = KIND_SPINLOCK,
                                          .lock = spinlock_id(status->function, status->file,
                                                              status->line)},
                   (struct call){spin_delay_address, CPU_HOOK_CALLER()});
    spin_delay(status);
    wait_step();
    wait_park();
}

const struct hook spinlock_hooks[] = {
    {"s_lock", 4, hook_s_lock, &spin_strategies[STRATEGY_STOCK], .address = &s_lock_address,
     .known_caller = "GetRedoRecPtr", .blind_spots = BLIND_SPINLOCKS},
    {"perform_spin_delay", 1, hook_perform_spin_delay, &stock_spin_delay,
     .address = &spin_delay_address, .known_caller = "LockBufHdr",
     .blind_spots = BLIND_HEADER_SPINS},
    {0},
};
