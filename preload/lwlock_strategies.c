#include "preload/lwlock.h"
#include "preload/wait.h"

/* About what a sleep and its wake-up cost. */
#define POLL_LIMIT_NS 4000
#define POLLS_PER_STEP 8

static inline bool is_busy(const struct lwlock *lock, enum lock_mode mode)
{
    uint32_t in_the_way =
        mode == MODE_EXCLUSIVE ? 2 * postgres.exclusive_bit - 1 : postgres.exclusive_bit;
    return PEEK(lock->state) & in_the_way;
}

/* Only reads the lock. Taking it, queueing and all the bookkeeping stay PostgreSQL's. */
static bool lwlock_ttas(struct lwlock *lock, enum lock_mode mode)
{
    if (!is_busy(lock, mode))
        return lwlock_strategies[STRATEGY_STOCK](lock, mode);
    lwlock_wait_begin();
    for (unsigned polls = 1; is_busy(lock, mode); polls++) {
        cpu_pause();
        if (polls % POLLS_PER_STEP != 0)
            continue;
        wait_step();
        if (wait_now.step_ns - wait_now.start_ns > POLL_LIMIT_NS)
            break;
    }
    lwlock_strategies[STRATEGY_STOCK](lock, mode);
    return false;
}

lwlock_strategy *lwlock_strategies[STRATEGY_COUNT] = {
    [STRATEGY_TTAS] = lwlock_ttas,
};
