#include "preload/hooks/lwlock.h"
#include "preload/strategies/adaptive.h"
#include "preload/strategies/own_attempt.h"
#include "preload/waits/wait.h"

/* About what a sleep and its wake-up cost. */
#define POLL_LIMIT_NS 4000
#define POLLS_PER_STEP 8
#define QUIET_ACQUISITIONS 4096

static bool stock(struct lwlock *lock, enum lock_mode mode)
{
    return lwlock_strategies[STRATEGY_STOCK](lock, mode);
}

/* Only reads the lock. Returns false once the wait has lasted POLL_LIMIT_NS. */
static bool poll_until_free(const struct lwlock *lock, enum lock_mode mode)
{
    lwlock_wait_begin();
    for (unsigned polls = 1;; polls++) {
        cpu_pause();
        if (!lwlock_is_busy(lock, mode))
            return true;
        if (polls % POLLS_PER_STEP != 0)
            continue;
        wait_step();
        if (wait_now.step_ns - wait_now.times.start_ns - wait_now.unwind_ns > POLL_LIMIT_NS)
            return false;
    }
}

static bool lwlock_ttas(struct lwlock *lock, enum lock_mode mode)
{
    if (!lwlock_is_busy(lock, mode))
        return stock(lock, mode);
    poll_until_free(lock, mode);
    stock(lock, mode);
    return false;
}

/* Counts as a run of the strategy even if it succeeds, although no wait begins then. */
static bool hinted_attempt(struct lwlock *lock, enum lock_mode mode, enum strategy strategy)
{
    if (!own_attempt(lock, mode, true))
        return false;
    BUMP(self.slot->runs[FAMILY_LWLOCK][strategy], 1);
    return true;
}

static bool lwlock_hint(struct lwlock *lock, enum lock_mode mode)
{
    return hinted_attempt(lock, mode, STRATEGY_HINT) || stock(lock, mode);
}

static bool lwlock_ttas_hint(struct lwlock *lock, enum lock_mode mode)
{
    if (!lwlock_is_busy(lock, mode) && hinted_attempt(lock, mode, STRATEGY_TTAS_HINT))
        return true;
    if (!poll_until_free(lock, mode) || !own_attempt(lock, mode, true))
        stock(lock, mode);
    return false;
}

static bool attempt(void *lock, enum lock_mode mode)
{
    if (held_lwlocks.handles)
        return own_attempt(lock, mode, false);
    return !lwlock_is_busy(lock, mode) && lwlock_try(lock, mode);
}

static bool lwlock_adaptive(struct lwlock *lock, enum lock_mode mode)
{
    static uint16_t quiet_acquisitions[NAME_LIMIT];
    uint16_t id = lwlock_id(lock);
    if (attempt(lock, mode)) {
        /* The gate is cheaper, so it handles a quiet lock until the next wait for it. */
        if (++quiet_acquisitions[id] % QUIET_ACQUISITIONS == 0)
            self.gate.passes[id] = STRATEGY_ADAPTIVE;
        return true;
    }
    quiet_acquisitions[id] = 0;
    lwlock_wait_begin();
    if (!adaptive_acquire(&(struct busy_lock){lock, mode, attempt, FAMILY_LWLOCK}))
        stock(lock, mode);
    return false;
}

lwlock_strategy *lwlock_strategies[STRATEGY_COUNT] = {
    [STRATEGY_HINT] = lwlock_hint,
    [STRATEGY_TTAS] = lwlock_ttas,
    [STRATEGY_TTAS_HINT] = lwlock_ttas_hint,
    [STRATEGY_ADAPTIVE] = lwlock_adaptive,
};
